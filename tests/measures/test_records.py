"""Gower's distance and records collections, against a plain reference and R's daisy."""

import math
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import nearwise as nw
from nearwise.v1 import search_service_pb2

SIZES = ["S", "M", "L", "XL"]
SCHEMA = {
    "region": nw.Nominal(weight=2),
    "code": nw.Nominal(),
    "member": nw.Binary(),
    "ill": nw.Binary(asymmetric=True, weight=0.5),
    "size": nw.Ordinal(SIZES),
    "grade": nw.Ordinal({1: 0, 2: 10, 3: 40}),
    "rank": nw.Ordinal(),
    "spend": nw.Numeric(weight=3),
    "far": nw.Numeric(),
    "age": nw.Numeric(range=20),
}


def random_records(random, count, missing=0.15):
    columns = {
        "region": random.choice(["N", "S", "é", ""], count),
        "code": random.choice([0.5, 0.75, 1e12, 1e12 + 1], count),
        "member": random.random(count) < 0.5,
        "ill": random.random(count) < 0.2,
        "size": random.choice(SIZES, count),
        "grade": random.integers(1, 4, count),
        "rank": random.integers(0, 12, count) ** 2,
        "spend": random.lognormal(size=count),
        "far": 1e12 + random.integers(0, 9, count),
        "age": random.integers(18, 70, count),
    }
    return [
        {
            name: None if random.random() < missing else own[row].item()
            for name, own in columns.items()
        }
        for row in range(count)
    ]


def reference(x, y, live, schema=SCHEMA):
    """Returns each comparable column's share of the distance."""
    parts = {}
    for name, kind in schema.items():
        a, b, seen = x.get(name), y.get(name), {record[name] for record in live} - {None}
        if a is None or b is None or (getattr(kind, "asymmetric", False) and not (a or b)):
            continue
        apart = float(a != b)
        if isinstance(kind, nw.Ordinal):
            levels = kind.levels or sorted(seen)
            at = levels if isinstance(levels, dict) else {v: i for i, v in enumerate(levels)}
            apart = abs(at[a] - at[b]) / (max(at.values()) - min(at.values()))
        elif isinstance(kind, nw.Numeric):
            apart = min(abs(a - b) / (kind.range or max(seen) - min(seen)), 1)
        parts[name] = kind.weight * apart
    weight = sum(schema[name].weight for name in parts)
    return {name: part / weight for name, part in parts.items()}


@pytest.fixture(scope="module")
def people(client):
    """A collection of several segments with dead rows, and its live records."""
    random = np.random.default_rng(0)
    records = dict(enumerate([dict.fromkeys(SCHEMA), *random_records(random, 600)]))
    collection = client.create_collection("people", schema=SCHEMA)
    collection.upsert(list(records), list(records.values()), [{"odd": key % 2} for key in records])
    collection.upsert([700], [{"spend": 1e6, "rank": 5, "region": "gone"}])
    collection.search(id=1)
    later = dict(enumerate(random_records(random, 20), 590))
    collection.upsert(list(later), list(later.values()), [{"odd": key % 2} for key in later])
    collection.delete([700, 3])
    yield collection, {key: record for key, record in (records | later).items() if key != 3}
    client.drop_collection("people")


def test_known_answers(client):
    schema = {
        "r": nw.Nominal(),
        "l": nw.Ordinal([1, 2, 3, 4]),
        "s": nw.Numeric(range=200),
        "a": nw.Binary(),
        "e": nw.Binary(asymmetric=True),
    }
    left = {"r": "N", "l": 2, "s": 100, "a": True, "e": False}
    right = {"r": "N", "l": 4, "s": 140, "a": False, "e": False}
    assert round(client.compare(left, right, "gower", schema=schema), 7) == 0.4666667
    schema = {name: nw.Numeric(range=1) for name in "uv"}
    gappy = [{"u": 0, "v": None}, {"u": 0, "v": 0}, {"u": 1, "v": 0}]
    assert client.matrix(gappy, measure="gower", schema=schema)[2].tolist() == [1, 0.5, 0]
    assert math.isnan(client.compare({"u": None}, {"u": 1}, "gower", schema=schema))
    assert client.compare({"u": -1.5e308}, {"u": 1.5e308}, "gower", schema=schema) == 1


