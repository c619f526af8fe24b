"""Queries with judgements of relevance, and nDCG."""

import gzip
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

K = 10

# For each query, the rows that were returned or that are right.
Rankings = Sequence[Sequence[int]]


def ndcg(rankings: Rankings, relevant: Rankings) -> float:
    """Returns the mean nDCG at K, with a gain of 1 for every relevant document."""
    discounts = 1 / np.log2(np.arange(K) + 2)
    scores = [
        discounts[: len(found)][np.isin(found, right)].sum() / discounts[: len(right)].sum()
        for found, right in zip(rankings, relevant, strict=True)
    ]
    return float(np.mean(scores))


def cranfield(data: Path) -> tuple[list[str], list[str], Rankings]:
    """Returns the abstracts, which begin with their titles, the queries, and the judgements."""

    def bodies(text: str) -> list[str]:
        return [record.partition(".W")[2] for record in re.split(r"(?m)^\.I \d+", text)[1:]]

    folder = data / "text/cranfield"
    documents = bodies(gzip.decompress((folder / "cran.all.1400.gz").read_bytes()).decode())
    queries = bodies((folder / "cran.qry").read_text())
    # Judgements number the queries by position, and a grade of -1 means of no interest.
    query, document, grade = np.loadtxt(folder / "cranqrel", np.int64).T
    relevant = [document[(query == n + 1) & (grade > 0)] - 1 for n in range(len(queries))]
    return documents, queries, relevant


def grouped_draws(groups: np.ndarray, length: int, choices: int, affinity: float) -> np.ndarray:
    """Draws from a Zipf law for each row, and with chance `affinity` from its group's own."""
    random = np.random.default_rng(length)
    drawn = random.zipf(1.2, (len(groups), length))
    return (drawn + 100 * (groups[:, None] + 1) * (random.random(drawn.shape) < affinity)) % choices


def generated_topics() -> tuple[list[str], list[str], Rankings]:
    topics = np.arange(1400) % 100
    documents, queries = (
        [" ".join(map(str, row)) for row in grouped_draws(groups, length, 20_000, affinity)]
        for groups, length, affinity in [(topics, 100, 0.05), (np.arange(100), 10, 0.5)]
    )
    return documents, queries, [np.flatnonzero(topics == topic) for topic in range(100)]
