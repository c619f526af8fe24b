"""The commands, against a real server."""

import csv
import io
import math
import socket
import subprocess
import sys

import pytest
import typer
from sklearn.feature_extraction.text import TfidfVectorizer

from nearwise_cli import connection
from nearwise_cli.main import app

TEXTS = {"007": "red apples", "NA": "red red pears", "c": "green pears", "d": "blue sky"}
ARTICLES = """id,text,year,tags
007,red apples,2001,fruit|red
NA,red red pears,2010,fruit
c,green pears,1999,
d,blue sky,2020,[bold]\x1b[31m
"""
ROADS = "from,to,weight\nLeeds,York,24\nYork,Hull,38.5\nLeeds,Hull,70\nBath,Wells,20\n"


@pytest.fixture
def articles(nearwise, save, name):
    nearwise("load", name, save(ARTICLES), "--text", "text", "--split", "tags=|")
    return name


@pytest.fixture
def roads(nearwise, save, name):
    nearwise("load", name, save(ROADS), "--graph")
    return name


def ids(rows):
    return [row["id"] for row in rows]


def test_text_is_searched_by_tfidf_as_scikit_learn_does(nearwise, articles):
    vectorizer = TfidfVectorizer()
    matrix = vectorizer.fit_transform(TEXTS.values())
    scores = (matrix @ vectorizer.transform(["red pears"]).T).toarray()[:, 0]
    expected = {key: score for key, score in zip(TEXTS, scores, strict=True) if score}
    hits = nearwise.json("search", articles, "--text", "Red pears")
    assert {hit["id"]: hit["score"] for hit in hits} == pytest.approx(expected)
    assert hits[0] == {"id": "NA", "score": hits[0]["score"], "tags": ["fruit"], "year": 2010}


@pytest.mark.parametrize(
    ("options", "found"),
    [
        (["--id", "007"], ["NA"]),
        (["--text", "red pears", "-k", 1], ["NA"]),
        (["--item", "{red,apples}", "-m", "jaccard", "--threshold", 0.5], ["007"]),
        (["--item", '{"green": 2}'], ["c"]),
        (["--text", "red pears", "--where", "year>=2001", "--where", "tags=red"], ["007"]),
        (["--text", "red pears", "--where", '{"year": {"in": [1999]}}'], ["c"]),
        (["--text", "nothing"], []),
    ],
)
def test_ways_to_search(nearwise, articles, options, found):
    assert ids(nearwise.json("search", articles, *options)) == found


def test_the_three_formats_agree_and_a_table_shows_text_inertly(nearwise, articles, monkeypatch):
    query = "search", articles, "--text", "sky"
    [hit] = nearwise.json(*query)
    assert nearwise(*query).split() == [
        "id",
        "score",
        "tags",
        "year",
        "d",
        "0.707107",
        "[bold]",
        "[31m",
        "2020",
    ]
    monkeypatch.setenv("NEARWISE_FORMAT", "csv")
    [row] = csv.DictReader(io.StringIO(nearwise(*query)))
    assert (row["id"], float(row["score"])) == (hit["id"], hit["score"])


def test_long_rows_load_with_metadata_and_integer_ids(nearwise, save, name):
    ratings = save("user,film,rating\n1,10,3\n2,10,4\n1,11,3\n")
    titles = save("film,id\n10,tt1\n11,tt2\n", "titles.csv")
    parts = "--id", "film", "--feature", "user", "--weight", "rating", "--metadata", titles
    assert nearwise.json("load", name, ratings, *parts)["items"] == "2, with integer ids"
    hits = nearwise.json("search", name, "--id", 10)
    assert hits == [{"id": 11, "score": pytest.approx(0.6), "metadata_id": "tt2"}]
    [damped] = nearwise.json("compare", name, 10, 11, "-p", "shrink=5")
    assert damped["score"] == pytest.approx(9 / 20)


def test_character_tokens_match_misspellings(nearwise, save, name):
    nearwise("load", name, save("id,text\n1,Johnson\n2,Smith\n"), "--tokens", "character")
    assert ids(nearwise.json("search", name, "--text", "Jonson")) == [1]