def test_scores_and_contributions_agree_with_the_reference(people):
    collection, records = people
    for a, b in np.random.default_rng(1).choice(list(records)[1:], (25, 2)).tolist():
        expected = reference(records[a], records[b], records.values())
        found = collection.explain(a, b)
        assert dict(found) == pytest.approx(dict.fromkeys(SCHEMA, 0) | expected, abs=1e-12)
        assert found.score == collection.compare(b, a)
        assert found.score == pytest.approx(sum(expected.values()), abs=1e-12)


@pytest.mark.parametrize("options", [{}, {"weights": {"spend": 0, "ill": 40}}])
def test_search_join_and_recommend_equal_a_full_scan(people, options):
    collection, records = people
    ids = sorted(records)
    scores = collection.matrix(ids, **options)
    assert np.nanmax(scores.diagonal()) == 0
    rankings = [
        [(ids[j], row[j]) for j in row.argsort(kind="stable") if not math.isnan(row[j])]
        for row in scores[:80]
    ]
    found = collection.search_many([records[key] for key in ids[:80]], k=7, **options)
    assert [list(hits) for hits in found] == [hits[:7] for hits in rankings]
    odd = [hit for hit in rankings[1] if hit[0] % 2 and hit[0] != 1]
    assert list(collection.search(id=1, k=4, where={"odd": 1}, **options)) == odd[:4]
    close = {(ids[i], ids[j], scores[i, j]) for i, j in np.argwhere(np.triu(scores <= 0.05, 1))}
    assert set(collection.join(threshold=0.05, **options)) == close
    totals = np.nan_to_num((1 - scores[1]) + (1 - scores[2]))
    best = [ids[j] for j in np.argsort(-totals, kind="stable") if j not in (1, 2)]
    assert collection.recommend([1, 2], k=5, transform="one_minus", **options).ids == best[:5]


def test_a_join_reads_the_left_records_as_queries(client, name, people):
    collection, _ = people
    lefts = [{"spend": 1.5, "region": "unseen", "rank": 7}, {"region": "é", "size": "L"}]
    left = client.create_collection(name, kind="records", ids=["a", "b"], items=lefts)
    hits = zip("ab", collection.search_many(lefts, k=3), strict=True)
    assert list(left.join(k=3, other=collection)) == [(a, *hit) for a, own in hits for hit in own]


def test_a_plain_record_on_the_wire(client, people):
    collection, _ = people
    request = search_service_pb2.SearchRequest(collection=collection.name)
    request.item.record.fields["size"].text = "M"
    request.item.record.fields["age"].integer = 30

    def steps():
        return (yield request)

    hits = client._driver.run(steps(), None).hits
    assert [(hit.id.integer, hit.score) for hit in hits] == list(
        collection.search({"size": "M", "age": 30})
    )


def test_records_come_back_as_they_went_in(people):
    collection, records = people
    assert repr({key: record for key, record, _ in sorted(collection.scan())}) == repr(records)
    assert collection.info().schema == SCHEMA


def test_an_inferred_schema_and_its_records_survive_a_restart(tmp_path):
    frame = pl.DataFrame(
        {
            "city": ["Oslo", None, "Rome"],
            "size": pl.Series(["L", "S", None], dtype=pl.Enum(SIZES)),
            "member": [True, None, False],
            "visits": [1, None, 3],
            "born": [date(1990, 1, 1), date(1990, 1, 11), None],
            "seen": [datetime(2020, 1, 1, 0, 0, 0, 1, UTC), None, None],
            "later": [None, None, None],
        }
    )
    numeric = dict.fromkeys(["visits", "born", "seen"], nw.Numeric())
    schema = {"city": nw.Nominal(), "size": nw.Ordinal(SIZES), "member": nw.Binary(), **numeric}
    with nw.local(tmp_path, timeout=120) as client:
        shop = client.create_collection("shop", kind="records")
        assert not shop.search({"city": "Oslo"})
        shop.upsert(range(3), frame, [{"n": 1}] * 3)
        assert shop.info().schema == schema | {"later": None}
        shop.upsert([9], [{"later": "now", "visits": 2.5}])
        # Enough passing text to make the collection forget what no record uses.
        shop.upsert(range(10, 1500), [{"city": f"c{i}"} for i in range(10, 1500)])
        shop.delete(range(9, 1500))
        shop.upsert([1], shop.get([1]).to_polars()["item"])
        before = shop.matrix(range(3))
    with nw.local(tmp_path, timeout=120) as client:
        shop = client.collection("shop")
        assert shop.info().schema == schema | {"later": nw.Nominal()}
        assert shop.get(range(3)).items == frame.to_dicts()
        assert shop.get([1]).metadata == [{"n": 1}]
        np.testing.assert_array_equal(shop.matrix(range(3)), before)


