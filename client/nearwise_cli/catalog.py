"""`nearwise list`, `info`, `drop` and `measures`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

import nearwise as nw
from nearwise_cli.arguments import IsGraph, Name, find
from nearwise_cli.connection import calls_server
from nearwise_cli.drift import baseline_fields
from nearwise_cli.failure import CommandError
from nearwise_cli.output import Format, show, show_fields

_IsBaseline = Annotated[
    bool, typer.Option("--baseline", help="The baseline of that name is meant.")
]


_IsRecommender = Annotated[
    bool, typer.Option("--recommender", help="The recommender of that name is meant.")
]


def _other_kind(
    client: nw.Client, name: str, graph: bool | None, baseline: bool, recommender: bool
) -> str | None:
    """Says if a baseline or a recommender is meant: by its flag, or as the only one so named."""
    if baseline + recommender + (graph is not None) > 1:
        raise CommandError("pass only one of --collection, --graph, --baseline and --recommender")
    if baseline or recommender:
        return "baseline" if baseline else "recommender"
    if graph is not None or name in client.collections() + client.graphs():
        return None
    names = {"baseline": client.baselines(), "recommender": client.recommenders()}
    kinds = [kind for kind in names if name in names[kind]]
    if len(kinds) > 1:
        raise CommandError(f"{name!r} names two things; pass --baseline or --recommender")
    return kinds[0] if kinds else None


@calls_server
def list_(client: nw.Client, format: Format = "table") -> None:
    """List what is stored, with its number of items, nodes or rows.

    Example: nearwise list --format json
    """
    collections = [client.collection(name).info() for name in client.collections()]
    rows = [(each.name, each.kind, each.item_count) for each in collections]
    rows += [(name, "graph", client.graph(name).info().node_count) for name in client.graphs()]
    rows += [(name, "baseline", client.baseline(name).row_count) for name in client.baselines()]
    shops = [client.recommender(name).info() for name in client.recommenders()]
    rows += [(each.name, "recommender", each.item_count) for each in shops]
    columns = {name: [row[n] for row in rows] for n, name in enumerate(["name", "kind", "size"])}
    show([columns], format)


@calls_server
def info(
    client: nw.Client,
    name: Name,
    graph: IsGraph = None,
    baseline: _IsBaseline = False,
    recommender: _IsRecommender = False,
    format: Format = "table",
) -> None:
    """Show the settings and size of a collection, graph, baseline or recommender.

    Example: nearwise info films
    """
    kind = _other_kind(client, name, graph, baseline, recommender)
    if kind == "baseline":
        show_fields(baseline_fields(client.baseline(name)), format)
        return
    described = (client.recommender(name) if kind else find(client, name, graph)).info()
    fields = asdict(described)
    if isinstance(described, nw.CollectionInfo):
        # These keep their classes, whose names say what they are.
        fields["parameters"] = {k: v for k, v in described.parameters.items() if k != "schema"}
        fields["schema"] = described.schema
        fields["analyzer"] = {key: value for key, value in fields["analyzer"].items() if value}
        if described.feature_type != "string" or described.schema:
            del fields["analyzer"]
    show_fields(fields, format)


@calls_server
def drop(
    client: nw.Client,
    name: Name,
    graph: IsGraph = None,
    baseline: _IsBaseline = False,
    recommender: _IsRecommender = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
    format: Format = "table",
) -> None:
    """Delete a collection, graph, baseline or recommender for good.

    Example: nearwise drop films
    """
    if not (kind := _other_kind(client, name, graph, baseline, recommender)):
        kind = "graph" if isinstance(find(client, name, graph), nw.Graph) else "collection"
    if not yes and sys.stdin.isatty() and sys.stdout.isatty():
        typer.confirm(f"Delete the {kind} {name!r}?", abort=True)
    getattr(client, f"drop_{kind}")(name)
    show_fields({"dropped": name, "kind": kind}, format)


@calls_server
def measures(client: nw.Client, format: Format = "table") -> None:
    """List the measures, with their formulas and parameters.

    Example: nearwise measures
    """
    known = client.measures()
    columns = {
        "name": [each.name for each in known],
        "nearer": ["larger" if each.larger_is_nearer else "smaller" for each in known],
        "formula": [each.formula for each in known],
        "parameters": [each.parameters for each in known],
    }
    show([columns], format)