def test_a_load_is_all_or_nothing_and_never_overwrites_unasked(nearwise, client, save, articles):
    other = save("id,text\ne,new\n", "other.csv")
    assert "pass --replace or --add" in nearwise.error("load", articles, other)
    broken = save("id,text\ne,new\nf\n", "broken.csv")
    assert "broken.csv, line 3" in nearwise.error("load", articles, broken, "--replace")
    assert "cosin" in nearwise.error("load", articles, other, "--replace", "-m", "cosin")
    assert len(client.collection(articles)) == 4
    nearwise("load", articles, other, "--add")
    assert len(client.collection(articles)) == 5
    nearwise("load", articles, other, "--replace")
    assert len(client.collection(articles)) == 1


def test_a_dry_run_stores_nothing(nearwise, client, save, name):
    assert nearwise.json("load", name, save(ARTICLES), "--dry-run")["kind"] == "text"
    assert name not in client.collections()


def test_join_gives_each_pair_once(nearwise, articles):
    pairs = nearwise.json("join", articles, "--threshold", 0.3, "-m", "jaccard")
    assert sorted((pair["left"], pair["right"], pair["score"]) for pair in pairs) == [
        ("007", "NA", 1 / 3),
        ("NA", "c", 1 / 3),
    ]
    assert nearwise("join", articles, "--threshold", 1, "--format", "csv") == "left,right,score\n"


@pytest.mark.parametrize(
    ("arguments", "score"),
    [
        (["{a,b}", "{a, c}", "-m", "jaccard"], 1 / 3),
        (["vitamin C", "vitamin D"], 0.5),
        (['{"a": 3}', '{"a": 1, "b": 1}', "-m", "tanimoto"], 0.375),
        (["[1,0]", "[0,1]", "-m", "kl"], "Infinity"),
        (
            [
                "[6,3,1]",
                "[5,5,0]",
                "-m",
                "kl",
                "-p",
                "smoothing=additive:1",
                "-p",
                f"base={math.e}",
            ],
            0.064883745,
        ),
    ],
)
def test_compare_inline(nearwise, arguments, score):
    assert nearwise.json("compare", *arguments) == [{"score": pytest.approx(score)}]


def test_compare_explains(nearwise, articles):
    parts = nearwise.json("compare", articles, "007", "NA", "-m", "jaccard", "--explain")
    assert parts[0] == {"feature": "red", "contribution": 1 / 3, "left": 1, "right": 2}


def test_distances_paths_and_nearest_nodes(nearwise, roads):
    rows = nearwise.json("distance", roads, "Leeds", "Hull", "Bath")
    assert [row["distance"] for row in rows] == [62.5, "Infinity"]
    steps = nearwise.json("path", roads, "Leeds", "Hull")
    assert [tuple(step.values()) for step in steps] == [("Leeds", 0), ("York", 24), ("Hull", 62.5)]
    assert len(nearwise.json("path", roads, "Leeds", "Hull", "--hops")) == 2
    assert nearwise.json("path", roads, "Leeds", "Bath") == []
    assert ids(nearwise.json("search", roads, "--id", "Hull")) == ["York", "Leeds"]
    assert ids(nearwise.json("search", roads, "--id", "Hull", "-m", "jaccard")) == ["Leeds", "York"]
    suggested = ids(nearwise.json("suggest", roads, "Bath", "-k", 2, "--exclude", "Hull"))
    assert suggested == ["Leeds", "York"]


def test_list_info_and_drop_tell_a_graph_from_a_collection_of_one_name(nearwise, articles, roads):
    listed = [(row["kind"], row["size"]) for row in nearwise.json("list") if row["name"] == roads]
    assert listed == [("sparse", 4), ("graph", 5)]
    assert "--collection or --graph" in nearwise.error("drop", roads)
    assert nearwise.json("info", roads, "--graph")["edge_count"] == 4
    nearwise("drop", roads, "--graph")
    assert nearwise.json("info", articles)["parameters"] == {"weighting": "tfidf"}
    nearwise("drop", articles)
    assert "no collection or graph is named" in nearwise.error("info", articles)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["search"], "pass one of --id, --text and --item"),
        (["search", "--id", "zz"], "zz"),
        (["search", "--id", "c", "-p", "k=1"], "no measure takes 'k'"),
        (["search", "--id", "c", "-p", "shrink"], "NAME=VALUE"),
        (["search", "--id", "c", "--where", "year>soon"], "'year' holds integers"),
        (["search", "--item", "[1,"], "not valid JSON"),
        (["join"], "pass --threshold"),
        (["load", "absent.csv"], "absent.csv: No such file"),
        (["export", "out.xlsx"], ".parquet or .csv"),
        (["path", "a", "b"], "does not exist"),
    ],
)
def test_a_failure_is_one_line_with_its_cause(nearwise, articles, arguments, cause):
    assert cause in nearwise.error(arguments[0], articles, *arguments[1:])


