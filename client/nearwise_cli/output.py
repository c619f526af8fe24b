"""Prints results as a table for people, or as JSON or CSV for programs."""

import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import Annotated, Any, Literal

import numpy as np
import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

import nearwise as nw

Format = Annotated[
    Literal["table", "json", "csv"],
    typer.Option("--format", envvar="NEARWISE_FORMAT", help="json and csv are for pipes."),
]
Columns = Mapping[str, Any]

_TABLE_ROWS = 1000
_LONGEST_CELL = 60
_UNLIMITED_WIDTH = 100_000
# Stored text must not be able to move the cursor or recolour a terminal.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], " ")


def show(parts: Iterable[Columns], form: str, caption: str = "") -> None:
    """Prints rows that come in one or more parts, each with the same columns."""
    if form == "csv":
        from nearwise_cli.safe_csv import write_csv

        write_csv(parts, sys.stdout.buffer)
    elif form == "json":
        _write_json(_records(parts))
    else:
        _print_table(_records(parts), caption)


def show_fields(fields: Mapping[str, Any], form: str) -> None:
    """Prints the description of one thing."""
    if form == "json":
        print(json.dumps(_jsonable(fields), indent=2, ensure_ascii=_needs_escapes()))
    elif form == "csv":
        show([{"field": list(fields), "value": list(map(_plain, fields.values()))}], form)
    else:
        grid = Table.grid(padding=(0, 2))
        grid.add_column(style="bold", no_wrap=True)
        grid.add_column(overflow="fold")
        for name, value in fields.items():
            lines = value if isinstance(value, list) else [value]
            text = "\n".join(_readable(line, thousands=True) for line in lines)
            if text:
                grid.add_row(name.replace("_", " "), Text(text))
        _print(grid)


def warn_of_fields(details: nw.Details) -> None:
    """Names on standard error, in any format, the fields of a filter that may be slips."""
    for name in details.absent_fields:
        print(f"note: no item has the field {name!r}", file=sys.stderr)
    for name in details.mismatched_fields:
        print(f"note: the field {name!r} is compared with a value of another type", file=sys.stderr)


def with_metadata(columns: Columns, records: Sequence[Mapping[str, Any]]) -> Columns:
    joined = dict(columns)
    for name in dict.fromkeys(chain.from_iterable(records)):
        label = name
        while label in joined:
            label = f"metadata_{label}"
        joined[label] = [record.get(name) for record in records]
    return joined


@contextmanager
def progress(title: str, enabled: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Shows a bar on a terminal, and yields what to call with the work done and its total."""
    if not (enabled and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich import progress as bars

    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn()
    times = bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    console = Console(stderr=True)
    with bars.Progress(
        *columns, *times, console=console, transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _records(parts: Iterable[Columns]) -> Iterator[dict[str, Any]]:
    for part in parts:
        columns = (
            each.tolist() if isinstance(each, np.ndarray) else each for each in part.values()
        )
        for row in zip(*columns, strict=True):
            yield dict(zip(part, row, strict=True))


def _needs_escapes() -> bool:
    """JSON is UTF-8, so for a stream in another encoding it keeps to ASCII."""
    return (sys.stdout.encoding or "utf-8").lower().replace("-", "") != "utf8"


def _write_json(records: Iterable[dict[str, Any]]) -> None:
    encode = json.JSONEncoder(ensure_ascii=_needs_escapes()).encode
    opening = "["
    for record in records:
        sys.stdout.write(f"{opening}\n  {encode(_jsonable(record))}")
        opening = ","
    print("[]" if opening == "[" else "\n]")


def _jsonable(value: Any) -> Any:
    """JSON has no infinity or NaN, so they become strings, as in protobuf's JSON."""
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, dict):
        return {name: _jsonable(each) for name, each in value.items()}
    return list(map(_jsonable, value)) if isinstance(value, list) else str(value)


def _print_table(records: Iterator[dict[str, Any]], caption: str) -> None:
    rows = list(islice(records, _TABLE_ROWS))
    more = sum(1 for _ in records)
    table = Table(box=None, pad_edge=False)
    for position, name in enumerate(rows[0] if rows else ()):
        is_number = any(type(row[name]) in (int, float) for row in rows)
        table.add_column(
            Text(_readable(name)),
            justify="right" if is_number else "left",
            # Ids and scores come first, and stay whole on a narrow terminal.
            no_wrap=position < 2,
        )
    for row in rows:
        table.add_row(*(_cell(value, position) for position, value in enumerate(row.values())))
    _print(table if rows else "Nothing found.")
    if more:
        caption = f"{more:,} more rows: --format csv or json gives them all. {caption}"
    if caption:
        Console(stderr=True).print(Text(caption, "dim"), soft_wrap=True)


def _cell(value: Any, position: int) -> Text:
    cell = Text(_readable(value))
    if position >= 2:
        cell.truncate(_LONGEST_CELL, overflow="ellipsis")
    return cell


def _print(content: Table | str) -> None:
    console = Console(highlight=False, width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(content)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()), flush=True)


def _readable(value: Any, thousands: bool = False) -> str:
    if isinstance(value, float):
        return f"{value:.15g}" if abs(value) >= 1e5 else f"{value:.6g}"
    if thousands and type(value) is int:
        return f"{value:,}"
    return _plain(value).translate(_CONTROLS)


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={_readable(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return "" if value is None else str(value)
