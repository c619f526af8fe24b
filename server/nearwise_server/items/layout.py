"""The three ways to hold items (sparse rows, dense rows and records), behind one function."""

from typing import NamedTuple

from nearwise_server.core.keys import NO_KEYS, KeyIndex
from nearwise_server.items.attributes import Attributes
from nearwise_server.items.batch import Batch
from nearwise_server.items.coding import FeatureSpace, dense_rows, sparse_rows
from nearwise_server.items.records import record_rows
from nearwise_server.items.rows import Describe, Rows


class ItemLayout(NamedTuple):
    dense: bool
    width: int  # Of vectors, or 0 until one has fixed it.
    attributes: Attributes | None  # The columns of records, which are dense.


class Coded(NamedTuple):
    rows: list[Rows]  # One a batch.
    space: FeatureSpace
    layout: ItemLayout  # With whatever the batches have fixed.


def code_batches(
    batches: list[tuple[Batch, Describe]],
    layout: ItemLayout,
    vocabulary: KeyIndex,
    *,
    keep_zeros: bool,
) -> Coded:
    """Turns batches into rows of one layout. The vocabulary is not changed."""
    if layout.attributes is not None:
        rows, attributes, space = record_rows(batches, layout.attributes, vocabulary)
        return Coded(rows, space, ItemLayout(True, len(attributes), attributes))
    if not layout.dense:
        return Coded(*sparse_rows(batches, vocabulary, keep_zeros=keep_zeros), layout)
    rows = [dense_rows(batch, layout.width, describe) for batch, describe in batches]
    width = layout.width or next((batch.width or 0 for batch, _ in batches if len(batch)), 0)
    return Coded(rows, FeatureSpace(vocabulary, NO_KEYS), ItemLayout(True, width, None))
