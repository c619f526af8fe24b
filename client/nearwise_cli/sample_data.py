"""The invented data that `nearwise demo --console` shows."""

import math
import random
from datetime import UTC, datetime, timedelta

import nearwise as nw

_ARTICLES = {
    "search": [
        "Fast search in sparse vectors with an inverted index",
        "Dense vectors for image search",
        "Pruning an inverted index without losing exact results",
        "Ranking short queries against long documents",
        "Sparse matrices in practice: rows, columns and memory",
        "Search as you type: why short queries need a fast index",
    ],
    "graphs": [
        "Shortest paths in road networks",
        "Landmarks make the search for shortest paths fast",
        "Storing sparse graphs as matrices",
        "Predicting links from shared neighbours in networks",
        "Nearest neighbours in road networks that change by the minute",
        "Cutting large graphs into balanced parts",
    ],
    "statistics": [
        "Smoothing sparse counts before comparing distributions",
        "Detecting drift between two distributions",
        "Entropy and the cost of a wrong model",
        "How many rows does a test for drift need?",
        "Comparing documents as distributions of words",
        "Mutual information for choosing columns",
    ],
    "sets": [
        "Finding near duplicates among a million documents",
        "Exact joins of sets with a prefix index",
        "Baskets as sets: overlap, containment and size",
        "Recommending items from shared baskets",
        "Sets of character triples for misspelt names",
        "When sparse sets beat dense vectors, and when they do not",
    ],
}
_RECIPES = {
    "pancakes": "flour egg milk butter sugar",
    "shortbread": "flour butter sugar",
    "sponge cake": "flour egg butter sugar vanilla",
    "custard": "egg milk sugar vanilla",
    "omelette": "egg butter cheese salt",
    "flatbread": "flour oil salt yeast",
    "pizza": "flour oil salt yeast tomato cheese basil",
    "tomato soup": "tomato onion garlic oil basil salt",
    "pesto": "basil garlic oil cheese salt",
    "risotto": "rice onion butter cheese salt",
}
_PAGES = ["home", "search", "product", "basket", "help"]
_VISITS = {
    "week 1": [510, 290, 380, 140, 60],
    "week 2": [490, 310, 395, 150, 50],
    "week 3": [480, 150, 160, 30, 340],
    "week 4": [505, 240, 300, 110, 130],
    "week 5": [520, 300, 410, 160, 55],
}
_DISTRICTS = ["North", "Old", "Mill", "River", "South"]
_PLACES = ["Harbour", "Market", "Bridge", "Park", "Station", "Gate"]
_PRODUCTS = {
    "camping": ["tent", "sleeping bag", "stove", "head torch", "flask", "compass", "rucksack"],
    "cycling": ["helmet", "pump", "bike lock", "inner tube", "pannier", "bell", "chain oil"],
    "kitchen": ["kettle", "teapot", "grinder", "scales", "whisk", "loaf tin", "apron"],
}


def load_samples(client: nw.Client) -> None:
    chance = random.Random(7)
    _load_collections(client)
    client.create_graph("roads", _roads(chance))
    shelves = {item: {"shelf": shelf} for shelf, items in _PRODUCTS.items() for item in items}
    client.create_recommender("shop", _purchases(chance), time="time", metadata=shelves)


def _load_collections(client: nw.Client) -> None:
    titles = [title for group in _ARTICLES.values() for title in group]
    topics = [topic for topic, group in _ARTICLES.items() for _ in group]
    client.create_collection("articles", measure="cosine", weighting="tfidf").upsert(
        [f"a{at + 1:02}" for at in range(len(titles))],
        titles,
        [{"topic": topic, "year": 2018 + at * 3 % 8} for at, topic in enumerate(topics)],
    )
    ingredients = [set(listed.split()) for listed in _RECIPES.values()]
    client.create_collection("recipes", measure="jaccard").upsert(
        list(_RECIPES), ingredients, [{"sweet": "sugar" in each} for each in ingredients]
    )
    client.create_collection("page-visits", measure="js").upsert(
        list(_VISITS), [dict(zip(_PAGES, counts, strict=True)) for counts in _VISITS.values()]
    )


def _roads(chance: random.Random) -> list[tuple[str, str, float]]:
    """A bent grid of streets, with some missing and some cutting across."""
    spots = {
        (row, column): (row + chance.uniform(-0.3, 0.3), column + chance.uniform(-0.3, 0.3))
        for row in range(len(_DISTRICTS))
        for column in range(len(_PLACES))
    }
    names = {spot: f"{_DISTRICTS[spot[0]]} {_PLACES[spot[1]]}" for spot in spots}
    return [
        (names[start], names[end], round(3 * math.dist(spots[start], spots[end]), 1))
        for start in spots
        for down, across, share in [(0, 1, 1), (1, 0, 0.7), (1, 1, 0.2)]
        if (end := (start[0] + down, start[1] + across)) in spots and chance.random() < share
    ]


def _purchases(chance: random.Random) -> list[dict[str, object]]:
    """Each user, who is only a number, buys mostly from one shelf."""
    shelves = list(_PRODUCTS.values())
    everything = [item for shelf in shelves for item in shelf]
    start = datetime(2025, 3, 1, tzinfo=UTC)
    return [
        {"user": user, "item": item, "time": start + timedelta(hours=chance.randrange(2000))}
        for user in range(1, 121)
        for item in [*chance.sample(shelves[user % len(shelves)], 4), chance.choice(everything)]
    ]
