"""Reads delimited text into a table, mostly of strings.

Polars is fast, but pads short rows, drops stray quotes and names no line. So the csv module reads
any file that has those, and finds the line of the fault.
"""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from nearwise_cli import safe_csv
from nearwise_cli.readers.layout import OTHER_FORMS, SEPARATORS, Layout, find_layout
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import FileError, Source
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.wording import counted

_BATCH_ROWS = 50_000
_PADDING = " \t\N{NO-BREAK SPACE}"


def read_delimited(source: Source, options: Options) -> Table:
    layout = find_layout(source, options)
    quoted = uses_quotes(source, layout.separator, layout.lines_above, options)
    frame = _read_regular(source, layout, quoted)
    if frame is None:
        frame = _read_by_row(source, layout, quoted)
    for stand_in, text in source.stand_ins.items():
        frame = frame.select(pl.all().str.replace_all(stand_in, text, literal=True))
    names = layout.names
    if safe_csv.is_guarded(source.data, frame):
        source.note("the ' that keeps a cell from being a spreadsheet formula is removed")
        frame, names = safe_csv.unguarded(frame), safe_csv.unguarded_names(names)

    def line_of(row: int) -> int:
        rows = read_rows(source, layout.separator, layout.lines_above, quoted)
        return next(islice(rows, row, None))[0]

    header = "a header" if layout.has_header else "no header"
    source.understood["format"] = f"{separated_by(source, layout.separator)}, with {header}"
    # Programs that write semicolons do so because the comma marks decimals.
    return Table(source, options, frame, line_of, names, doubts_points=layout.separator == ";")


def separated_by(source: Source, separator: str) -> str:
    separator = source.stand_ins.get(separator, separator)
    return f"text separated by {SEPARATORS.get(separator, repr(separator))}"


def read_rows(
    source: Source, separator: str, skip: int, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    """Yields each row that holds anything, with the line that it starts on."""
    reader = csv.reader(
        islice(source.lines(), skip, None),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = skip + 1
    try:
        for cells in reader:
            cells = [cell.strip(_PADDING) for cell in cells]
            if any(cells):
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error:
        cause = "a quote is not closed, or has text after it; pass --no-quotes if it is plain text"
        raise source.error(cause, line) from None


def uses_quotes(source: Source, separator: str, skip: int, options: Options) -> bool:
    """Says whether quotes enclose cells. In tab-separated files they are often plain text."""
    if options.quotes is not None:
        return options.quotes
    if separator != "\t" or b'"' not in source.data:
        return True
    try:
        rows = read_rows(source, separator, skip, quoted=True)
        joined = [line for line, row in rows if any("\t" in cell and "\n" in cell for cell in row)]
    except FileError:
        source.note("quotes do not pair up around cells, so they are read as plain text")
        return False
    if joined:
        cause = "a quote joins several rows into one cell; pass --quotes or --no-quotes"
        raise source.error(cause, joined[0])
    return True


def _schema(layout: Layout) -> dict[str, type[pl.String]]:
    return {f"column_{position}": pl.String for position in range(len(layout.names))}


def _read_by_row(source: Source, layout: Layout, quoted: bool) -> pl.DataFrame:
    width = len(layout.names)

    def checked_rows() -> Iterator[list[str]]:
        for line, cells in read_rows(source, layout.separator, layout.lines_above, quoted):
            if len(cells) < width or any(cells[width:]):
                cause = (
                    f"this row has {counted(len(cells), 'cell')} where the table has "
                    f"{counted(width, 'column')} (--skip passes over titles; {OTHER_FORMS})"
                )
                raise source.error(cause, line)
            yield cells[:width]

    rows, schema = checked_rows(), _schema(layout)
    parts = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        parts.append(pl.DataFrame(batch, schema, orient="row"))
    return pl.concat(parts).select(pl.all().replace("", None))


def _read_regular(source: Source, layout: Layout, quoted: bool) -> pl.DataFrame | None:
    """Returns the rows, or None unless every one is certain to be read as `read_rows` would."""
    data, separator = source.data, layout.separator
    has_quotes = quoted and b'"' in data
    if has_quotes and not _quotes_enclose_cells(data, separator):
        return None
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return None
    try:
        frame = pl.read_csv(
            # Without its line end, polars would let the last row be too long.
            data if data.endswith(b"\n") else data + b"\n",
            has_header=False,
            schema=_schema(layout),
            separator=separator,
            quote_char='"' if has_quotes else None,
            skip_lines=layout.lines_above,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    has_gaps = any(column.has_nulls() for column in frame)
    if has_gaps and (separator == " " or _has_short_rows(frame, data, layout)):
        return None
    # A search for one byte is many times quicker than for two.
    if has_quotes or any(pad.encode()[-1] in data for pad in _PADDING.replace(separator, "")):
        frame = frame.with_columns(pl.all().str.strip_chars(_PADDING).replace("", None))
    return _without_empty_rows(frame)


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    if not all(column.has_nulls() for column in frame):
        return frame
    return frame.filter(pl.any_horizontal(pl.all().is_not_null()))


def _has_short_rows(frame: pl.DataFrame, data: bytes, layout: Layout) -> bool:
    """Polars refuses long rows, so a full count of separators shows that none is short."""
    if not _without_empty_rows(frame)[:, -1].has_nulls():
        return False
    above = sum(map(len, islice(io.BytesIO(data), layout.lines_above)))
    counts = pl.all().str.count_matches(layout.separator, literal=True).sum()
    in_cells: int = sum(frame.select(counts).row(0))
    return data.count(layout.separator.encode(), above) - in_cells != len(frame) * (frame.width - 1)


def _quotes_enclose_cells(data: bytes, separator: str) -> bool:
    """Says whether each quote starts a cell, ends one, or is one of a doubled pair."""
    codes = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    neighbours = np.concatenate((quotes[::2] - 1, quotes[1::2] + 1))
    allowed = list(f'"\r\n{separator}'.encode())
    return len(quotes) % 2 == 0 and bool(
        np.isin(codes.take(neighbours, mode="clip"), allowed).all()
    )
