"""`nearwise drift` and `baseline`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import nearwise as nw
from nearwise_cli.analysis import Plot, draw
from nearwise_cli.connection import calls_server
from nearwise_cli.failure import CommandError
from nearwise_cli.file_options import reads_files
from nearwise_cli.output import Format, progress, show, show_fields

# 1 is for errors, and 2 for wrong usage.
DRIFTED = 3


@calls_server
@reads_files
def drift(
    client: nw.Client,
    files: Annotated[
        list[Path],
        typer.Argument(metavar="[BEFORE] AFTER", help="Two tables, or one with --baseline."),
    ],
    reading: dict[str, Any],
    baseline: Annotated[
        str | None, typer.Option(metavar="NAME", help="A stored baseline, in place of BEFORE.")
    ] = None,
    alpha: Annotated[
        float, typer.Option(metavar="P", help="The chance of any false alarm.")
    ] = 0.05,
    min_score: Annotated[
        float | None,
        typer.Option(metavar="SCORE", help="A smaller change is negligible.", show_default="0.015"),
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Leave out a column, such as an id.")
    ] = None,
    plot: Plot = None,
    format: Format = "table",
) -> None:
    """Say which columns changed between two tables. The exit code is 3 if any did.

    Example: nearwise drift january.csv february.csv --ignore id --plot drift.png
    """
    if len(files) != (1 if baseline else 2):
        raise CommandError("give two files, or one file and --baseline")
    tables: list[Any] = [baseline] if baseline else []
    tables += [_read(file, reading) for file in files]
    report = client.drift(tables[0], tables[1], alpha, min_score=min_score, ignore=ignore or ())
    draw(report, plot)
    if format != "table":
        show([report.to_polars().to_dict(as_series=False)], format)
    else:
        columns = sorted(report, key=lambda each: (not each.drifted, -each.score))
        cells = {
            "column": [each.name for each in columns],
            "verdict": [each.verdict for each in columns],
            "score": [round(each.score, 3) for each in columns],
            "adjusted p": [float(f"{each.adjusted_p_value:.2g}") for each in columns],
            "change": [each.change if each.drifted else each.news for each in columns],
        }
        show([cells], format, f"{len(report.drifted)} of {len(report)} columns drifted.")
    if report.drifted:
        raise typer.Exit(DRIFTED)


@calls_server
@reads_files
def baseline(
    client: nw.Client,
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call it.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The table.")],
    reading: dict[str, Any],
    replace: Annotated[bool, typer.Option("--replace", help="Replace what has the name.")] = False,
    format: Format = "table",
) -> None:
    """Store a compact profile of a table, for `drift --baseline` to check against.

    Example: nearwise baseline training january.csv
    """
    try:
        stored = client.create_baseline(name, _read(file, reading), replace=replace)
    except nw.AlreadyExists:
        raise CommandError(f"the baseline {name!r} exists already; pass --replace") from None
    show_fields(baseline_fields(stored), format)


def baseline_fields(info: nw.BaselineInfo) -> dict[str, Any]:
    return {
        "name": info.name,
        "row_count": info.row_count,
        "columns": {column.name: column.kind for column in info.columns},
        "stored_bytes": info.stored_bytes,
        "revision": info.revision,
    }


def _read(file: Path, reading: dict[str, Any]) -> Any:
    from nearwise_cli.readers import read_frame

    with progress(f"Reading {file.name}"):
        return read_frame(file, has_names=True, **reading)
