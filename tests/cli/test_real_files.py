"""Public data sets load with their published counts."""

import polars as pl
import pytest

# The file, its options, and the items and entries that it has.
COLLECTIONS = [
    ("sets/retail.dat.gz", "", 88_162, 908_576),
    ("sets/groceries.csv.gz", "", 9_835, 43_367),
    (
        "ratings/ml-latest-small-ratings.csv.gz",
        "--id movieId --feature userId --weight rating",
        9_724,
        100_836,
    ),
    ("ratings/ml-latest-small-movies.csv.gz", "--split genres=|", 9_742, None),
    ("ratings/ml-latest-small-tags.csv.gz", "--text tag", 3_683, None),
    ("ratings/lastfm-2k-user_artists.dat.gz", "--id userID --feature artistID", 1_892, 92_834),
    ("ratings/lastfm-2k-artists.dat.gz", "--text name", 17_632, None),
    ("text/reuters21578.parquet", "", 21_578, None),
    ("text/wordnet-glosses.parquet", "", 117_659, None),
    ("molecules/hiv-morgan2-2048.parquet", "", 41_120, 1_618_024),
    ("molecules/hiv-1000.fps", "", 1_000, 29_854),
    ("mixed/adult.data.gz", "--missing ?", 32_561, None),
    ("mixed/penguins.csv", "", 344, None),
    ("mixed/flower.csv", "", 18, None),
    ("mixed/flower-daisy.csv", "", 153, None),
    ("mixed/penguins-daisy.csv.gz", "", 58_996, None),
    ("formats/heart_scale.svmlight", "", 270, 3_378),
    ("formats/agaricus-test.svmlight", "", 1_611, 35_442),
    ("formats/west0067.mtx", "", 67, 294),
    ("formats/lp_afiro.mtx", "", 27, 102),
    ("formats/LFAT5.mtx", "", 14, 46),
    ("formats/karate.mtx", "", 34, 156),
    ("formats/jagmesh7.mtx", "", 1_138, 7_450),
]
# The file, its options, and the nodes and listed edges that it has.
GRAPHS = [
    ("roads/USA-road-d.NY.gr.gz", "", 264_346, 733_846),
    ("roads/rome99.gr", "", 3_353, 8_870),
    ("graphs/soc-Slashdot0902.txt.gz", "", 82_168, 948_464),
    ("graphs/email-Enron.txt.gz", "", 36_692, 367_662),
    ("graphs/musae-github-edges.csv.gz", "--graph", 37_700, 289_003),
    ("graphalytics/sssp/dir-input.e", "--directed", 10, 13),
    ("graphalytics/sssp/undir-input.e", "--graph", 12, 14),
    ("graphalytics/example/example-directed.e", "--directed", 10, 17),
    ("graphalytics/example/example-undirected.e", "--graph", 9, 12),
    ("formats/karate.mtx", "--graph", 34, 78),
    ("formats/karate.gml", "", 34, 78),
    ("formats/celegansneural.gml", "", 297, 2_359),
    ("formats/grateful-dead.graphml.gz", "--default-weight 1", 809, 8_049),
    ("formats/epl-2013-2014.graphml", "", 33, 423),
]


@pytest.mark.parametrize(("file", "options", "items", "entries"), COLLECTIONS)
def test_a_collection_loads(data_dir, nearwise, name, file, options, items, entries):
    nearwise("load", name, data_dir / file, *options.split())
    info = nearwise.json("info", name)
    nearwise("drop", name)
    assert info["item_count"] == items
    assert entries in (None, info["entry_count"])


@pytest.mark.parametrize(("file", "options", "nodes", "edges"), GRAPHS)
def test_a_graph_loads(data_dir, nearwise, name, file, options, nodes, edges):
    understood = nearwise.json("load", name, data_dir / file, *options.split())
    info = nearwise.json("info", name)
    nearwise("drop", name)
    assert (info["node_count"], understood["edges"]) == (nodes, f"{edges:,}")


@pytest.mark.parametrize(
    ("file", "types", "reference", "column"),
    [
        ("penguins.csv", "", "penguins-daisy.csv.gz", "gower"),
        (
            "flower.csv",
            "V3=asymmetric V4=nominal V5=ordinal V6=ordinal",
            "flower-daisy.csv",
            "asymm_V3",
        ),
    ],
)
def test_loaded_records_are_as_far_apart_as_r_finds(
    data_dir, nearwise, client, name, file, types, reference, column
):
    nearwise("load", name, data_dir / "mixed" / file, *(f"--type={each}" for each in types.split()))
    pairs = pl.read_csv(data_dir / "mixed" / reference)
    scores = client.collection(name).compare_many(pairs["a"], pairs["b"])
    assert scores == pytest.approx(pairs[column].to_numpy(), abs=1e-12)
