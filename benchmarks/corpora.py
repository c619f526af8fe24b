"""The collections that search is timed on: real ones from a folder, or generated look-alikes."""

import gzip
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp
from sklearn.feature_extraction.text import CountVectorizer

from nearwise_server.core.arrays import offsets_of

QUERIES = 2000
# The words of Nearwise's default analyser, on text in Latin script. C++ and C# keep their signs.
WORDS = r"(?u)\b[A-Za-z](?:\+\+|#)|\w+"


@dataclass
class Corpus:
    name: str
    counts: sp.csr_array
    texts: list[str] | None = None

    def __len__(self) -> int:
        return self.counts.shape[0]

    @cached_property
    def sample(self) -> np.ndarray:
        """Rows to use as queries, drawn at random."""
        return np.random.default_rng(0).choice(
            len(self), QUERIES if len(self) < 500_000 else QUERIES // 2, replace=False
        )

    def tokens(self) -> list[list[str]]:
        """Returns each row's words, or without texts its features as words."""
        if self.texts:
            return [re.findall(WORDS, text.lower()) for text in self.texts]
        names = np.array([str(feature) for feature in range(self.counts.shape[1])], object)
        words = names[self.counts.indices.repeat(self.counts.data.astype(int))]
        ends = np.cumsum(self.counts.sum(axis=1)).astype(int)[:-1]
        return [row.tolist() for row in np.split(words, ends)]


def _of_rows(name: str, rows: list[list[int]]) -> Corpus:
    features = np.concatenate(rows).astype(np.int32)
    offsets = offsets_of(np.array([len(row) for row in rows])).astype(np.int32)
    return Corpus(name, sp.csr_array((np.ones(len(features)), features, offsets)).sorted_indices())


def _of_texts(name: str, texts: list[str]) -> Corpus:
    counts = CountVectorizer(token_pattern=WORDS, dtype=np.float64).fit_transform(texts)
    return Corpus(name, sp.csr_array(counts).sorted_indices(), texts)


def generated(
    count: int, length: int, features: int, *, binary: bool = False, skew: float = 1.0
) -> Corpus:
    """Returns rows of about `length` draws from a Zipf law."""
    random = np.random.default_rng(count + length)
    lengths = 1 + random.gamma(3, (length - 1) / 3, count).round().astype(np.int32)
    shares = np.cumsum(1 / np.arange(1, features + 1) ** skew)
    drawn = (shares / shares[-1]).searchsorted(random.random(lengths.sum())).astype(np.int32)
    offsets = offsets_of(lengths).astype(np.int32)
    counts = sp.csr_array((np.ones(len(drawn)), drawn, offsets), shape=(count, features))
    counts.sum_duplicates()
    kind = "sets" if binary else "documents"
    return Corpus(f"generated, {count:,} {kind} of {length}", counts.sign() if binary else counts)


def _generated_texts(count: int, length: int, features: int) -> Corpus:
    corpus = generated(count, length, features)
    return _of_texts(corpus.name, [" ".join(words) for words in corpus.tokens()])


def short_texts(data: Path | None) -> Corpus:
    if data is None:
        return _generated_texts(100_000, 12, 50_000)
    return _of_texts(
        "WordNet", pl.read_parquet(data / "text/wordnet-glosses.parquet")["text"].to_list()
    )


def long_texts(data: Path | None) -> Corpus:
    if data is None:
        return _generated_texts(20_000, 120, 50_000)
    return _of_texts(
        "Reuters", pl.read_parquet(data / "text/reuters21578.parquet")["text"].to_list()
    )


def baskets(data: Path | None) -> Corpus:
    if data is None:
        return generated(90_000, 10, 16_000, binary=True)
    with gzip.open(data / "sets/retail.dat.gz", "rt") as lines:
        return _of_rows("retail baskets", [list(map(int, line.split())) for line in lines])


def fingerprints(data: Path | None) -> Corpus:
    if data is None:
        return generated(40_000, 50, 2048, binary=True)
    frame = pl.read_parquet(data / "molecules/hiv-morgan2-2048.parquet")
    return _of_rows("HIV fingerprints", frame["features"].to_list())


def topics(count: int) -> np.ndarray:
    """Returns distributions over 64 topics."""
    return np.random.default_rng(count).dirichlet(np.full(64, 0.5), count)
