"""One table keeps its values in every container that users hold it in."""

import random
import re
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import nearwise as nw

CONTAINERS = {
    "dicts": lambda table: table.to_pylist(),
    "columns": lambda table: table.to_pydict(),
    "arrow": lambda table: pa.concat_tables([table.slice(0, 3), table.slice(3)]),
    "arrow batch": lambda table: table.to_batches()[0],
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(integer_object_nulls=True),
    "pandas on arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
}
NOON = datetime(2024, 2, 29, 12, 0, 0, 1, tzinfo=UTC)
# For each Arrow type, values to send and the same values as they come back.
TYPES = [
    (pa.int8(), [-128, 127], None),
    (pa.uint64(), [0, 2**63 - 1], None),
    (pa.int64(), [2**53 + 1, -(2**63)], None),
    (pa.float64(), [0.1, -1e300], None),
    (pa.bool_(), [True, False], None),
    (pa.large_string(), ["", "é"], None),
    (pa.dictionary(pa.int8(), pa.string()), ["a", "b"], None),
    (pa.date32(), [date(1969, 12, 31), date(2024, 2, 29)], None),
    (pa.timestamp("ns", "Asia/Tokyo"), [NOON], None),
    (pa.timestamp("ms"), [datetime(1960, 1, 1)], [datetime(1960, 1, 1, tzinfo=UTC)]),
    (pa.duration("ns"), [timedelta(minutes=1.5)], [90.0]),
    (pa.time64("us"), [time(9, 30)], ["09:30:00"]),
    (pa.decimal128(9, 2), [Decimal("19.99"), Decimal("3.00")], [19.99, 3.0]),
    (pa.decimal128(20, 0), [Decimal(2**53 + 1)], [2**53 + 1]),
    (pa.list_(pa.string()), [["a", "b"], []], None),
    (pa.list_(pa.int32()), [[7], [8, 9]], None),
]


@pytest.mark.parametrize("container", CONTAINERS)
def test_metadata_keeps_its_values(client, name, container):
    rng, columns, expected = random.Random(container), {}, [{} for _ in range(12)]
    for kind, sent, returned in TYPES:
        picks = [0, None, *(rng.choice([None, *range(len(sent))]) for _ in range(10))]
        columns[str(kind)] = pa.array(
            [pick if pick is None else sent[pick] for pick in picks], kind
        )
        for record, pick in zip(expected, picks, strict=True):
            record |= {} if pick is None else {str(kind): (returned or sent)[pick]}
    columns["shop"] = pa.array([{"city": "Oslo"}, None] * 6)
    for record in expected[::2]:
        record["shop.city"] = "Oslo"
    metadata = CONTAINERS[container](pa.table(columns))
    docs = client.create_collection(name, ids=range(12), items=["x"] * 12, metadata=metadata)
    assert docs.get(range(12)).metadata == expected


@pytest.mark.parametrize("container", CONTAINERS)
def test_ids_items_samples_and_records_are_read_alike(client, name, container):
    def held(**columns):
        table = CONTAINERS[container](pa.table(columns))
        return pa.Table.from_pylist(table).to_pydict() if isinstance(table, list) else table

    ids, labels = [2**53 + 1, 2, 3, 4], pa.array([2**53 + 1, None, 2**53, 2**53])
    table = held(id=ids, text=["a b", None, "b", ""], tokens=[["a"], None, [], ["b"]], n=labels)
    for column, items in (
        ("text", [{"a": 1, "b": 1}, {}, {"b": 1}, {}]),
        ("tokens", [{"a": 1}, {}, {}, {"b": 1}]),
    ):
        docs = client.create_collection(name, ids=table["id"], items=table[column], replace=True)
        assert docs.get(ids).items == items
    assert client.entropy(nw.Sample(table["n"])) == 1.5
    rows = held(age=[10, 20, None, 50], town=["a", "a", "b", None])
    people = client.create_collection(name, kind="records", ids=ids, items=rows, replace=True)
    assert people.compare(ids[0], 2) == 0.125


@pytest.mark.parametrize(
    "column",
    [
        np.float32([4.1, 4.0, np.nan]),
        np.float16([4.1, 4.0, np.nan]),
        [np.float32(4.1), np.float32(4), None],
        pl.Series([4.1, 4.0, None], dtype=pl.Float32),
        pd.Series([4.1, 4.0, None], dtype="Float32"),
        pd.Series([4.1, 4.0, None], dtype="float32").astype("category"),
        pa.array([4.1, 4.0, None], pa.float32()),
    ],
)
def test_narrow_floats_compare_as_written(client, name, column):
    docs = client.create_collection(name, ids=[1, 2, 3], items=["x"] * 3, metadata={"r": column})
    for test in {"gte": 4.1}, 4.1, np.float32(4.1), {"in": np.float32([4.1])}:
        assert docs.search("x", where={"r": test}).ids == [1]


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (pd.Series([2**53 + 1, None], dtype="Int64").astype("category"), 2**53 + 1),
        (pd.Series([pd.Period("2024-03"), None]), "2024-03"),
        (np.array(["2024-03", "NaT"], "datetime64[M]"), date(2024, 3, 1)),
        (np.array([1_500_000_000, "NaT"], "timedelta64[ns]"), 1.5),
        ([np.timedelta64(2, "m"), pd.NaT], 120),
        (pl.Series([7, None], dtype=pl.Int128), 7),
        (pl.Series([{"a": 1}, None]).struct.field("a"), 1),
    ],
)
def test_other_column_types(client, name, column, value):
    docs = client.create_collection(name, ids=[1, 2], items=["x"] * 2, metadata={"f": column})
    assert docs.get([1, 2]).metadata == [{"f": value}, {}]


@pytest.mark.parametrize("container", [list, pd.Series, np.array, pa.array])
def test_a_uuid_is_its_string(client, name, container):
    keys = [uuid.UUID(int=1), uuid.UUID(int=2)]
    column = container(keys)
    docs = client.create_collection(name, ids=column, items=[{*keys}] * 2, metadata={"by": column})
    assert docs.search(id=keys[0], where={"by": keys[1]}).ids == [str(keys[1])]
    assert docs.get(keys[0]).items == [{str(key): 1 for key in keys}]
    assert docs.upsert_rows({"id": column, "feature": column}) == docs.delete(column) == 2


def test_arrow_vectors_and_structured_arrays(client, name):
    vectors = pa.array([[3, 4], [0, 0]], pa.list_(pa.float32(), 2))
    metadata = np.array([(1, "a"), (2, "b")], [("n", int), ("s", "U1")])
    points = client.create_collection(
        name, kind="dense", ids=[1, 2], items=pa.table({"v": vectors}), metadata=metadata
    )
    assert points.compare(1, 2, "euclidean") == 5
    assert points.get([2]).metadata == [{"n": 2, "s": "b"}]


@pytest.mark.parametrize(
    ("ids", "column", "message"),
    [
        ([1, 2], [Decimal("0.12345678901234567890"), None], "more digits than a 64-bit number"),
        ([1, 2], [2**53 + 1, 0.5], "would be rounded"),
        ([1, 2], np.uint64([2**63, 0]), "does not fit a signed 64-bit integer"),
        (np.array([1, 2], "datetime64[ns]"), [1, 2], "not a string or an integer"),
    ],
)
def test_a_value_that_would_change_is_refused(client, name, ids, column, message):
    with pytest.raises(nw.InvalidInput, match=re.escape(message)):
        client.create_collection(name, ids=ids, items=["x"] * 2, metadata={"f": column})
