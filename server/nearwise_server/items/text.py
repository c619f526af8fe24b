"""Turns text into counted tokens."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import string_keys
from nearwise_server.core.limits import check_limit
from nearwise_server.items import token_spans
from nearwise_server.items.batch import Batch, Form
from nearwise_server.items.characters import all_classes, normalize

# Together these keep the longest token within the limit on a feature's length.
LONGEST_NGRAM = 16
WORD_CHARACTERS = 255
STOP_WORD_CHARACTERS = 100_000

Unit = Literal["word", "character"]
DEFAULT_N: dict[Unit, int] = {"word": 1, "character": 3}


@dataclass(frozen=True)
class Analyzer:
    """The rules by which text becomes tokens: n-grams of words or of characters."""

    unit: Unit = "word"
    min_n: int = 1
    max_n: int = 1
    stop_words: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.unit not in DEFAULT_N:
            raise InvalidInput(f"analyzer.unit is {quote(self.unit)}, not 'word' or 'character'")
        if not 1 <= self.min_n <= self.max_n:
            raise InvalidInput(
                f"analyzer needs 1 <= min_n <= max_n, but they are {self.min_n} and {self.max_n}"
            )
        check_limit("analyzer.max_n", self.max_n, LONGEST_NGRAM)
        # Analysers that differ only in the order of their stop words are equal.
        object.__setattr__(self, "stop_words", tuple(sorted(set(self.stop_words))))
        size = sum(map(len, self.stop_words))
        check_limit("the total length of analyzer.stop_words", size, STOP_WORD_CHARACTERS)

    def to_settings(self) -> dict[str, Any]:
        return {**asdict(self), "stop_words": list(self.stop_words)}

    @staticmethod
    def from_settings(settings: dict[str, Any]) -> Analyzer:
        return Analyzer(**settings)

    def tokenize(self, texts: list[str], first_position: int = 0) -> Batch:
        """Returns one item of tokens a text. The batch's features are distinct."""
        positions = range(first_position, first_position + len(texts))
        tokens = self._tokens(list(map(normalize, texts, positions)))
        distinct, codes = token_spans.intern(tokens)
        weights, forms = np.empty(len(codes)), np.empty(len(texts), np.uint8)
        weights.fill(1)
        forms.fill(Form.TOKENS.value)
        features = string_keys(distinct)
        return Batch(tokens.offsets, features, codes, weights, forms, None, first_position)

    def _tokens(self, texts: list[str]) -> token_spans.Spans:
        if self.unit == "character":
            words = self._words(texts, token_spans.WHOLE_RUNS, token_spans.TEXT_BYTES)
            return token_spans.character_ngrams(words, self.min_n, self.max_n)
        if self.max_n == 1:
            return self._words(texts, token_spans.CHARACTERS_AND_PAIRS, WORD_CHARACTERS)
        words = self._words(texts, token_spans.CHARACTERS, WORD_CHARACTERS)
        return token_spans.word_ngrams(words, self.min_n, self.max_n)

    def _words(self, texts: list[str], mode: int, longest: int) -> token_spans.Spans:
        words = token_spans.find_words(texts, mode, longest)
        if not self.stop_words:
            return words
        distinct, codes = token_spans.intern(words)
        stopped = np.fromiter(map(self._stopped.__contains__, distinct), np.bool_, len(distinct))
        return token_spans.select(words, ~stopped[codes])

    @cached_property
    def _stopped(self) -> frozenset[str]:
        """The stop words, split as text is, so that "Don't" stops "don" and "t"."""
        text = normalize(" ".join(self.stop_words), 0)
        distinct, _ = token_spans.intern(
            token_spans.find_words([text], token_spans.WHOLE_RUNS, WORD_CHARACTERS)
        )
        return frozenset(distinct)


def warm_up() -> None:
    all_classes()
    Analyzer(max_n=2).tokenize(["warm up"])
