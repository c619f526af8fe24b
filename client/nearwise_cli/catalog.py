"""`nearwise list`, `info`, `drop` and `measures`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

import nearwise as nw
from nearwise_cli.arguments import IsGraph, Name, find
from nearwise_cli.connection import calls_server
from nearwise_cli.output import Format, show, show_fields


@calls_server
def list_(client: nw.Client, format: Format = "table") -> None:
    """List the collections and graphs, with their numbers of items or nodes.

    Example: nearwise list --format json
    """
    collections = [client.collection(name).info() for name in client.collections()]
    graphs = [client.graph(name).info() for name in client.graphs()]
    columns = {
        "name": [each.name for each in collections] + [each.name for each in graphs],
        "kind": [each.kind for each in collections] + ["graph"] * len(graphs),
        "size": [each.item_count for each in collections] + [each.node_count for each in graphs],
    }
    show([columns], format)


@calls_server
def info(client: nw.Client, name: Name, graph: IsGraph = None, format: Format = "table") -> None:
    """Show the settings and size of a collection or graph.

    Example: nearwise info films
    """
    described = find(client, name, graph).info()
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
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask on a terminal.")] = False,
    format: Format = "table",
) -> None:
    """Delete a collection or graph for good.

    Example: nearwise drop films
    """
    is_graph = isinstance(find(client, name, graph), nw.Graph)
    kind = "graph" if is_graph else "collection"
    if not yes and sys.stdin.isatty() and sys.stdout.isatty():
        typer.confirm(f"Delete the {kind} {name!r}?", abort=True)
    (client.drop_graph if is_graph else client.drop_collection)(name)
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
