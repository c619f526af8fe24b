"""Matches misspelt names to a list, by the runs of two and three characters that they share."""

import nearwise as nw

cities = ["Albuquerque", "Ljubljana", "Reykjavík", "São Paulo", "San Pedro", "Rio de Janeiro"]
typed = ["albequerqe", "Lubliana", "reykjavik", "Sao Paolo", "Janeiro, Rio de", "Oslo"]

with nw.local() as client:
    grams = nw.Analyzer("character", min_n=2, max_n=3)
    names = client.create_collection("cities", measure="dice", analyzer=grams)
    names.upsert(cities, cities)

    # The threshold lets a name that is not in the list match nothing.
    for text, hits in zip(typed, names.search_many(typed, k=1, threshold=0.35), strict=True):
        print(f"{text} -> {hits.ids[0] if hits.ids else 'no match'}")
