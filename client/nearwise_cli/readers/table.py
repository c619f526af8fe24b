"""A file's columns, found by name, with the place of each row for refusals."""

from collections.abc import Callable, Sequence
from functools import cached_property

import polars as pl

from nearwise_cli.readers import cells, list_cells, numbers
from nearwise_cli.readers.layout import fold
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import FileError, Source
from nearwise_cli.readers.wording import listed, quote, type_name

LONG_ROWS_HINT = "; if each row is one feature of an item, pass --id and --feature"
_TOTALS = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt):?$"
_ENTRY_FIELDS = ["feature", "weight"]
_EXACT_IN_A_FLOAT = 2**53


class Table:
    """Rows that know their place in the file.

    Given a `header`, the cells are delimited text and have no types yet. Otherwise the file's own
    types stand for ids, features and nodes. `text_is_chosen` says that the format had a type for
    numbers and its writer chose text. `doubts_points` says that 1.234 may be about a thousand.
    """

    def __init__(
        self,
        source: Source,
        options: Options,
        frame: pl.DataFrame,
        place_of: Callable[[int], int | str],
        header: Sequence[str] | None = None,
        *,
        doubts_points: bool = False,
        text_is_chosen: bool = False,
    ) -> None:
        self.source, self.options, self.place_of = source, options, place_of
        self._untyped = header is not None
        self.doubts_points, self.text_is_chosen = doubts_points, text_is_chosen
        self.frame = frame if header is None else self._named(frame, header)
        self.has_index = header is not None and not header[0] and any(header)
        # With a file of metadata, --type may name a column of either file.
        types = [
            (n, kind) for n, kind in options.type.items() if not options.metadata or self.lookup(n)
        ]
        self.declared = {self.find(name): kind for name, kind in types}
        if options.missing:
            absent = pl.col(pl.String).replace(list(options.missing), None)
            self.frame = self.frame.with_columns(absent)
        bracketed = self._read_bracketed_lists()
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
        plain = options.id or "id", *(options.texts or ["text"]), *self.declared
        kept = {fold(name) for name in plain}
        texts = [] if options.graph else self.frame.select(pl.col(pl.String)).get_columns()
        read = (list_cells.as_lists(column) for column in texts if fold(column.name) not in kept)
        found = [lists for lists in read if lists is not None]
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
        columns = [self._keys(name, are_nodes=len(names) > 1) for name in names]
        if all(column.dtype == pl.Int64 for column in columns):
            return columns
        columns = [column.cast(pl.String) for column in columns]
        if self._untyped and pl.concat(columns).str.contains(r"^[0-9]+\.[0-9]+$").any():
            columns = [self.frame[name] for name in names]  # Beside 1.1, 1.0 is a name too.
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

    def _keys(self, name: str, are_nodes: bool) -> pl.Series:
        column = self.frame[name]
        if column.dtype.is_float():
            faulty = (column != column.round()) | ~(column.abs() < _EXACT_IN_A_FLOAT)
            self.refuse(faulty, name, "but it must hold text or integers")
        if column.dtype.is_float() or column.dtype == pl.Null:
            column = column.cast(pl.Int64)
        if column.dtype not in (pl.Int64, pl.String):
            kind = type_name(column)
            raise self.source.error(f"column {quote(name)} must hold text or integers, not {kind}s")
        if self.declared.get(name) == "text" or not self._untyped or column.dtype == pl.Int64:
            return column.cast(pl.String) if name in self.declared else column
        integers = cells.as_integers(column)
        # Among ids, 1.0 beside 1 may be a name of its own.
        if integers.count() < column.count() and (are_nodes or not integers.count()):
            integers = cells.as_integers(cells.without_point_zero(column))
        return self.unless_lossy(integers, column)

    def unless_lossy(self, typed: pl.Series, column: pl.Series) -> pl.Series:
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
        if column.dtype == pl.String and not self.text_is_chosen:
            return name in self.columns_like_numbers
        return column.dtype.is_numeric()

    @cached_property
    def columns_like_numbers(self) -> set[str]:
        return numbers.columns_of_numbers(self.frame.select(pl.col(pl.String)))

    @cached_property
    def decimal_marks(self) -> set[str]:
        """The decimal marks that some column of numbers uses beyond doubt."""
        columns = (numbers.without_units(self.frame[name]) for name in self.columns_like_numbers)
        return set().union(*map(numbers.decimal_marks, columns))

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

        declared = dict.fromkeys(entries.select(pl.col(pl.String)).columns, "text")
        options = Options(decimal=self.options.decimal, type=declared)
        return Table(self.source, options, entries, place_of)