def test_pandas_categories_suggest_their_kind(client, name):
    frame = pd.DataFrame(
        {
            "zip": pd.Categorical([10, 20, None]),
            "size": pd.Categorical(["M", "S", "M"], SIZES, ordered=True),
            "spend": [1.0, np.nan, 3.0],
        }
    )
    shop = client.create_collection(name, kind="records", ids=range(3), items=frame)
    expected = {"zip": nw.Nominal(), "size": nw.Ordinal(SIZES), "spend": nw.Numeric()}
    assert shop.info().schema == expected
    assert shop.compare(0, 1) == pytest.approx((1 + 1 / 3) / 2)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"sise": "M"}, "id 1: column 'sise' is 'M', but the schema has no such column"),
        ({"size": "XXL"}, "the levels are"),
        ({"spend": "much"}, "in other records it is a floating-point number"),
        ({"spend": math.inf}, "finite"),
        ({"ill": 2}, "true or false"),
        ({"code": 2**53 + 1}, "round"),
        ({"region": ["N"]}, "cannot hold a list"),
        (None, "is null"),
    ],
)
def test_a_bad_record_changes_nothing(people, record, message):
    collection, records = people
    with pytest.raises(nw.InvalidInput, match=message):
        collection.upsert([2, 1], [{}, record])
    assert collection.get([1, 2]).items == [records[1], records[2]]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (None, "needs a `schema`"),
        ({"a": nw.Numeric()}, "needs its `range`"),
        ({"a": nw.Ordinal()}, "needs its `levels`"),
        ({"a": nw.Numeric(range=0)}, "`range` of column 'a'"),
        ({"a": nw.Ordinal([1, 1])}, "a level twice"),
        ({"a": nw.Nominal(weight=-1)}, "weight of column 'a'"),
        ({"a": "nominal"}, "use nw.Nominal"),
    ],
)
def test_inline_records_need_a_whole_schema(client, schema, message):
    with pytest.raises(nw.InvalidInput, match=message):
        client.compare({"a": 1}, {"a": 1}, "gower", schema=schema)


def test_records_and_gower_go_only_together(client, name, people):
    with pytest.raises(nw.InvalidInput, match="compared by gower"):
        people[0].search(id=1, measure="euclidean")
    with pytest.raises(nw.InvalidInput, match="`schema` cannot be given"):
        people[0].search(id=1, schema={"age": nw.Nominal()})
    with pytest.raises(nw.InvalidInput, match='kind "records"'):
        client.create_collection(name, kind="dense", measure="gower")


def test_penguins_equal_daisy(client, name, data_dir):
    frame = pl.read_csv(data_dir / "mixed/penguins.csv", null_values="NA")
    daisy = pl.read_csv(data_dir / "mixed/penguins-daisy.csv.gz")
    birds = client.create_collection(name, kind="records", ids=range(1, 345), items=frame)
    np.testing.assert_allclose(birds.compare_many(daisy["a"], daisy["b"]), daisy["gower"], 0, 1e-12)


@pytest.mark.parametrize(
    "setting",
    ["default", "asymm_V3", "asymm_V1_V3_ordratio_V7", "asymm_V1_V2_V3", "weights_1_to_8"],
)
def test_flowers_equal_daisy(client, name, data_dir, setting):
    frame = pl.read_csv(data_dir / "mixed/flower.csv")
    daisy = pl.read_csv(data_dir / "mixed/flower-daisy.csv")
    schema = {column: nw.Binary(column in setting) for column in ("V1", "V2", "V3")}
    schema |= {"V4": nw.Nominal(), "V5": nw.Ordinal(), "V6": nw.Ordinal()}
    schema |= {"V7": nw.Ordinal() if "V7" in setting else nw.Numeric(), "V8": nw.Numeric()}
    flowers = client.create_collection(name, schema=schema, ids=frame["id"], items=frame.drop("id"))
    weights = range(1, 9) if "weights" in setting else None
    scores = flowers.compare_many(daisy["a"], daisy["b"], weights=weights)
    np.testing.assert_allclose(scores, daisy[setting], 0, 1e-12)
