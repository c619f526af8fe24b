"""`nearwise load`."""

import re
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

import nearwise as nw
from nearwise_cli import documents
from nearwise_cli.arguments import Measure, Name, Parameters, as_pairs, as_parameters
from nearwise_cli.connection import calls_server
from nearwise_cli.failure import CommandError
from nearwise_cli.file_options import in_panel, reads_files
from nearwise_cli.output import Format, progress, show_fields

_Text = str | None
_Texts = list[str] | None
_UNITS = {
    "": 1,
    "b": 1,
    "kb": 10**3,
    "mb": 10**6,
    "gb": 10**9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
}
_part, _edge = map(in_panel, ("Columns", "Graphs"))


@calls_server
@reads_files
def load(
    client: nw.Client,
    context: typer.Context,
    name: Name,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A file, perhaps compressed, or a folder of texts."),
    ],
    reading: dict[str, Any],
    replace: Annotated[bool, typer.Option("--replace", help="Replace what has the name.")] = False,
    add: Annotated[bool, typer.Option("--add", help="Add to what has the name.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show how the file is read.")
    ] = False,
    measure: Measure = None,
    param: Parameters = None,
    tokens: documents.Tokens = None,
    ngrams: documents.Ngrams = None,
    stem: documents.Stem = None,
    stop_words: documents.StopWords = None,
    fold_accents: documents.FoldAccents = None,
    store_text: Annotated[bool, typer.Option(help="Keep text, to show and to reindex.")] = True,
    field: documents.Fields = None,
    id: Annotated[_Text, _part("--id COL", "The items' ids.")] = None,
    text: Annotated[_Texts, _part("--text COL", "Text to search by. Repeat for more.")] = None,
    feature: Annotated[
        _Text, _part("--feature COL", "One feature a row, or lists of them.")
    ] = None,
    weight: Annotated[_Text, _part("--weight COL", "The weight of a feature or edge.")] = None,
    vector: Annotated[_Text, _part("--vector COL", "Lists of numbers, as dense vectors.")] = None,
    kind: Annotated[_Text, _part("--kind KIND", "Make rows dense, sparse or records.")] = None,
    label: Annotated[_Texts, _part("--label COL", "Keep as metadata; do not compare.")] = None,
    split: Annotated[_Texts, _part("--split COL=SEP", "Split a column into lists.")] = None,
    repeats: Annotated[
        _Text, _part("--repeats HOW", "Merge a feature's weights by sum, mean, max or last.")
    ] = None,
    metadata: Annotated[
        Path | None, _part("--metadata FILE", "A second table, matched by id.")
    ] = None,
    graph: Annotated[bool, _edge("--graph", "Read edges, or an adjacency matrix.")] = False,
    directed: Annotated[
        bool | None, _edge("--directed/--undirected", "Overrides what the file says.")
    ] = None,
    source: Annotated[_Text, _edge("--source COL", "Where each edge starts.")] = None,
    target: Annotated[_Text, _edge("--target COL", "Where each edge ends.")] = None,
    default_weight: Annotated[
        float | None, _edge("--default-weight W", "For edges that lack the weight of the others.")
    ] = None,
    index_budget: Annotated[
        _Text, _edge("--index-budget SIZE", "Memory for the distance index: 4GiB, or 0 for none.")
    ] = None,
    format: Format = "table",
) -> None:
    """Make a collection or graph from a file, whole or not at all.

    It prints how the file was read. Options are needed only where that is unclear or wrong.

    Example: nearwise load articles articles.csv --id url --text body

    Example: nearwise load films ratings.csv --id film --feature user --weight rating

    Example: nearwise load roads roads.csv --graph
    """
    from nearwise_cli.readers import FileItems, Options, read

    if not dry_run:
        # A large file should not be read only to find that no server is there.
        client.collections()
    analyzer = documents.analyzer_changes(tokens, ngrams, stem, stop_words, fold_accents)
    settings = _settings(measure, analyzer, store_text) | as_parameters(client, param)
    budget = {} if index_budget is None else {"index_budget_bytes": _bytes(index_budget)}
    if add and (replace or settings or budget):
        raise CommandError("--add keeps what is stored, so it takes no --replace and no settings")
    options = {each.name: context.params[each.name] for each in fields(Options)} | reading
    options |= {"field": documents.as_weights(field)}
    options |= {"text": text, "label": label or [], "split": as_pairs("--split", split)}
    with progress(f"Reading {file.name}"):
        data = read(file, **options)
    understood: dict[str, Any] = {"file": str(file), **data.understood}
    if isinstance(data, FileItems) and budget:
        raise CommandError("--index-budget is for graphs")
    if isinstance(data, FileItems) and not add:
        chosen = data.chosen(**settings)
        weighting = f", with {chosen['weighting']} weighting" if "weighting" in chosen else ""
        understood["measure"] = chosen["measure"] + weighting
    elif settings:
        raise CommandError("a graph takes no measure and no text settings")
    if not dry_run:
        with progress(f"Storing {name}"):
            try:
                data.add_to(client, name) if add else data.create(
                    client, name, replace=replace, **settings, **budget
                )
            except nw.AlreadyExists:
                raise CommandError(f"{name!r} exists already; pass --replace or --add") from None
    show_fields(understood | {"notes": data.notes, "stored_as": None if dry_run else name}, format)


def _bytes(size: str) -> int:
    match = re.fullmatch(r"([0-9]{1,15}(?:\.[0-9]+)?) ?([a-z]*)", size.lower())
    if not match or match[2] not in _UNITS:
        raise CommandError(f"--index-budget takes a size such as 500MB or 4GiB, not {size!r}")
    return int(float(match[1]) * _UNITS[match[2]])


def _settings(measure: str | None, analyzer: dict[str, Any], store_text: bool) -> dict[str, Any]:
    settings: dict[str, Any] = {"measure": measure} if measure else {}
    settings |= {"analyzer": nw.Analyzer(**analyzer)} if analyzer else {}
    return settings if store_text else settings | {"store_text": False}
