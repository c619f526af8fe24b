"""Gathers the items of a table that has one row for each feature of each item."""

import numpy as np
import polars as pl

from nearwise._inputs.long_table import group_by_key
from nearwise._inputs.scalars import at
from nearwise_cli.readers.options import REPEATS
from nearwise_cli.readers.results import FileItems, sparse_rows
from nearwise_cli.readers.table import Table
from nearwise_cli.readers.values import metadata_of, numbers_of
from nearwise_cli.readers.wording import listed, quote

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
    [ids], [features] = table.keys(id_column), table.keys(feature, optional=feature)
    rows = pl.DataFrame({"id": ids, "feature": features})
    if weight:
        rows = rows.with_columns(weight=numbers_of(table, weight, optional=features.is_null()))
        table.refuse(features.is_null() & rows["weight"].is_not_null(), feature, "but a weight")
    if features.has_nulls():
        table.source.note(f"rows with an id and no feature add none: {features.null_count():,}")
    if _may_repeat(rows):
        rows = _merged(table, rows)
    distinct, order, offsets = group_by_key(rows["id"], at(id_column))
    # A gather from one chunk is several times quicker than from the many that a CSV gives.
    rows = rows.drop("id").rechunk()[order]
    if features.has_nulls():
        offsets = np.append(0, rows["feature"].is_not_null().cum_sum().to_numpy())[offsets]
        rows = rows.drop_nulls("feature")
    weights = rows["weight"].to_numpy() if "weight" in rows else None
    item_ids = pl.Series("id", distinct.to_list(), ids.dtype)
    return FileItems(
        item_ids,
        sparse_rows(np.diff(offsets), rows["feature"], weights),
        _metadata(table, ids, item_ids, [id_column, feature, weight]),
        settings={} if weight else {"measure": "jaccard"},
    )


def _may_repeat(rows: pl.DataFrame) -> bool:
    """Sorting hashes is several times quicker than grouping the pairs themselves."""
    hashes = np.sort(rows.select(_PAIR).drop_nulls().hash_rows().to_numpy())
    return bool((hashes[1:] == hashes[:-1]).any())


def _merged(table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """Returns one row for each pair of an id and a feature."""
    if "weight" not in rows:
        return rows.group_by(_PAIR, maintain_order=True).len("weight")
    repeated = (~rows.select(_PAIR).to_struct().is_first_distinct()).arg_true()
    repeated = repeated.filter(rows["feature"].gather(repeated).is_not_null())
    if repeated.is_empty():
        return rows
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


def _metadata(
    table: Table, ids: pl.Series, item_ids: pl.Series, used: list[str | None]
) -> pl.DataFrame | None:
    """Keeps the other columns that say one thing about each item."""

    def varies(column: pl.Series) -> bool:
        pairs = pl.DataFrame({"id": ids.head(len(column)), "value": column})
        return pairs.n_unique() > pairs["id"].n_unique()

    others = table.frame.select(table.others(*used))
    varying = [each.name for each in others if varies(each.head(_SAMPLE_ROWS)) or varies(each)]
    if varying:
        table.source.note(f"these vary within an item, so are left out: {listed(varying)}")
    metadata = metadata_of(table, table.others(*used, *varying))
    if metadata is None:
        return None
    firsts = ids.is_first_distinct().arg_true()
    return metadata[item_ids.replace_strict(ids.gather(firsts), firsts)]
