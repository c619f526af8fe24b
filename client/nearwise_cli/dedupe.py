"""`nearwise dedupe`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
import typer

import nearwise as nw
from nearwise_cli import arguments
from nearwise_cli.arguments import as_parameters
from nearwise_cli.atomic_write import replacing
from nearwise_cli.connection import calls_server
from nearwise_cli.failure import CommandError
from nearwise_cli.file_options import reads_files
from nearwise_cli.output import progress, show

if TYPE_CHECKING:
    import polars as pl

_PLAIN_NUMBER = r"^[-+]?[0-9.,]+([eE][-+]?[0-9]+)?$"


@calls_server
@reads_files
def dedupe(
    client: nw.Client,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table.")],
    text: Annotated[
        list[str], typer.Option(metavar="COL", help="The names to compare. Repeat to join several.")
    ],
    reading: dict[str, Any],
    same: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Group only rows that agree on this.")
    ] = None,
    threshold: arguments.Threshold = None,
    measure: arguments.Measure = None,
    param: arguments.Parameters = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write .csv or .parquet, not stdout."),
    ] = None,
    format: Annotated[
        Literal["table", "json", "csv"], typer.Option("--format", help="Of standard output.")
    ] = "csv",
) -> None:
    """Write a table back with a group and a score for each row. Near-duplicates share a group.

    The score is against the group's first row. The defaults suit short, misspelt names.

    Example: nearwise dedupe customers.csv --text name --same city -o grouped.csv
    """
    import polars as pl

    from nearwise_cli.readers import read_cells

    if output and output.suffix.lower() not in (".csv", ".parquet"):
        raise CommandError(f"{output} must end in .parquet or .csv")
    with progress(f"Grouping {file.name}"):
        frame, named = read_cells(file, [*text, *(same or ())], **reading)
        if nested := [column.name for column in named if column.dtype.is_nested()]:
            raise CommandError(f"column {nested[0]!r} must hold one value a row")
        parts = [pl.lit(column.cast(pl.String)) for column in named[: len(text)]]
        names = pl.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()
        keys = {f"key {n}": column.cast(pl.String) for n, column in enumerate(named[len(text) :])}
        if blank := [column.name for column in keys.values() if not column.count()]:
            raise CommandError(f"column {blank[0]!r} is empty, so no rows can agree on it")
        options = {"measure": measure, "metadata": keys or None, **as_parameters(client, param)}
        found = client.duplicates(names, threshold, list(keys), **options)
    _write(_with_groups(frame, found), output, format)
    print(
        f"{len(found.flat_ids):,} of {len(frame):,} rows are in {len(found):,} groups, "
        f"by {found.details.measure} at a threshold of {found.threshold:g}.",
        file=sys.stderr,
    )


def _with_groups(frame: "pl.DataFrame", found: nw.Duplicates) -> "pl.DataFrame":
    """A row that is like no other has a group to itself. Groups count from 1, by first row."""
    firsts = np.arange(len(frame))
    scores = np.full(len(frame), float(found.details.larger_is_nearer))
    leaders = found.flat_ids[np.unique(found.flat_groups, return_index=True)[1]]
    firsts[found.flat_ids], scores[found.flat_ids] = leaders[found.flat_groups], found.flat_scores
    for name, values in ("group", np.unique(firsts, return_inverse=True)[1] + 1), ("score", scores):
        while name in frame.columns:
            name = f"duplicate_{name}"
        frame = frame.with_columns(**{name: values})
    return frame


def _write(frame: "pl.DataFrame", path: Path | None, form: str) -> None:
    import polars as pl

    from nearwise_cli.safe_csv import write_csv

    # Numbers as written are not text, which would get an apostrophe before its minus sign.
    texts = frame.select(pl.col(pl.String))
    numbers: dict[Any, Any] = {
        each.name: pl.Categorical for each in texts if each.str.contains(_PLAIN_NUMBER).all()
    }
    if path:
        with replacing(path) as file:
            is_parquet = path.suffix.lower() == ".parquet"
            frame.write_parquet(file) if is_parquet else write_csv([frame.cast(numbers)], file)
    elif form == "csv":
        write_csv([frame.cast(numbers)], sys.stdout.buffer)
    else:
        show([frame.to_dict(as_series=False)], form)