def test_with_no_server_the_message_says_how_to_start_one(nearwise, monkeypatch):
    monkeypatch.setattr(connection, "_RETRY_SECONDS", 0)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        silent = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert "`nearwise serve`" in nearwise.error("list", "--server", silent)


@pytest.mark.parametrize("command", typer.main.get_command(app).commands)
def test_every_command_has_help_with_an_example(nearwise, command):
    assert f"Example: nearwise {command}" in nearwise(command, "--help")


def test_help_and_search_start_without_the_heavy_imports(articles):
    for arguments in ["--help"], ["search", articles, "--text", "red"]:
        start = "-X", "importtime", "-c", "from nearwise_cli.main import main; main()"
        done = subprocess.run([sys.executable, *start, *arguments], capture_output=True, check=True)
        lines = done.stderr.decode().splitlines()
        imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
        assert "nearwise_cli" in imported
        assert not imported & {"nearwise_server", "numba", "scipy", "sklearn", "polars", "networkx"}


def test_the_demo_answers_all_four_questions(nearwise):
    printed = " ".join(nearwise("demo").split())
    assert "bo 0.75 bread, butter, tea" in printed
    assert "cosine Fast search in sparse vectors" in printed
    assert "week 1 0 0 home=510" in printed
    assert "Harbour > Market > Station > Castle > Airport 20" in printed


POINTS = "id,x,y,side\na,0,1,low\nb,1,1,low\nc,10,9,high\nd,11,10,high\ne,10,11,high\n"


@pytest.fixture
def points(nearwise, save, name):
    nearwise("load", name, save(POINTS), "--label", "side", "-m", "euclidean")
    return name


def groups(rows):
    labels = {row["cluster"] for row in rows}
    return sorted(sorted(row["id"] for row in rows if row["cluster"] == each) for each in labels)


@pytest.mark.parametrize("options", [["-k", 2, "-k", 3], ["--distance", 3, "--method", "single"]])
def test_cluster_finds_the_groups_and_draws_them(nearwise, points, tmp_path, options):
    rows = nearwise.json("cluster", points, *options, "--plot", tmp_path / "plot.svg")
    assert groups(rows) == [["a", "b"], ["c", "d", "e"]]
    assert "<svg" in (tmp_path / "plot.svg").read_text()


def test_cluster_takes_a_graph(nearwise, roads):
    rows = nearwise.json("cluster", roads, "-k", 2)
    assert groups(rows) == [["Bath", "Wells"], ["Hull", "Leeds", "York"]]


def test_evaluate_reports_each_candidate(nearwise, points, tmp_path):
    arguments = "evaluate", points, "euclidean", "minkowski,p=2", "-k", 1, "--label", "side"
    first, second = nearwise.json(*arguments)
    assert (first["precision"], second["candidate"]) == (1, "minkowski,p=2")
    assert second["overlap euclidean"] == 1
    assert "xyz" in nearwise.error(*arguments, "--plot", tmp_path / "plot.xyz")


def test_records_are_compared_by_gower_under_the_declared_types(nearwise, save, name):
    content = (
        "id;zip;size;spend;smokes\n1;10;S;0,5;no\n2;11;M;2,5;no\n3;10;L;NA;yes\n4;12;L;4,5;NA\n"
    )
    types = "zip=nominal", "size=ordinal:S,M,L", "smokes=asymmetric"
    nearwise("load", name, save(content), *(f"--type={each}" for each in types))
    scores = {hit["id"]: hit["score"] for hit in nearwise.json("search", name, "--id", 1)}
    assert scores == pytest.approx({2: (1 + 0.5 + 0.5) / 3, 3: (0 + 1 + 1) / 3, 4: 1})
    assert ids(nearwise.json("search", name, "--item", '{"size": "M"}', "-k", 1)) == [2]
