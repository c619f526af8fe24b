"""Tables in both wire forms, and how metadata types combine."""

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearwise.v1 import values_pb2 as pb
from nearwise_server.api.codecs.tables import decode_table, encode_records, encode_table
from nearwise_server.core.errors import InvalidInput, LimitExceeded
from nearwise_server.items import metadata

INTEGERS = st.integers(-(2**63), 2**63 - 1)
FIELDS = {
    "text": st.text(max_size=200).map(lambda v: {"text": v}),
    "integer": INTEGERS.map(lambda v: {"integer": v}),
    "number": st.floats(allow_nan=False).map(lambda v: {"number": v}),
    "flag": st.booleans().map(lambda v: {"flag": v}),
    "texts": st.lists(st.text(max_size=3)).map(lambda v: {"list": {"strings": v}}),
    "integers": st.lists(INTEGERS).map(lambda v: {"list": {"integers": v}}),
    "time": st.integers(-(10**16), 10**17).map(lambda v: {"timestamp": v}),
    "day": st.integers(-719_162, 2_932_896).map(lambda v: {"date": v}),
}
RECORDS = st.fixed_dictionaries({}, optional=FIELDS).map(lambda fields: pb.Record(fields=fields))


def plain(*values):
    return pb.Table(records=[{"fields": {"f": value}} for value in values])


def columnar(*columns, **table):
    return pb.Table(columns=[{"name": "f"} | column for column in columns], **table)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.lists(RECORDS, max_size=3), min_size=1, max_size=3))
def test_records_survive_storage_stacking_and_both_forms(parts):
    frames = [decode_table(pb.Table(records=part), "metadata") for part in parts]
    frame = metadata.stack([metadata.from_bytes(metadata.to_bytes(one)) for one in frames])
    table, records = pb.Table(), [pb.Record() for _ in range(frame.height)]
    encode_table(table, frame)
    encode_records(records, decode_table(table, "metadata"))
    assert records == [record for part in parts for record in part]
    sizes = metadata.row_sizes(frame)
    assert all(record.ByteSize() <= size for record, size in zip(records, sizes, strict=True))
    assert sum(column.ByteSize() for column in table.columns) <= sizes.sum()


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            plain({"integer": 1}, {"number": 0.5}, {"number": float("nan")}, {}),
            [1, 0.5, None, None],
        ),
        (columnar({"numbers": [float("nan"), 2, 3], "missing": [2]}), [None, 2, None]),
        (columnar({"integers": [1, 2], "offsets": [0, 0, 1, 2], "missing": [1]}), [[], None, [2]]),
        (columnar({"offsets": [0, 0, 0], "missing": [0]}), [None, []]),
        (columnar({}, row_count=2), [None, None]),
        (columnar({"type": "VALUE_TYPE_DATE", "integers": [2**62], "missing": [0]}), [None]),
    ],
)
def test_decoded_values(table, expected):
    assert decode_table(table, "metadata")["f"].to_list() == expected


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (plain({"text": "a"}, {}, {"flag": True}), "field 'f', row 2, is true or false"),
        (plain({"number": 0.5}, {"integer": 2**53 + 1}), "row 1, is 9007199254740993"),
        (plain({"list": {"strings": ["a"], "integers": [1]}}), "row 0, holds both"),
        (plain({"list": {}}, {"text": "a"}), "row 1, is text"),
        (plain({}, {"date": 10**7}), "row 1, is outside the years"),
        (columnar({"strings": ["a"], "flags": [True]}), "fills strings and flags"),
        (columnar({"type": "VALUE_TYPE_NUMBER", "integers": [1]}), "does not fit"),
        (columnar({"type": "VALUE_TYPE_TEXT_LIST", "strings": ["a"]}), "does not fit"),
        (columnar({"type": 99}), "unknown type"),
        (columnar({"integers": [1], "offsets": [0, 2, 1]}), "offsets must rise"),
        (columnar({"integers": [1], "missing": [-1]}), "row -1 as missing"),
        (columnar({"missing": [2]}, row_count=2), "row 2 as missing"),
        (columnar({"integers": [1]}, {"name": "g", "integers": [1, 2]}), "1 rows, not 2"),
        (columnar({"integers": [1]}, row_count=3), "1 rows, not 3"),
        (columnar({"integers": [1]}, {"integers": [1]}), "two fields named 'f'"),
        (columnar({"name": "*", "integers": [1]}), "cannot be named"),
        (columnar(row_count=-1), "row_count"),
        (pb.Table(records=[{}], columns=[{"name": "f"}]), "both records and columns"),
    ],
)
def test_inconsistent_tables_are_refused(table, message):
    with pytest.raises(InvalidInput, match=message):
        decode_table(table, "metadata")


def schema_after(*writes):
    schema = {}
    for values in writes:
        schema = metadata.merged_schema(schema, pl.DataFrame({"f": values}), "item {}".format)
    return schema


def test_types_widen_without_loss():
    assert schema_after([1], [0.5], [2**60]) == {"f": pl.Float64}
    assert schema_after(pl.Series([None], dtype=pl.String), [True]) == {"f": pl.Boolean}
    assert schema_after(pl.Series([[]], dtype=pl.List(pl.String)), [[1]]) == schema_after([[1]])


@pytest.mark.parametrize(
    ("held", "added"),
    [
        ([0.5], [1, 2**53 + 1]),
        ([2**63 - 1], [None, 0.5]),
        (["a"], [None, 1]),
        ([True], [None, 1]),
        ([["a"]], [[], [1]]),
        ([[]], [None, "a"]),
    ],
)
def test_a_conflict_names_the_item_and_field(held, added):
    with pytest.raises(InvalidInput, match="field 'f' of item 1 "):
        schema_after(held, added)


def test_limits():
    with pytest.raises(LimitExceeded, match="metadata of item 1"):
        schema_after([["a"], ["a" * 1000] * 1000])
    with pytest.raises(LimitExceeded, match="metadata fields"):
        metadata.merged_schema({}, pl.DataFrame({str(n): [1] for n in range(257)}), str)
    with pytest.raises(LimitExceeded, match="records times fields"):
        decode_table(pb.Table(records=[{"fields": {str(n): {}}} for n in range(2001)]), "metadata")
    with pytest.raises(LimitExceeded, match="rows times fields"):
        decode_table(columnar({}, row_count=10**12), "metadata")
