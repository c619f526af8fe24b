"""`nearwise drift`, `baseline` and `dedupe`."""

import json

import polars as pl

CUSTOMERS = """\
id,Name,city,balance,tags
007,Jon Smith,Oslo,-1.50,"[a, b]"
008,Acme Corp,Oslo,2,[]
009,"SMITH, John",Oslo,,[]
010,,Oslo,3,[]
011,ACME Corp.,Rome,4,[]
"""


def orders(price, city):
    return "id,price,city\n" + "".join(f"{n},{price + n % 7},{city}\n" for n in range(40))


def test_drift_gates_a_pipeline(nearwise, save, tmp_path):
    before, after = save(orders(10, "Oslo"), "a.csv"), save(orders(1000, "Oslo"), "b.csv")
    assert "drifted" not in nearwise("drift", before, before)
    options = "--ignore", "id", "--plot", tmp_path / "drift.png", "--format", "json"
    code, printed = nearwise.run("drift", before, after, *options)
    assert code == 3
    verdicts = {row["column"]: row["drifted"] for row in json.loads(printed.out)}
    assert verdicts == {"price": True, "city": False}
    assert (tmp_path / "drift.png").exists()
    assert "two files" in nearwise.error("drift", before)


def test_a_baseline_is_stored_listed_and_dropped(nearwise, save, name):
    before, after = save(orders(10, "Oslo"), "a.csv"), save(orders(10, "Rome"), "b.csv")
    assert nearwise.json("baseline", name, before) == nearwise.json("info", name)
    assert "--replace" in nearwise.error("baseline", name, before)
    assert {"name": name, "kind": "baseline", "size": 40} in nearwise.json("list")
    code, printed = nearwise.run("drift", "--baseline", name, after)
    assert (code, printed.out.splitlines()[1].split()[:2]) == (3, ["city", "drifted"])
    assert nearwise.json("drop", name)["kind"] == "baseline"
    assert "does not exist" in nearwise.error("drift", "--baseline", name, after)


def test_dedupe_keeps_every_cell_as_written(nearwise, save):
    lines = nearwise("dedupe", save(CUSTOMERS), "--text", "name").splitlines()
    cells, groups, scores = zip(*(line.rsplit(",", 2) for line in lines), strict=True)
    assert list(cells) == CUSTOMERS.splitlines()
    assert groups == ("group", "1", "2", "1", "3", "2")
    assert [float(score) == 1 for score in scores[1:]] == [True, True, False, True, True]


def test_dedupe_within_a_column_to_a_file(nearwise, save, tmp_path):
    file, output = save(CUSTOMERS), tmp_path / "out.parquet"
    nearwise("dedupe", file, "--text", "name", "--same", "city", "-o", output)
    assert pl.read_parquet(output)["group"].to_list() == [1, 2, 1, 3, 4]
    again = nearwise.json("dedupe", output, "--text", "name", "--text", "city", "--threshold", 1)
    assert [row["duplicate_group"] for row in again] == [1, 2, 3, 4, 5]
    assert "no column" in nearwise.error("dedupe", file, "--text", "nmae")


def test_a_join_within_a_field_shows_metadata(nearwise, save, name):
    nearwise("load", name, save(CUSTOMERS), "--text", "name", "--label", "city")
    [pair] = nearwise.json("join", name, "--threshold", 0.1, "--same", "city", "--show", "city")
    assert [pair[key] for key in ("left", "right", "right_city")] == ["007", "009", "Oslo"]
