"""The search and join jobs again, on a million generated items."""

import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks import corpora
from benchmarks.harness import Bench
from benchmarks.suites import joins, search

COUNT = 1_000_000


def run(bench: Bench) -> None:
    documents = corpora.generated(COUNT, 12, 200_000)
    collection = search.cosine(bench, documents, with_qdrant=False)
    search.divergences(bench, documents, collection)
    search.bm25(bench, documents, collection)
    vectors = sp.csr_array(TfidfTransformer().fit_transform(documents.counts))
    joins.all_pairs(bench, documents, collection, "dot_product", vectors)
    joins.under_writes(bench, documents, collection)
    search.sets(bench, corpora.generated(COUNT, 10, 50_000, binary=True), "jaccard")
    search.dense_divergences(bench, COUNT)
