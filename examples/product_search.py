"""A shop's search: weighted fields, stems, facets, pages, boosts, groups and embeddings."""

import numpy as np

import nearwise as nw

ids = ["boot", "trail", "road", "sock", "lamp"]
products = [
    {"title": "Hiking boots", "body": "Waterproof shoes for long walks"},
    {"title": "Trail running shoes", "body": "Grip for muddy runs"},
    {"title": "Road running shoe", "body": "Light and fast"},
    {"title": "Wool socks", "body": "Warm in any shoe"},
    {"title": "Crème desk lamp", "body": "Soft light"},
]
metadata = [
    {"shop": "Fjell", "stock": 3, "lift": 1.5},
    {"shop": "Dash", "stock": 8},
    {"shop": "Dash", "stock": 2, "lift": 1.2},
    {"shop": "Fjell", "stock": 40},
    {"shop": "Glow", "stock": 5},
]
embeddings = np.array([[0.9, 0.4], [1, 0.1], [1, -0.2], [0.4, 0.6], [-0.3, 1]])

with nw.local() as client:
    shop = client.create_collection("products", measure="bm25", fields={"title": 3, "body": 1})
    shop.upsert(ids, products, metadata)
    shop.reindex(nw.Analyzer(stem="english"))  # From now on, "shoe" finds "shoes".

    shop.patch_metadata(["lamp"], [{"stock": 0}])
    print("Sold out and removed:", shop.delete(where={"stock": 0}))
    print("Well stocked, by shop:", shop.count_by("shop", where={"stock": {"gte": 3}}))

    for page in range(2):
        hits = shop.search("run shoe", k=2, offset=2 * page, boost="lift", with_text=True)
        print(f"Page {page + 1}:", ", ".join(text["title"] for text in hits.texts))

    best = shop.search("run shoe", boost="lift", group_by="shop", with_metadata=["shop"])
    print("Best of each shop:", dict(zip(best.ids, best.metadata, strict=True)))

    vectors = client.create_collection("embeddings", kind="dense", ids=ids, items=embeddings)
    by_meaning = vectors.search(np.array([0.9, 0.5]), k=3)
    print("Words and meaning:", nw.fuse([shop.search("waterproof shoes"), by_meaning], k=2).ids)
