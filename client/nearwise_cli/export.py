"""`nearwise export`."""

from pathlib import Path
from typing import Annotated

import typer

import nearwise as nw
from nearwise_cli.arguments import IsGraph, Name, find
from nearwise_cli.connection import calls_server
from nearwise_cli.failure import CommandError
from nearwise_cli.output import Format, progress, show_fields


@calls_server
def export(
    client: nw.Client,
    name: Name,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Ends in .parquet or .csv.")],
    graph: IsGraph = None,
    format: Format = "table",
) -> None:
    """Write a collection or graph to a file.

    `load` reads either back whole. CSV is safe to open in a spreadsheet, and its types and
    settings go in a small file beside it.

    Example: nearwise export films films.parquet
    """
    from nearwise_cli import writers

    if file.suffix.lower() not in (".parquet", ".csv"):
        raise CommandError(f"{file} must end in .parquet or .csv")
    stored = find(client, name, graph)
    with progress(f"Exporting {name}") as report:
        if isinstance(stored, nw.Graph):
            content = writers.of_graph(stored)
        else:
            content = writers.of_collection(stored, report)
        rows = writers.write(content, file)
    show_fields({"file": str(file), "rows": rows}, format)
