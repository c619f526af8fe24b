"""`nearwise search`, `join` and `compare`."""

import math
import sys
from collections.abc import Generator, Iterable
from contextlib import closing
from typing import Annotated, Any

import typer

import nearwise as nw
from nearwise_cli import arguments
from nearwise_cli.arguments import as_filter, as_item, as_key, as_parameters, find
from nearwise_cli.connection import calls_server
from nearwise_cli.failure import CommandError
from nearwise_cli.output import Columns, Format, progress, show, warn_of_fields, with_metadata

_ITEM_FORMS = """text, a set {a,b}, weights {"a":2,"b":1} or a vector [1,2]"""
_QUERY_FORMS = {
    "dense": "vectors, so pass --id, or --item '[1,2,...]'",
    "records": """records, so pass --id, or --item '{"COLUMN":VALUE,...}'""",
}


@calls_server
def search(
    client: nw.Client,
    name: arguments.Name,
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="A stored item, or a node.")
    ] = None,
    text: Annotated[str | None, typer.Option("--text", metavar="TEXT", help="Some text.")] = None,
    item: Annotated[
        str | None, typer.Option("--item", metavar="ITEM", help=f"Any item: {_ITEM_FORMS}.")
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", help="The most hits.", show_default="10")
    ] = None,
    threshold: arguments.Threshold = None,
    measure: arguments.Measure = None,
    param: arguments.Parameters = None,
    where: arguments.Where = None,
    offset: Annotated[int | None, typer.Option(metavar="N", help="Hits to pass over.")] = None,
    boost: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Multiply scores by this field.")
    ] = None,
    group_by: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Limit the hits with each value.")
    ] = None,
    per_group: Annotated[
        int | None, typer.Option(metavar="N", help="That limit.", show_default="1")
    ] = None,
    fields: Annotated[
        list[str] | None, typer.Option("--show", metavar="FIELD", help="Show only this metadata.")
    ] = None,
    with_text: Annotated[bool, typer.Option("--with-text", help="Show the kept text.")] = False,
    graph: arguments.IsGraph = None,
    format: Format = "table",
) -> None:
    """Find the nearest items, or the nearest nodes of a graph.

    In a graph, --measure ranks nodes by shared neighbours instead of by distance.

    Example: nearwise search films --id 1 -k 5 --where genres=Comedy
    """
    if [id, text, item].count(None) != 2:
        raise CommandError("pass one of --id, --text and --item")
    stored, parameters = find(client, name, graph), as_parameters(client, param)
    ranking: dict[str, Any] = {
        "offset": offset,
        "boost": boost,
        "group_by": group_by,
        "per_group": per_group,
    }
    if isinstance(stored, nw.Graph):
        if fields or with_text or any(value is not None for value in ranking.values()):
            raise CommandError("a graph has no pages, metadata or text")
        if id is None or where or (parameters and not measure):
            raise CommandError("a graph is searched by --id, and has no metadata for --where")
        node = as_key(id, stored.info().node_type)
        if measure:
            hits = stored.similar(node, k, measure, threshold=threshold, **parameters)
        else:
            hits = stored.nearest(node, k, threshold)
    else:
        info = stored.info()
        query = text if item is None else as_item(item, info.feature_type)
        if isinstance(query, str) and info.kind in _QUERY_FORMS:
            raise CommandError(
                f"{name!r} holds {_QUERY_FORMS[info.kind]}; to search by words, load it with --text"
            )
        hits = stored.search(
            query,
            k,
            id=None if id is None else as_key(id, info.id_type),
            measure=measure,
            threshold=threshold,
            where=as_filter(where, info.metadata_fields, stored),
            with_metadata=fields or True,
            with_text=with_text,
            **ranking,
            **parameters,
        )
    warn_of_fields(hits.details)
    columns = with_metadata({"id": hits.ids, "score": hits.scores}, hits.metadata or [])
    texts = [_text_columns(each, info.fields) for each in hits.texts or ()]
    show([with_metadata(columns, texts)], format, meaning(hits.details))


