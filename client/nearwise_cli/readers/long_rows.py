"""Gathers the items of a table that has one row for each feature of each item."""

import polars as pl

from nearwise_cli.readers.options import REPEATS
from nearwise_cli.readers.results import FileItems, repeats_in, rows_of_lists
from nearwise_cli.readers.source import quote
from nearwise_cli.readers.table import Table, listed

_PAIR = "id", "feature"
_SAMPLE_ROWS = 50_000


def items_of_long_rows(table: Table, feature: str) -> FileItems:
    options = table.options
    id_column = table.find(options.id) if options.id else table.lookup("id")
    if id_column is None or id_column == feature:
        raise table.source.error("pass --id with the column that says whose feature each row is")
    weight = table.find(options.weight) if options.weight else table.lookup("weight")
    table.source.understood |= {
        "id": id_column,
        "feature": feature,
        "weight": weight or "none, so each row counts 1",
    }
    [ids], [features] = table.keys(id_column), table.keys(feature)
    rows = pl.DataFrame({"id": ids, "feature": features})
    if weight:
        rows = rows.with_columns(weight=table.numbers(weight))
    items = _grouped(rows)
    if repeats_in(items["feature"]).sum():
        items = _grouped(_merged(table, rows))
    return FileItems(
        items["id"],
        rows_of_lists(items["feature"], items.get_column("weight", default=None)),
        _metadata(table, ids, [id_column, feature, weight]),
        settings={} if weight else {"measure": "jaccard"},
    )


def _grouped(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("id", maintain_order=True).agg(pl.all())


def _merged(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns one row for each pair of an id and a feature."""
    if "weight" not in rows:
        return rows.group_by(_PAIR, maintain_order=True).len("weight")
    repeated = (~rows.select(_PAIR).to_struct().is_first_distinct()).arg_true()
    if how := table.options.repeats:
        table.source.note(f"rows that repeat an id and feature, merged by {how}: {len(repeated):,}")
        return rows.group_by(_PAIR, maintain_order=True).agg(getattr(pl.col("weight"), how)())
    item, feature, _ = rows.row(repeated[0])
    first = ((rows["id"] == item) & (rows["feature"] == feature)).arg_true()[0]
    raise table.error(
        repeated[0],
        f"id {quote(item)} has feature {quote(feature)} on {table.where(first)} too; "
        f"pass --repeats with one of: {listed(REPEATS)}",
    )


def _metadata(table: Table, ids: pl.Series, used: list[str | None]) -> pl.DataFrame | None:
    """Keeps the other columns that say one thing about each item."""

    def varies(column: pl.Series) -> bool:
        pairs = pl.DataFrame({"id": ids.head(len(column)), "value": column})
        return pairs.n_unique() > pairs["id"].n_unique()

    others = table.frame.select(table.others(*used))
    varying = [each.name for each in others if varies(each.head(_SAMPLE_ROWS)) or varies(each)]
    if varying:
        table.source.note(f"these vary within an item, so are left out: {listed(varying)}")
    metadata = table.metadata(table.others(*used, *varying))
    return None if metadata is None else metadata.filter(ids.is_first_distinct())
