"""Works out, from the first lines of delimited text, its separator and where its table starts."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from nearwise._inputs.edge_table import named_ends
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import Source

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
OTHER_FORMS = "--file-type baskets reads each line as a set, and --file-type lines as a text"
_USUAL_NAMES = {"id", "text", "name", "feature", "weight", "source", "target", "from", "to"}
_SEPARATOR_STAND_IN = "\x1f"
_HEAD_LINES = 200
_HEAD_CHARACTERS = 200_000
_COMMENT = re.compile(r"[#%](\s|$)|\s*$")
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?\s*$')
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")

# The csv module's only limit is for the whole process, and its default is less than a document.
csv.field_size_limit(2**31 - 1)


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


@dataclass(frozen=True)
class Head:
    """The first rows that hold anything, below any comments."""

    separator: str
    rows: list[Row]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: list[str]
    has_header: bool
    lines_above: int


def fold(name: str) -> str:
    """Returns the form in which column names are compared."""
    return " ".join(name.casefold().split())


def read_head(source: Source, options: Options) -> Head:
    skip, separator = options.skip or 0, options.separator
    lines = source.lines()
    for line in islice(lines, skip, None):
        if hint := _SEPARATOR_HINT.match(line):
            separator = separator or hint[1]
        elif not _COMMENT.match(line) or options.skip is not None:
            break
        skip += 1
    if separator is not None and (not separator or re.search(r'["\r\n]', separator)):
        raise source.error("a separator cannot be empty, or hold a quote or a line end")
    if separator and len(separator.encode()) > 1:  # The parsers split on one byte.
        source.data = source.data.replace(separator.encode(), _SEPARATOR_STAND_IN.encode())
        source.stand_ins[_SEPARATOR_STAND_IN] = separator
        separator = _SEPARATOR_STAND_IN
    sample = list(islice(source.lines(), skip, skip + _HEAD_LINES))
    sample = sample[: 10 + _HEAD_CHARACTERS // max(map(len, sample), default=1)]
    heads = [Head(each, _rows(sample, each, skip)) for each in separator or SEPARATORS]
    head = heads[0] if separator else _likeliest(heads, source.suffix)
    if not head.rows:
        raise source.error("the file has no data rows")
    return head


def _rows(lines: list[str], separator: str, skip: int) -> list[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], skip + 1
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            ends_in_space = separator == " " and not cells[-1]
            rows.append(Row(line, skip + reader.line_num, cells[:-1] if ends_in_space else cells))
        line = skip + reader.line_num + 1
    return rows


def _likeliest(heads: list[Head], suffix: str) -> Head:
    """Picks the separator that splits the most lines alike. Spaces count only if nothing else."""

    def agreement(head: Head) -> int:
        # Lines count, not rows, as a wrong separator breaks up a quoted cell of several lines.
        widths = Counter(
            len(row.cells)
            for row in head.rows
            for _ in range(row.line, row.last_line + 1)
            if len(row.cells) > 1
        )
        return max(widths.values(), default=0)

    tabs, semicolons, commas, bars, spaces = heads
    best = max(tabs, semicolons, commas, bars, key=agreement)
    if agreement(best):
        return best
    return {".csv": commas, ".tsv": tabs}.get(suffix, spaces)


def holds_baskets(head: Head) -> bool:
    """Says whether rows vary too much in length for a table, and are all numbers or all names."""
    widths = Counter(len(row.cells) for row in head.rows)
    kinds = {_is_number(cell) for row in head.rows for cell in row.cells if cell}
    if len(kinds) > 1 or _USUAL_NAMES.intersection(map(fold, head.rows[0].cells)):
        return False
    if head.separator == " " and kinds == {True}:
        return len(widths) > 1
    return len(widths) > 2 and max(widths.values()) <= len(head.rows) / 2


def find_layout(source: Source, options: Options) -> Layout:
    head = read_head(source, options)
    named = [row for row in head.rows if _has_expected_names(row, options)]
    rows = head.rows
    if options.skip is None:
        # A title may be the very word that names a column.
        headers = [row for row in named if _filled(row) > 1 and options.header is not False]
        rows = rows[rows.index(headers[0] if headers else _first_of_table(rows)) :]
    first = rows[0]
    if names := _commented_names(source, head.separator, first, options):
        return Layout(head.separator, names, True, first.line - 1)
    source.note_skipped(first.line - 1)
    if options.header is not None or options.columns:
        has_header = bool(options.header)
    else:
        has_header = _is_header(source, rows, options, is_named=first in named)
    names = list(options.columns) or (first.cells if has_header else [""] * len(first.cells))
    return Layout(
        head.separator, names, has_header, first.last_line if has_header else first.line - 1
    )


def _commented_names(source: Source, separator: str, first: Row, options: Options) -> list[str]:
    """Returns the names in a comment just above the rows, where SNAP and NumPy write them."""
    above = next(islice(source.lines(), first.line - 2, None)) if first.line > 1 else ""
    if (
        above[:1] not in ("#", "%")
        or options.header is False
        or _has_expected_names(first, options)
    ):
        return []
    for cells in above[1:].split(separator), above[1:].split():
        row = Row(0, 0, [cell.strip() for cell in cells])
        if len(cells) == len(first.cells) and _has_expected_names(row, options):
            return row.cells
    return []


def _has_expected_names(row: Row, options: Options) -> bool:
    if options.columns:
        return False
    if names := options.named_columns():
        return set(map(fold, row.cells)).issuperset(map(fold, names))
    # Single letters and numbered names are as likely to be nodes.
    words = [cell for cell in row.cells if cell.lower() in ("u", "v") or _is_word(cell)]
    return options.graph and bool(named_ends(words))


def _is_word(cell: str) -> bool:
    return len(cell) > 1 and not cell[-1].isdigit()


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _first_of_table(rows: list[Row]) -> Row:
    """Passes over titles: rows much emptier than the table's, or narrower ones before a gap."""
    width = Counter(map(_filled, reversed(rows))).most_common(1)[0][0]
    for position, (row, below) in enumerate(pairwise(rows)):
        is_index_header = not row.cells[0] and all(row.cells[1:])
        is_title = _filled(row) <= width / 2 and not is_index_header
        is_set_apart = below.line > row.last_line + 1 and _filled(row) < _filled(below)
        if not (is_title or is_set_apart) or _all_numbers(row.cells):
            return rows[position]
    return rows[-1]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _all_numbers(cells: Sequence[str]) -> bool:
    return all(_is_number(cell) for cell in cells if cell)


def _is_header(source: Source, rows: list[Row], options: Options, is_named: bool) -> bool:
    first = rows[0]
    numbers = [float(cell.replace(",", ".")) for cell in first.cells if _is_number(cell)]
    if not first.cells[0] or (
        is_named and not _all_numbers(options.named_columns() or first.cells)
    ):
        return True
    if numbers and options.graph:
        return False
    if _USUAL_NAMES.intersection(map(fold, first.cells)):
        return True
    if not numbers:
        has_numbers_below = any(_is_number(cell) for row in rows[1:] for cell in row.cells)
        if has_numbers_below or options.named_columns() or len(rows) == 1:
            return True
    # Numbers that name columns, such as years or positions, rise.
    elif any(left >= right for left, right in pairwise(numbers)):
        return False
    raise source.error(
        f"this line could be column names or data; pass --header or --no-header ({OTHER_FORMS})",
        first.line,
    )
