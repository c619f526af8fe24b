"""Metadata and filters through the server, against dictionaries and plain Python."""

import math
import operator
import random
from datetime import UTC, date, datetime

import pytest

import nearwise as nw

ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
WORDS = ["", "a", "ab", "B", "é", "\uffff", "😀"]
WIDE = [-(2**63), -1, 0, 2, 2**53, 2**53 + 1, 2**63 - 1]
MIXED = [-math.inf, -0.0, 1, 1.5, 2, 2**53, 2.0**53 + 2, 2.0**63]
DAYS = [date(1, 1, 1), date(1969, 12, 31), date(2024, 2, 29)]
TIMES = [datetime(1900, 1, 1, tzinfo=UTC), datetime(2024, 1, 1, 0, 0, 0, 1, tzinfo=UTC)]
# For each field, the values that items hold, and the groups of values that filters use.
FIELDS = {
    "word": (WORDS, [WORDS]),
    "wide": (WIDE, [WIDE, MIXED]),
    "mixed": (MIXED, [WIDE, MIXED]),
    "day": (DAYS, [DAYS]),
    "time": (TIMES, [TIMES]),
    "flag": ([True, False], [[True, False]]),
    "tags": ([[], ["a"], ["é", "a", ""]], [WORDS]),
    "codes": ([[], [2], [0, 2**53 + 1]], [WIDE, MIXED]),
}
UNORDERED = ("flag", "tags", "codes")


def some_metadata(rng):
    names = rng.sample(list(FIELDS), rng.choice([0, 1, 5, 8]))
    return {name: rng.choice(FIELDS[name][0]) for name in names}


def some_filter(rng, fields, depth=0):
    """Returns a `where`, and the same test as a function of an item's metadata."""
    if depth < 2 and rng.random() < 0.35:
        if (joiner := rng.choice(["and", "or", "not"])) == "not":
            where, test = some_filter(rng, fields, depth + 1)
            return {"not": where}, lambda item: not test(item)
        parts = [some_filter(rng, fields, depth + 1) for _ in range(rng.randrange(4))]
        join = all if joiner == "and" else any
        return {joiner: [w for w, _ in parts]}, lambda item: join(test(item) for _, test in parts)
    field = rng.choice(fields)
    values = rng.choice(FIELDS[field][1])
    name = rng.choice(["eq", "ne", "in", "exists", *(() if field in UNORDERED else ORDERS)])
    operand = rng.choice([True, False] if name == "exists" else values)
    if name == "in":
        operand = rng.sample(values, rng.randrange(3))
    return {field: {name: operand}}, lambda item: holds(item.get(field), name, operand)


def holds(value, name, operand):
    if name == "exists":
        return (value is not None) == operand
    if name in ORDERS:
        return value is not None and ORDERS[name](value, operand)
    members = value if isinstance(value, list) else [value]
    found = any(member in (operand if name == "in" else [operand]) for member in members)
    return found != (name == "ne")


def write_something(rng, collection, model):
    ids = rng.sample(range(60), rng.choice([1, 3, 20]))
    stored = [id for id in ids if id in model]
    match rng.choice(["upsert", "upsert", "bare upsert", "set_metadata", "delete"]):
        case "upsert":
            given = {id: some_metadata(rng) for id in ids}
            collection.upsert(ids, [{"x"}] * len(ids), metadata=list(given.values()))
            model |= given
        case "bare upsert":
            collection.upsert(ids, [{"x"}] * len(ids))
            model |= {id: model.get(id, {}) for id in ids}
        case "set_metadata":
            given = {id: some_metadata(rng) for id in stored}
            collection.set_metadata(stored, list(given.values()))
            model |= given
        case "delete":
            collection.delete(ids)
            for id in stored:
                del model[id]


def check(rng, collection, model):
    assert {id: metadata for id, _, metadata in collection.scan()} == model
    fields = sorted({name for metadata in model.values() for name in metadata})
    for _ in range(15 if fields else 0):
        where, test = some_filter(rng, fields)
        k = rng.choice([3, 100])
        hits = collection.search({"x"}, k=k, where=where, with_metadata=True)
        assert hits.ids == sorted(id for id in model if test(model[id]))[:k], where
        assert list(hits.metadata) == [model[id] for id in hits.ids]


def test_filters_agree_with_python_across_writes_and_restarts(tmp_path):
    rng, model = random.Random(0), {}
    for _ in range(2):
        with nw.local(tmp_path, timeout=120) as client:
            collection = client.create_collection("things", measure="jaccard", exist_ok=True)
            for _ in range(25):
                check(rng, collection, model)
                write_something(rng, collection, model)


@pytest.fixture
def things(client, name):
    collection = client.create_collection(name, measure="jaccard")
    metadata = [{"year": 2**53 + 1, "tags": ["a"], "seen": True}, {"lang": "en"}]
    collection.upsert([1, 2], [{"x"}, {"x"}], metadata=metadata)
    return collection


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"yaer": 1}, "'yaer' is one that no item has; the metadata fields are 'lang', 'seen'"),
        ({"year": "2000"}, "'year' is an integer, but is compared with text"),
        ({"year": True}, "compared with true or false"),
        ({"lang": {"in": [1]}}, "compared with an integer"),
        ({"lang": {"in": ["en", None]}}, "missing value"),
        ({"tags": {"gt": "a"}}, "no order"),
        ({"seen": {"lt": True}}, "no order"),
    ],
)
def test_bad_filters_are_refused(things, where, message):
    with pytest.raises(nw.InvalidInput, match=message):
        things.search({"x"}, where=where)


def test_filter_limits(things):
    where = {"lang": "en"}
    for _ in range(32):
        where = {"not": where}
    with pytest.raises(nw.LimitExceeded, match="depth"):
        things.search({"x"}, where=where)
    with pytest.raises(nw.LimitExceeded, match="parts"):
        things.search({"x"}, where={"or": [{"lang": "en"}] * 2000})


@pytest.mark.parametrize("conflict", [{"lang": 7}, {"year": 0.5}, {"tags": [1]}])
def test_a_type_conflict_changes_nothing(things, conflict):
    with pytest.raises(nw.InvalidInput, match=f"field '{next(iter(conflict))}' of id 4"):
        things.upsert([3, 4], [{"x"}, {"x"}], metadata=[{}, conflict])
    assert len(things) == 2


def test_a_field_goes_with_the_last_item_that_has_it(things):
    things.delete([2])
    with pytest.raises(nw.InvalidInput, match="no item has"):
        things.search({"x"}, where={"lang": "en"})
    things.upsert([3], [{"x"}], metadata=[{"lang": 7}])
    assert things.search({"x"}, where={"lang": {"gt": 1}}).ids == [3]
    assert [item.metadata.get("lang") for item in things.get([1, 3])] == [None, 7]
