"""A file's columns, found by name and handed out as keys, numbers or metadata."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import polars as pl

from nearwise_cli.readers import cells
from nearwise_cli.readers.layout import fold
from nearwise_cli.readers.list_cells import as_lists
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import FileError, Source, quote

LONG_ROWS_HINT = "; if each row is one feature of an item, pass --id and --feature"
_TOTALS = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt):?$"
_LISTED_NAMES = 12
_ENTRY_FIELDS = ["feature", "weight"]
_METADATA_TYPES = (
    *(pl.String, pl.Int64, pl.Float64, pl.Boolean, pl.Date, pl.Datetime),
    *(pl.List(pl.String), pl.List(pl.Int64)),
)


def listed(names: Iterable[str]) -> str:
    names = list(names)
    rest = len(names) - _LISTED_NAMES
    return ", ".join(names[:_LISTED_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def type_name(column: pl.Series) -> str:
    if column.dtype.is_nested():
        return "list"
    names = {pl.Int64: "integer", pl.Float64: "number", pl.String: "text"}
    return names.get(type(column.dtype), str(column.dtype.base_type()).lower())


def described(columns: Iterable[pl.Series]) -> str:
    return listed(f"{column.name} ({type_name(column)})" for column in columns)


class Table:
    """Rows that know their place in the file.

    Given a `header`, the cells are delimited text and have no types yet. Otherwise the file's own
    types stand, and a string is never taken for a number unless it has to be one.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        frame: pl.DataFrame,
        place_of: Callable[[int], int | str],
        header: Sequence[str] | None = None,
        doubt_points: bool = False,
    ) -> None:
        self.source, self.options, self.place_of = source, options, place_of
        self._untyped, self._doubt_points = header is not None, doubt_points
        self.frame = frame if header is None else self._named(frame, header)
        self.has_index = header is not None and not header[0] and any(header)
        self.declared = {self.find(name): kind for name, kind in options.type.items()}
        if options.missing:
            absent = pl.col(pl.String).replace(list(options.missing), None)
            self.frame = self.frame.with_columns(absent)
        bracketed = self._read_bracketed_lists() if self._untyped else set()
        for name, separator in options.split.items():
            if self.find(name) not in bracketed:
                self._split(self.find(name), separator)

    def _named(self, frame: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
        columns: dict[str, pl.Series] = {}
        for position, (name, column) in enumerate(zip(header, frame, strict=True), 1):
            if name or column.count():
                name = " ".join(name.split()) or (
                    f"unnamed {position}" if any(header) else str(position)
                )
                if name in columns:
                    raise self.source.error(f"two columns are named {quote(name)}")
                columns[name] = column
        return pl.DataFrame(columns)

    def _read_bracketed_lists(self) -> set[str]:
        options = self.options
        plain = options.id or "id", options.text or "text", *self.declared
        kept = {fold(name) for name in plain}
        columns = [] if options.graph else [c for c in self.frame if fold(c.name) not in kept]
        found = [lists for lists in map(as_lists, columns) if lists is not None]
        if found:
            names = listed(each.name for each in found)
            self.source.note(
                f"cells in brackets are read as lists, unless --type says text: {names}"
            )
            self.frame = self.frame.with_columns(found)
        return {each.name for each in found}

    def _split(self, name: str, separator: str) -> None:
        if self.frame[name].dtype != pl.String or not separator:
            raise self.source.error(
                f"--split needs a column of text and a separator: {quote(name)}"
            )
        part = pl.element().str.strip_chars()
        parts = self.frame[name].str.split(separator).list.eval(part.filter(part != ""))
        is_text = self.declared.get(name) == "text"
        self.frame = self.frame.with_columns(parts if is_text else cells.as_key_lists(parts))

    def lookup(self, *names: str) -> str | None:
        """Returns the first of these columns that exists, as the file spells it."""
        for name in names:
            alike = [each for each in self.frame.columns if fold(each) == fold(name)]
            if name in alike:
                return name
            if len(alike) > 1:
                raise self.source.error(f"{quote(name)} could be any of {listed(alike)}")
            if alike:
                return alike[0]
        return None

    def find(self, name: str) -> str:
        if (found := self.lookup(name)) is None:
            columns = listed(self.frame.columns)
            raise self.source.error(f"no column is named {quote(name)}; the columns are {columns}")
        return found

    def others(self, *used: str | None) -> list[str]:
        taken = set(used)
        return [name for name in self.frame.columns if name not in taken]

    def error(self, row: int, cause: str) -> FileError:
        return self.source.error(cause, self.place_of(row))

    def where(self, row: int) -> str:
        place = self.place_of(row)
        return f"line {place}" if isinstance(place, int) else place

    def refuse(self, faulty: pl.Series, name: str, fault: str) -> None:
        """Refuses the first row that is marked, showing its cell in the named column."""
        if faulty.any():
            row = faulty.arg_true()[0]
            cell = self.frame[name].slice(row, 1).to_list()[0]
            shown = "has no value" if cell is None else f"has {quote(cell)}"
            raise self.error(row, f"column {quote(name)} {shown}, {fault}")

    def require_rows(self) -> None:
        if self.frame.is_empty():
            raise self.source.error("the file has no data rows")

    def unique_ids(self, name: str) -> pl.Series:
        [ids] = self.keys(name)
        if ids.n_unique() < len(ids):
            row = (~ids.is_first_distinct()).arg_true()[0]
            first = self.where((ids == ids[row]).arg_true()[0])
            raise self.error(row, f"the id {quote(ids[row])} is on {first} too{LONG_ROWS_HINT}")
        return ids

    def keys(self, *names: str, optional: str | None = None) -> list[pl.Series]:
        """Returns columns of ids, features or nodes, all as integers or all as strings."""
        for name in names:
            if name != optional:
                self.refuse(self.frame[name].is_null(), name, "but every row needs one")
        columns = [self._keys(name) for name in names]
        if all(column.dtype == pl.Int64 for column in columns):
            return columns
        columns = [column.cast(pl.String) for column in columns]
        self.note_look_alikes(pl.concat(columns))
        return columns

    def note_look_alikes(self, names: pl.Series) -> None:
        if pair := cells.look_alikes(names):
            self.source.note(
                "{} and {} differ only in letter case or Unicode form, and stay apart".format(
                    *map(quote, pair)
                )
            )

    def note_total(self) -> None:
        last = self.frame.tail(1).select(pl.col(pl.String))
        if last.width and pl.Series(last.row(0), dtype=pl.String).str.contains(_TOTALS).any():
            place = self.where(len(self.frame) - 1)
            self.source.note(f"{place} looks like a total, but is read as an item")

    def _keys(self, name: str) -> pl.Series:
        column = self.frame[name]
        if column.dtype not in (pl.Int64, pl.String):
            kind = type_name(column)
            raise self.source.error(f"column {quote(name)} must hold text or integers, not {kind}s")
        if self.declared.get(name) == "text" or not self._untyped or column.dtype == pl.Int64:
            return column.cast(pl.String) if name in self.declared else column
        return self._mostly(cells.as_integers(column), column)

    def _mostly(self, typed: pl.Series, column: pl.Series) -> pl.Series:
        """Returns the typed column if no cell was lost. If few were, says why it stays text."""
        lost = typed.is_null() & column.is_not_null()
        if not lost.any():
            return typed
        if lost.sum() <= typed.count():
            row = lost.arg_true()[0]
            cause = f"{quote(column[row])} on {self.where(row)}"
            self.source.note(f"column {quote(column.name)} is kept as text because of {cause}")
        return column

    def is_numeric(self, name: str) -> bool:
        """Says whether a column is meant to hold numbers, even if some cells do not."""
        column = self.frame[name]
        if name in self.declared:
            return self.declared[name] == "numeric"
        if self._untyped and column.dtype == pl.String:
            return name in self._columns_of_numbers
        return column.dtype.is_numeric()

    @cached_property
    def _columns_of_numbers(self) -> set[str]:
        return cells.columns_of_numbers(self.frame.select(pl.col(pl.String)))

    def numbers(self, name: str, remedy: str = "", optional: pl.Series | bool = False) -> pl.Series:
        """Returns a column of finite floats, with nulls only in the rows that are optional."""
        column = self.frame[name]
        if column.dtype == pl.String:
            numbers = self._parse_numbers(column)
        elif column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
            numbers = column.cast(pl.Float64)
        else:
            raise self.source.error(f"column {quote(name)} must hold one number a row")
        faulty = ~numbers.is_finite().fill_null(False)
        if faulty.any():
            faulty &= ~(cells.is_missing_mark(column.cast(pl.String)).fill_null(True) & optional)
            numbers = numbers.fill_nan(None)
        self.refuse(faulty, name, f"where a finite number is needed{remedy}")
        return numbers

    def _parse_numbers(self, column: pl.Series) -> pl.Series:
        if self.options.decimal is None and (numbers := cells.as_plain_numbers(column)) is not None:
            return numbers
        column = column.str.replace("\N{MINUS SIGN}", "-", literal=True)
        mark = self.options.decimal or self._decimal_mark(column)
        if mark == ",":
            self.source.note("numbers are read with a decimal comma")
        return cells.as_numbers(column, mark)

    def _decimal_mark(self, column: pl.Series) -> str:
        marks, doubtful = cells.decimal_marks(column), cells.has_two_readings(column)
        if not marks and doubtful.any():
            # Other columns may confirm a decimal mark, but never make thousands of it.
            marks = set(column.filter(doubtful).str.extract("([.,])").unique())
            usual = self._marks_of_all_columns or (set() if self._doubt_points else {"."})
            if marks != usual or len(marks) > 1:
                fault = "which could be a decimal or thousands; pass --decimal , or --decimal ."
                self.refuse(doubtful, column.name, fault)
        return "," if marks == {","} else "."

    @cached_property
    def _marks_of_all_columns(self) -> set[str]:
        return set().union(*map(cells.decimal_marks, self.frame.select(pl.col(pl.String))))

    def values(self, name: str) -> pl.Series:
        """Returns a column as flags, integers or numbers if all of it is, else as written."""
        column = self.frame[name]
        if self.declared.get(name) == "numeric":
            return self.numbers(name, optional=True)
        if not self._untyped or column.dtype != pl.String or name in self.declared:
            return column
        marked = cells.is_missing_mark(column)
        present = column.set(marked, None)
        if not present.count():
            return column
        if present.str.contains("(?i)^(true|false)$").all():
            typed = present.str.to_lowercase() == "true"
        elif (typed := cells.as_keys(present)).dtype == pl.String and self.is_numeric(name):
            numbers = self._parse_numbers(present).set(cells.is_code(present), None)
            typed = self._mostly(numbers, present)
        if typed.dtype == pl.String:
            return column
        if marked.any():
            marks = listed(map(quote, column.filter(marked).unique(maintain_order=True)))
            self.source.note(f"{marks} in a column of numbers or flags is read as missing")
        return typed

    def metadata(self, names: list[str]) -> pl.DataFrame | None:
        """Returns the named columns in types that metadata can have, or None if there are none."""
        columns = []
        for column in map(self.values, names):
            if not column.count():
                self.source.note(f"column {quote(column.name)} is empty, and is left out")
            elif column.dtype in _METADATA_TYPES:
                columns.append(column)
            else:
                name = quote(column.name)
                self.source.note(f"metadata cannot hold {column.dtype}, so {name} is left out")
        return pl.DataFrame(columns) if columns else None

    def entries(self, name: str) -> "Table":
        """Returns the entries of a column of lists, each knowing the place of its row."""
        lists = self.frame[name]
        if lists.dtype != pl.List:
            raise self.source.error(f"column {quote(name)} does not hold lists; see --split")
        sizes = lists.list.len().fill_null(0)
        entries = cells.flattened(lists).to_frame()
        if entries[name].dtype == pl.Struct and entries[name].struct.fields == _ENTRY_FIELDS:
            entries = entries.unnest(name)

        def place_of(entry: int) -> int | str:
            return self.place_of(sizes.cum_sum().search_sorted(entry, "right"))

        return Table(self.source, Options(decimal=self.options.decimal), entries, place_of)
