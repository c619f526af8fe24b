"""Generated texts with topics, kept under build/ with the indexes that peers make of them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

_BUILD = Path(__file__).parent.parent / "build" / "texts"
_MEAN_LENGTH, _WORDS, _TOPICS, _WORDS_A_TOPIC = 30, 1_000_000, 2000, 5000
_TOPICAL_SHARE = 0.3
_STOP_WORDS, _COMMON_WORDS = 100, 1000
_RARE_SHARE = 1e-3  # A rare word is in fewer texts than this.


@dataclass
class TopicalTexts:
    """Each word comes from one Zipf law, or from that of its text's topic."""

    count: int

    @property
    def name(self) -> str:
        return f"generated, {self.count:,} texts of {_MEAN_LENGTH} words"

    @property
    def folder(self) -> Path:
        return _BUILD / str(self.count)

    @cached_property
    def ranks(self) -> pl.Series:
        """Each text as a list of words, numbered from the commonest."""
        path = self.folder / "ranks.arrow"
        if not path.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            _generate(self.count).write_ipc(path)
        return pl.read_ipc(path)["ranks"]

    @cached_property
    def texts(self) -> list[str]:
        words = self.ranks.cast(pl.List(pl.String)).list.join(" w")
        return ("w" + words).to_list()

    @cached_property
    def frequencies(self) -> np.ndarray:
        """The number of texts that have each word."""
        return np.bincount(self.ranks.list.unique().explode().to_numpy(), minlength=_WORDS)

    def queries(self, count: int) -> dict[str, list[list[int]]]:
        """Returns queries of each kind. A query's distinct words come from one random text."""
        ranks, frequencies = np.arange(_WORDS), self.frequencies
        kinds = {
            "2-4 rare words": (frequencies < _RARE_SHARE * self.count, 2, 4),
            "2-4 words, no stop words": (ranks >= _STOP_WORDS, 2, 4),
            "2-4 common words": (ranks < _COMMON_WORDS, 2, 4),
            "25 words": (ranks >= 0, 25, 25),
        }
        return {kind: self._drawn(count, *rule) for kind, rule in kinds.items()}

    def _drawn(self, count: int, allowed: np.ndarray, least: int, most: int) -> list[list[int]]:
        random, queries = np.random.default_rng(most), []
        while len(queries) < count:
            words = np.unique(self.ranks[int(random.integers(self.count))].to_numpy())
            words, length = words[allowed[words]], random.integers(least, most + 1)
            if len(words) >= length:
                queries.append(random.choice(words, length, replace=False).tolist())
        return queries


def _zipf(random: np.random.Generator, words: int, count: int) -> np.ndarray:
    """A log-uniform draw gives each rank a share of about 1 / rank."""
    return np.exp(random.random(count) * np.log(words)).astype(np.int32) - 1


def _generate(count: int) -> pl.DataFrame:
    random = np.random.default_rng(count)
    lengths = 1 + random.gamma(4, (_MEAN_LENGTH - 1) / 4, count).round().astype(np.int32)
    words = _zipf(random, _WORDS, lengths.sum())
    topical = (random.random(len(words)) < _TOPICAL_SHARE).nonzero()[0]
    topics = random.integers(_TOPICS, size=count, dtype=np.int32).repeat(lengths)[topical]
    own_words = _zipf(random, _WORDS // _COMMON_WORDS, (_TOPICS, _WORDS_A_TOPIC)) + 1
    own_words = own_words * _COMMON_WORDS + random.integers(_COMMON_WORDS, size=own_words.shape)
    words[topical] = own_words[topics, _zipf(random, _WORDS_A_TOPIC, len(topical))]
    owners = pl.Series(np.arange(count, dtype=np.int32).repeat(lengths)).set_sorted()
    frame = pl.DataFrame({"text": owners, "ranks": words})
    return frame.group_by("text", maintain_order=True).agg("ranks").select("ranks")
