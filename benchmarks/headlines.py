"""The rows that a user chooses by: a title, and patterns for the job and the data of each."""

HEADLINES = {
    "BM25, one query a call from 32 asyncio tasks": ("asyncio tasks, 32 at once", ""),
    "The same from 32 threads": ("Threads, 32 at once", ""),
    "The same from 32 HTTP callers": ("HTTP, 32 at once", ""),
    "The same from 32 unary gRPC callers": ("Unary gRPC, 2 workers, 32 at once", ""),
    "The same with 256 in flight on one stream": ("One stream from Go, 256 at once", ""),
    "TF-IDF cosine top 10, in a batch": ("TF-IDF cosine top 10", "WordNet|100,000 documents"),
    "Jaccard top 10, in a batch": ("Jaccard top 10", "baskets|90,000 sets"),
    "Jensen-Shannon top 10, in a batch": ("JS top 10", "100,000"),
    "Road distance just after edits, in a batch": ("Graph distance.* after.*", ""),
    "Tanimoto top 10, in a batch": ("Tanimoto top 10", ""),
    "Dense cosine top 10, one query a call": ("Cosine top 10, 1 a call", ""),
    "Dense cosine top 10, in a batch": ("Cosine top 10, 1,000 a call", ""),
    "BM25 of rare words, in a batch": ("BM25 top 10, 2-4 rare words", ""),
    "BM25 of common words, in a batch": ("BM25 top 10, .*common words", ""),
    "Recommend for a user, in a batch": ("Recommend for a user.*", ""),
    "Drift report": ("Drift report", ""),
    "Group misspelt names": ("Duplicates, from raw names", ""),
}
README_ROWS = 9