@calls_server
def join(
    client: nw.Client,
    name: arguments.Name,
    other: Annotated[
        str | None, typer.Argument(metavar="[OTHER]", help="A second collection to pair with.")
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", help="The most pairs an item.")
    ] = None,
    threshold: arguments.Threshold = None,
    measure: arguments.Measure = None,
    param: arguments.Parameters = None,
    where: arguments.Where = None,
    same: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Pair only items that agree on this.")
    ] = None,
    show_field: Annotated[
        list[str] | None, typer.Option("--show", metavar="FIELD", help="Print this of both items.")
    ] = None,
    format: Format = "table",
) -> None:
    """Find all near pairs, in one collection or between two.

    Example: nearwise join articles --threshold 0.9 --format csv > duplicates.csv
    """
    if k is None and threshold is None:
        raise CommandError("pass --threshold, -k or both")
    collection, parameters = client.collection(name), as_parameters(client, param)
    filtered = client.collection(other or name)
    tests = as_filter(where, filtered.info().metadata_fields, filtered)
    shown = [(side, field) for field in show_field or () for side in ("left", "right")]

    def parts() -> Generator[Columns]:
        yield {"left": [], "right": [], "score": []} | {f"{side}_{n}": [] for side, n in shown}
        # A bar would be drawn over rows that stream to the same terminal.
        with progress(f"Joining {name}", format == "table" or not sys.stdout.isatty()) as report:
            options = {"other": other, "measure": measure, "where": tests, **parameters}
            options["with_metadata"] = show_field or False
            found = collection.iter_join(threshold, k, same=same, progress=report, **options)
            for position, pairs in enumerate(found):
                if not position:
                    warn_of_fields(pairs.details)
                ends = {"left": pairs.left_array, "right": pairs.right_array, "score": pairs.scores}
                yield ends | {
                    f"{side}_{n}": [each.get(n) for each in getattr(pairs, f"{side}_metadata")]
                    for side, n in shown
                }

    with closing(parts()) as stream:
        show(stream, format)


@calls_server
def compare(
    client: nw.Client,
    operands: Annotated[
        list[str],
        typer.Argument(
            metavar="[NAME] LEFT RIGHT",
            help=f"A collection and two ids, or two items: {_ITEM_FORMS}.",
        ),
    ],
    measure: arguments.Measure = None,
    param: arguments.Parameters = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show what each feature contributes.")
    ] = False,
    format: Format = "table",
) -> None:
    """Score two stored items, or two items given here.

    Example: nearwise compare '{milk,eggs}' '{milk,tea}' --measure jaccard
    """
    scorer: Any = client
    if len(operands) == 3:
        scorer = client.collection(operands[0])
        id_type = scorer.info().id_type
        sides = [as_key(each, id_type) for each in operands[1:]]
    elif len(operands) == 2:
        sides, measure = [as_item(each) for each in operands], measure or "cosine"
    else:
        raise CommandError("give a collection and two ids, or two items")
    parameters = as_parameters(client, param)
    if explain:
        parts = scorer.explain(*sides, measure, **parameters)
        columns = {"feature": parts.features, "contribution": parts.contributions}
        caption = f"The score is {parts.score:.6g}. {meaning(parts.details)}"
        # A record's text has no weight, and neither has a missing value.
        for side, weights in ("left", parts.left), ("right", parts.right):
            columns[side] = [None if math.isnan(each) else each for each in weights.tolist()]
        show([columns], format, caption)
    else:
        score = scorer.compare(*sides, measure, details=True, **parameters)
        show([{"score": [score.value]}], format, meaning(score.details))


def _text_columns(text: Any, fields: Iterable[str]) -> dict[str, str | None]:
    return {name: (text or {}).get(name) for name in fields} or {"text": text}


def meaning(details: nw.Details) -> str:
    unit = f", in {details.unit}" if details.unit else ""
    nearer = "larger" if details.larger_is_nearer else "smaller"
    return f"Scored by {details.measure}{unit}: {nearer} is nearer."
