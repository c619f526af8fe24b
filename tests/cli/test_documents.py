"""Fields, stems, search options, counts, patches and deletes, from the command."""

import json
from datetime import date

import polars as pl

import nearwise as nw

PRODUCTS = """id,title,body,shop,lift
a,Running shoes,light,dash,1
b,Boots,shoes for walks,fjell,9
c,Trail shoe,grip,dash,1
"""


def test_a_shop_is_loaded_searched_and_kept_up(nearwise, client, name, tmp_path):
    file = tmp_path / "products.csv"
    file.write_text(PRODUCTS)
    nearwise("load", name, file, "--field", "title=3", "--field", "body=1", "-m", "bm25")

    def found(*options):
        return nearwise.json("search", name, "--text", "shoes", *options)

    assert [hit["id"] for hit in found()] == ["a", "b"]
    assert nearwise.json("reindex", name, "--stem", "english") == {"reindexed": 3}
    assert [hit["id"] for hit in found("--boost", "lift", "--offset", "1")] == ["a", "c"]
    first, second = found("--group-by", "shop", "--with-text", "--show", "shop")
    assert (first["title"], list(second)) == (
        "Running shoes",
        ["id", "score", "shop", "title", "body"],
    )
    assert nearwise.json("count", name, "--by", "shop", "-k", "1") == [
        {"value": "dash", "count": 2}
    ]

    changes = "--set", "lift=0", "--set", "shop=7", "--set", "due=2024-03-14"
    nearwise("patch", name, "--id", "a", *changes)
    nearwise("patch", name, "--id", "b", "--remove", "shop")
    assert client.collection(name).get(["a", "b"]).metadata == [
        {"shop": "7", "lift": 0, "due": date(2024, 3, 14)},
        {"lift": 9},
    ]
    assert nearwise.json("delete", name, "--where", "lift<2") == {"deleted": 2}
    assert nearwise.json("count", name) == {"count": 1}
    assert "--id or --where" in nearwise.error("delete", name)


def test_load_takes_an_analyser(nearwise, client, name, tmp_path):
    file = tmp_path / "texts.csv"
    file.write_text("id,text\n1,the cafés\n", "utf-8")
    options = "--stem", "english", "--stop-words", "a,the", "--keep-accents", "--no-store-text"
    nearwise("load", name, file, *options)
    stored = client.collection(name).get([1])
    assert (stored.items, stored.texts) == ([{"café": 1}], [None])


def test_an_export_of_the_first_version_keeps_its_answers(nearwise, client, name, tmp_path):
    options = {"id": "id", "feature": "item"}
    described = {"version": 1, "options": options, "settings": {"dict": [["measure", "cosine"]]}}
    items = [[{"feature": word, "weight": 1.0}] for word in ("crème", "creme")]
    frame = pl.DataFrame({"id": [1, 2], "item": items})
    frame.write_parquet(tmp_path / "old.parquet", metadata={"nearwise": json.dumps(described)})
    nearwise("load", name, tmp_path / "old.parquet")
    assert client.collection(name).search("Crème").ids == [1]
    kept = client.create_collection(name, analyzer=nw.Analyzer(), exist_ok=True)
    assert kept.info().analyzer.rules == 1
