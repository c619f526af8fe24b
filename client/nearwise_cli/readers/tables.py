"""Reads Parquet, Arrow, spreadsheets, lines of text and folders of documents as tables."""

import io
from dataclasses import replace
from typing import Any

import polars as pl

from nearwise_cli.readers.delimited import read_delimited
from nearwise_cli.readers.layout import fold
from nearwise_cli.readers.options import Options
from nearwise_cli.readers.source import Source
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.wording import listed, quote

POLARS_FAILURES = pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError
_LINE_END_STAND_IN = "\x1e"
_HEAD_ROWS = 50
_UUID_BYTES = 16


def read_parquet(source: Source, options: Options) -> Table:
    source.understood["format"] = "Parquet"
    with source.parsing("Parquet", *POLARS_FAILURES):
        return _typed_table(source, options, pl.read_parquet(io.BytesIO(source.data)))


def read_arrow(source: Source, options: Options) -> Table:
    source.understood["format"] = "Arrow"
    read = pl.read_ipc if source.data.startswith(b"ARROW1") else pl.read_ipc_stream
    with source.parsing("Arrow", *POLARS_FAILURES):
        return _typed_table(source, options, read(io.BytesIO(source.data)))


def _typed_table(source: Source, options: Options, frame: pl.DataFrame) -> Table:
    while nested := [column.name for column in frame if column.dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    frame = pl.DataFrame([_widened(source, column) for column in frame])
    return Table(source, options, frame, lambda row: f"row {row + 1}", text_is_chosen=True)


def _widened(source: Source, column: pl.Series) -> pl.Series:
    """Returns a column in the one type that stands for its family, or else as exact text."""
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if column.dtype == pl.Binary and (column.bin.size() == _UUID_BYTES).all():
        groups = "(.{8})(.{4})(.{4})(.{4})", "${1}-${2}-${3}-${4}-"
        return column.bin.encode("hex").str.replace(*groups)
    if isinstance(column.dtype, pl.List | pl.Array):
        lists = column.cast(pl.List(column.dtype.inner))
        return lists.cast(pl.List(_family(source, lists.explode())))
    # The client reads a narrow float as the decimal that it stands for.
    return column if column.dtype == pl.Float32 else column.cast(_family(source, column))


def _family(source: Source, column: pl.Series) -> Any:
    dtype = column.dtype
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return pl.String
    if dtype.is_float() or not dtype.is_numeric():
        return pl.Float64 if dtype.is_float() else dtype
    for family in (pl.Float64, pl.Int64) if getattr(dtype, "scale", 0) else (pl.Int64,):
        numbers = column.cast(family, strict=False)
        back = numbers.cast(pl.String) if family == pl.Float64 else numbers
        if back.cast(dtype, strict=False).equals(column):
            return family
    source.note(
        f"column {quote(column.name)} has more digits than 64 bits hold, so is kept as text"
    )
    return pl.String


def read_excel(source: Source, options: Options) -> Table:
    """Reads a sheet as the CSV that it would be saved as, since people lay out both alike."""
    from fastexcel import FastExcelError

    def sheets(dtype: str) -> dict[str, pl.DataFrame]:
        with source.parsing("as a spreadsheet", FastExcelError, *POLARS_FAILURES):
            return pl.read_excel(
                source.data,
                sheet_id=0,
                has_header=False,
                drop_empty_rows=False,
                drop_empty_cols=False,
                raise_if_empty=False,
                read_options={"skip_rows": 0, "dtypes": dtype},
            )

    texts = {name: sheet for name, sheet in sheets("string").items() if not sheet.is_empty()}
    name = _chosen_sheet(source, options, texts)
    cells = pl.DataFrame(map(_written_cells, texts[name], sheets("float")[name]))
    source.data = cells.write_csv(include_header=False).encode()
    source.stand_ins[_LINE_END_STAND_IN] = "\n"
    table = read_delimited(source, replace(options, separator=","))
    source.understood["format"] = f"sheet {quote(name)} of a spreadsheet"
    return table


def _chosen_sheet(source: Source, options: Options, sheets: dict[str, pl.DataFrame]) -> str:
    def has_named_columns(sheet: pl.DataFrame) -> bool:
        cells = {fold(cell) for column in sheet.head(_HEAD_ROWS) for cell in column.drop_nulls()}
        return cells.issuperset(map(fold, options.named_columns()))

    if not sheets:
        raise source.error("the file has no data rows")
    if options.part:
        names = [name for name in sheets if fold(name) == fold(options.part)]
    else:
        names = [name for name in sheets if len(sheets) == 1 or has_named_columns(sheets[name])]
    if len(names) != 1:
        raise source.error(f"pass --sheet with one of its sheets: {listed(sheets)}")
    return names[0]


def _written_cells(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """The reader rounds a number's text to nine decimals, and gives every date a time of day."""
    texts = texts.cast(pl.String)
    is_rounded = (texts.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    cells = numbers.cast(pl.String).zip_with(is_rounded, texts).alias(texts.name)
    cells = cells.str.replace(r"^([0-9-]{10}) 00:00:00$|^1899-12-31 ([0-9:.]+)$", "${1}${2}")
    # One line a row keeps the sheet's row numbers in refusals.
    return cells.str.replace_all(r"\r?\n|\r", _LINE_END_STAND_IN)


def read_lines(source: Source, options: Options) -> Table:
    source.understood["format"] = "one text a line"
    lines = source.numbered_lines()
    return Table(source, options, lines.select("text"), lines["number"].item)


def read_documents(source: Source, options: Options) -> Table:
    source.understood["format"] = "one text a file"
    documents = source.documents or {source.path.name: source.data}
    texts = []
    for name, data in documents.items():
        document = Source(source.path / name, data)
        document.decode(options.encoding if source.documents else None)
        texts.append(document.data.decode())
    with source.parsing("as a folder, for a file's name", UnicodeError):
        frame = pl.DataFrame({"id": list(documents), "text": texts})
    folders = frame["id"].str.extract(r"^(.*)/")
    if folders.n_unique() > 1:
        frame = frame.with_columns(folder=folders)
    return Table(source, options, frame, frame["id"].item, text_is_chosen=True)
