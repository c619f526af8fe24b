"""From a file of events to recommendations and an evaluation."""

import polars as pl
import pytest

from tests.recommender.model import Model, generated

EVENTS = generated(7, users=60, count=700)


@pytest.fixture
def files(save):
    names = {"user": "User ID", "item": "movieId", "time": "timestamp", "rating": "Rating"}
    titles = "id,title\n" + "".join(f"{item},Film {item}\n" for item in range(120))
    ratings = pl.DataFrame(EVENTS).rename(names).write_csv()
    return save(ratings, "ratings.csv"), "--metadata", save(titles, "movies.csv")


def test_one_command_from_a_file_leaves_nothing_stored(nearwise, client, files, tmp_path):
    before = client.recommenders()
    hits = nearwise.json("recommend", *files, "--user", 3, "--min-rating", 3, "-k", 4, "--explain")
    expected = Model(EVENTS, min_rating=3).ranking(3)[:4]
    assert [hit["title"] for hit in hits] == [f"Film {item}" for item, _ in expected]
    assert all(hit["because"] and not hit["popular"] for hit in hits)
    assert "latest likes hidden" in nearwise("assess", files[0], "--plot", tmp_path / "plot.png")
    assert (tmp_path / "plot.png").stat().st_size
    assert "random likes hidden" in nearwise("assess", files[0], "--time-column", "none")
    assert "not an integer" in nearwise.error("recommend", files[0], "--user", "ann")
    assert client.recommenders() == before


def test_a_stored_recommender(nearwise, client, name, files, save):
    assert nearwise.json("events", name, *files)["user_column"] == "User ID"
    assert "--replace or --add" in nearwise.error("events", name, *files)
    nearwise("events", name, save("user,item\n99,7\n"), "--add")
    assert nearwise.json("history", name, 99) == [
        {"item": 7, "time": None, "liked": True, "title": "Film 7"}
    ]
    shop = client.recommender(name)
    assert [hit["id"] for hit in nearwise.json("recommend", name, "--similar", 7)] == shop.similar(
        7
    ).ids
    assert nearwise.json("forget", name, 99) == {"removed": 1}
    ours, popularity = nearwise.json("assess", name, "--tune")
    assert (ours["ndcg"], popularity["model"]) == (shop.evaluate().ndcg, "popularity")
    assert {"name": name, "kind": "recommender", "size": 120} in nearwise.json("list")
    assert nearwise.json("info", name)["event_count"] == len(Model(EVENTS).events)
    assert nearwise.json("drop", name)["kind"] == "recommender"
    assert "no recommender or file" in nearwise.error("recommend", name)


def test_ids_stay_as_written_and_columns_are_never_a_guess(nearwise, save):
    baskets = save("customer,sku\n007,1.10\n007,1.1\n7,1.10\n")
    assert [hit["id"] for hit in nearwise.json("recommend", baskets, "--user", 7)] == ["1.1"]
    assert "--user-column" in nearwise.error("recommend", save("who,item\na,b\n"))
    assert "--user-column" in nearwise.error("recommend", save("user,session,item\na,b,c\n"))
    assert "--rating-column" in nearwise.error(
        "assess", save("user,item\na,b\n"), "--min-rating", 3
    )
