"""Metadata and filters through the server, against dictionaries and plain Python."""

import itertools
import math
import operator
import random
from datetime import UTC, date, datetime, timedelta, timezone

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
    for _ in range(15):
        where, test = some_filter(rng, list(FIELDS))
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
        ({"lang": {"in": ["en", None]}}, "missing value"),
        ({"nobody": {"in": ["en", None]}}, "missing value"),
        ({"seen": {"lt": True}}, "no order"),
        ({"nobody": {"lt": True}}, "no order"),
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
    hits = things.search({"x"}, where={"lang": "en"})
    assert (hits.ids, hits.details.absent_fields) == ([], ("lang",))
    assert things.search({"x"}, where={"lang": {"ne": "en"}}).ids == [1]
    things.upsert([3], [{"x"}], metadata=[{"lang": 7}])
    assert things.search({"x"}, where={"lang": {"gt": 1}}).ids == [3]
    assert [item.metadata.get("lang") for item in things.get([1, 3])] == [None, 7]


@pytest.mark.parametrize(
    ("where", "ids", "absent", "mismatched"),
    [
        ({"yaer": 1}, [], ("yaer",), ()),
        ({"not": {"yaer": {"gt": 1}}, "lang": "en"}, [2], ("yaer",), ()),
        ({"year": str(2**53 + 1)}, [1], (), ()),
        ({"year": {"gt": "MM"}}, [], (), ("year",)),
        ({"year": True}, [], (), ("year",)),
        ({"lang": {"in": [1]}}, [], (), ("lang",)),
        ({"seen": {"ne": 1}}, [1, 2], (), ("seen",)),
        ({"tags": {"gte": "a"}}, [1], (), ()),
    ],
)
def test_a_filter_works_whatever_is_stored(things, where, ids, absent, mismatched):
    for hits in things.search({"x"}, where=where), things.search_many([{"x"}], where=where)[0]:
        assert hits.ids == ids
        assert (hits.details.absent_fields, hits.details.mismatched_fields) == (absent, mismatched)
    assert things.join(0.5, where=where).details.absent_fields == absent
    assert things.recommend([1], where=where).details.absent_fields == absent
    things.delete([1, 2])
    assert things.search({"x"}, where=where).ids == []


def test_numbers_in_strings_compare_with_numbers_as_numbers(client, name):
    prices = ["9.5", "120", "ask", "nan", str(2**53 + 1)]
    shop = client.create_collection(name, ids=range(5), items=["x"] * 5, metadata={"p": prices})
    assert shop.search("x", where={"p": {"lt": 50}}).ids == [0]
    assert shop.search("x", where={"p": {"gt": 2**53}}).ids == [4]


def test_dates_timestamps_and_iso_strings_compare_as_times(client, name):
    start, west = datetime(2024, 2, 28, tzinfo=UTC), timezone(timedelta(hours=-5))
    moments = [start + timedelta(hours=hours) for hours in (0, 23.5, 24, 26, 47.9999, 48)]
    spellings = [
        lambda moment: moment,
        lambda moment: moment.astimezone(west).isoformat(),
        lambda moment: str(moment.replace(tzinfo=None)),
        lambda moment: moment.isoformat().replace("+00:00", "Z"),
        lambda moment: moment.date(),
        lambda moment: str(moment.date()),
    ]
    is_day = [False] * 4 + [True] * 2
    fields = {str(n): [*map(spell, moments), None] for n, spell in enumerate(spellings)}
    log = client.create_collection(name, ids=range(7), items=["x"] * 7, metadata=fields)
    for held, given in itertools.product(range(6), repeat=2):
        stored = [m.replace(hour=0, minute=0, second=0, microsecond=0) for m in moments]
        stored, bound = stored if is_day[held] else moments, moments[2 + (held + given) % 2]
        key = datetime.date if is_day[given] else lambda moment: moment
        for test, compare in (ORDERS | {"eq": operator.eq}).items():
            hits = log.search("x", where={str(held): {test: spellings[given](bound)}})
            expected = [n for n, moment in enumerate(stored) if compare(key(moment), key(bound))]
            assert hits.ids == expected, (held, given, test)
    assert log.search("x", where={"0": {"in": ["2024-03-01", "2024-02-28"]}}).ids == [0, 1, 5]


def test_dates_and_timestamps_mix_in_a_field(client, name):
    noon = datetime(2024, 1, 2, 12, tzinfo=UTC)
    log = client.create_collection(name, ids=[1], items=["x"], metadata=[{"t": date(2024, 1, 1)}])
    log.upsert([2, 3], ["x", "x"], [{"t": noon}, {"t": noon.date()}])
    assert log.search("x", where={"t": {"lt": noon}}).ids == [1, 3]
    assert log.get([1]).metadata == [{"t": datetime(2024, 1, 1, tzinfo=UTC)}]


def test_nested_metadata_has_dotted_names(client, name):
    metadata = [{"shop": {"city": "Oslo", "at": {"floor": 2}}}, {"shop": None}, {"shop": {}}]
    shop = client.create_collection(name, ids=[1, 2, 3], items=["x"] * 3, metadata=metadata)
    assert shop.get([1, 2]).metadata == [{"shop.city": "Oslo", "shop.at.floor": 2}, {}]
    assert shop.search("x", where={"shop.city": "Oslo"}).ids == [1]
    assert shop.search("x", where={"shop": {"exists": False}}).ids == [2, 3]


def test_a_range_of_iso_times_does_not_sort_other_text_by_its_letters(client, name):
    days = {"day": ["25.12.2019", "unknown", "2024-03", "2024-03-14", "2019"]}
    log = client.create_collection(name, ids=range(5), items=["x"] * 5, metadata=days)
    assert log.search("x", where={"day": {"gte": "2023-06-01"}}).ids == [2, 3]
