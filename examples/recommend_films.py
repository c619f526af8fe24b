"""Recommends films from ratings: a film is its raters, and near films share raters."""

import polars as pl

import nearwise as nw

# The films and the people are made up.
films = pl.DataFrame(
    [
        (1, "Orbit of Glass", ["sci-fi"]),
        (2, "The Last Relay", ["sci-fi", "thriller"]),
        (3, "Moon Janitor", ["sci-fi", "comedy"]),
        (4, "Two Left Shoes", ["comedy"]),
        (5, "Harbour Fog", ["thriller"]),
    ],
    schema=["film", "title", "genres"],
    orient="row",
)
ratings = pl.DataFrame(
    {
        "film": [1, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5],
        "user": [1, 2, 3, 1, 2, 4, 3, 5, 5, 6, 6],
        "rating": [5, 4, 4, 5, 5, 3, 4, 5, 4, 3, 4],
    }
)


def show(heading, hits):
    titles = [metadata["title"] for metadata in hits.metadata]
    print(f"{heading}:", ", ".join(titles))


with nw.local() as client:
    # `shrink` damps the similarities that rest on few raters.
    catalog = client.create_collection("films", measure="cosine", shrink=10)
    catalog.upsert_rows(ratings, id="film", feature="user", weight="rating", metadata=films)

    liked = {1: 5}
    show("For a fan of Orbit of Glass", catalog.recommend(liked, with_metadata=True))
    show("Comedies only", catalog.recommend(liked, where={"genres": "comedy"}, with_metadata=True))

    # User 1 gives Harbour Fog five stars, and the very next query counts it.
    catalog.update([5], [{1: 5}])
    show("After a new rating", catalog.recommend(liked, with_metadata=True))
