"""Reads delimited text into a table, mostly of strings.

Polars is fast, but pads short rows, drops stray quotes and names no line. So its reading is kept
only where it can be shown right. The csv module reads the rest, and finds the line of any fault.
"""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from nearwise_cli.readers.layout import OTHER_FORMS, SEPARATORS, Layout, find_layout, fold
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import FileError, Source
from nearwise_cli.readers.table import Table, counted

_BATCH_ROWS = 50_000
_PADDING = " \t\N{NO-BREAK SPACE}"


def read_delimited(source: Source, options: Options) -> Table:
    layout = find_layout(source, options)
    quoted = uses_quotes(source, layout.separator, layout.lines_above, options)
    frame = _read_regular(source, layout, quoted, _integer_columns(source, layout, options))
    if frame is None:
        frame = _read_by_row(source, layout, quoted)

    def line_of(row: int) -> int:
        rows = read_rows(source, layout.separator, layout.lines_above, quoted)
        return next(islice(rows, row, None))[0]

    header = "a header" if layout.has_header else "no header"
    source.understood["format"] = f"{separated_by(layout.separator)}, with {header}"
    # Programs that write semicolons do so because the comma marks decimals.
    return Table(source, options, frame, line_of, layout.names, layout.separator == ";")


def separated_by(separator: str) -> str:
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


def _integer_columns(source: Source, layout: Layout, options: Options) -> list[str]:
    """Guesses which columns of a long table polars can parse at once, in far less memory."""
    if not options.feature or options.missing or options.split or options.type:
        return []
    _, first = next(read_rows(source, layout.separator, layout.lines_above, False), (0, []))
    weight = fold(options.weight or "weight")
    columns = zip(_schema(layout), layout.names, first, strict=False)
    return [key for key, name, cell in columns if cell.isdigit() and fold(name) != weight]


def _read_regular(
    source: Source, layout: Layout, quoted: bool, integers: list[str]
) -> pl.DataFrame | None:
    """Returns the rows, or None unless every one is certain to be read as `read_rows` would."""
    data, separator = source.data, layout.separator
    has_quotes = quoted and b'"' in data
    if has_quotes and not _quotes_enclose_cells(data, separator):
        return None
    if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
        return None
    if data.endswith(separator.encode()):  # Polars would let this last row be too long.
        return None

    def parse(integers: list[str]) -> pl.DataFrame | None:
        try:
            return pl.read_csv(
                data,
                has_header=False,
                schema=_schema(layout) | dict.fromkeys(integers, pl.Int64),
                separator=separator,
                quote_char='"' if has_quotes else None,
                skip_lines=layout.lines_above,
            )
        except (pl.exceptions.PolarsError, OSError):
            return None

    frame = parse(integers) if integers and not has_quotes else None
    if frame is None or not _is_written_plainly(frame, data, layout):
        frame = parse([])
    if frame is None:
        return None
    has_gaps = any(column.has_nulls() for column in frame)
    if has_gaps and (separator == " " or _has_short_rows(frame, data, layout)):
        return None
    # A search for one byte is many times quicker than for two.
    if has_quotes or any(pad.encode()[-1] in data for pad in _PADDING.replace(separator, "")):
        frame = frame.with_columns(pl.col(pl.String).str.strip_chars(_PADDING).replace("", None))
    return _without_empty_rows(frame)


def _is_written_plainly(frame: pl.DataFrame, data: bytes, layout: Layout) -> bool:
    """Polars takes 007 and +7 for 7, but any such cell makes the file longer than its values."""
    if frame.is_empty() or any(column.has_nulls() for column in frame):
        return False
    lengths = []
    for name, least in frame.select(pl.col(pl.Int64).min()).row(0, named=True).items():
        digits = len(str(frame[name].max()))
        if least < 0:
            return False
        lengths += [(pl.col(name) >= 10**power).sum() for power in range(1, digits)]
        lengths.append(pl.len())
    for name in frame.select(pl.col(pl.String)).columns:
        lengths.append(pl.col(name).str.len_bytes().cast(pl.Int64).sum())
    sums = frame.lazy().select(each.alias(str(n)) for n, each in enumerate(lengths)).collect()
    above = _bytes_above(data, layout)
    returns = data.count(b"\r", above) if b"\r" in data else 0
    between = len(frame) * frame.width + returns - (not data.endswith(b"\n"))
    return bool(above + sum(sums.row(0)) + between == len(data))


def _bytes_above(data: bytes, layout: Layout) -> int:
    return sum(map(len, islice(io.BytesIO(data), layout.lines_above)))


def _without_empty_rows(frame: pl.DataFrame) -> pl.DataFrame:
    if not all(column.has_nulls() for column in frame):
        return frame
    return frame.filter(pl.any_horizontal(pl.all().is_not_null()))


def _has_short_rows(frame: pl.DataFrame, data: bytes, layout: Layout) -> bool:
    """Polars refuses long rows, so a full count of separators shows that none is short."""
    if not _without_empty_rows(frame)[:, -1].has_nulls():
        return False
    above = _bytes_above(data, layout)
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
