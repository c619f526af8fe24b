"""Finds documents that are nearly the same, by the runs of three words that they share."""

import nearwise as nw

documents = {
    "wire": "The harbour bridge will close on Monday for repairs to its north span, the city said.",
    "paper": "The harbour bridge will close on Monday for repairs to its north span, police said.",
    "blog": "UPDATE: the harbour bridge will close on Monday for repairs to its north span!",
    "letter": "The city said its harbour will need repairs, so close the north bridge on Monday.",
    "recipe": "Fold the egg whites into the batter and bake until the top springs back.",
}

with nw.local() as client:
    shingles = nw.Analyzer("word", min_n=3)
    articles = client.create_collection("articles", measure="jaccard", analyzer=shingles)
    articles.upsert(list(documents), list(documents.values()))

    # The letter has the same words in another order, and is left out.
    for left, right, score in sorted(articles.join(threshold=0.6)):
        print(f"{left} ~ {right}: {score:.2f}")
