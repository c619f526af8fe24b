"""Turns text into counted tokens."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import chain, count
from typing import Any, Literal

import numpy as np
import regex
import Stemmer

from nearwise_server.core import limits
from nearwise_server.core.arrays import Codes, Ints, offsets_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import string_keys
from nearwise_server.core.lazy import lazy
from nearwise_server.core.limits import check_limit
from nearwise_server.items import characters, folding, token_spans
from nearwise_server.items.batch import Batch, Form, Text
from nearwise_server.items.token_spans import Spans

Unit = Literal["word", "character"]
DEFAULT_N: dict[Unit, int] = {"word": 1, "character": 3}
# The first rules only lower-case text. They stay for the collections that were made under them.
FIRST_RULES, CURRENT_RULES = 1, 2
STEMMER_VERSION = ".".join(Stemmer.version().split(".")[:3])


@dataclass(frozen=True)
class Analyzer:
    """How text becomes tokens. Its attributes, as JSON, are part of the stored format."""

    unit: Unit = "word"
    min_n: int = 1
    max_n: int = 1
    stop_words: tuple[str, ...] = ()
    stem: str = ""  # A Snowball language.
    fold_accents: bool = True
    rules: int = CURRENT_RULES
    fields: tuple[tuple[str, float], ...] = ()  # Names, with what each of their tokens weighs.
    stemmer_version: str = STEMMER_VERSION

    def __post_init__(self) -> None:
        if self.unit not in DEFAULT_N:
            raise InvalidInput(f"analyzer.unit is {quote(self.unit)}, not 'word' or 'character'")
        if not 1 <= self.min_n <= self.max_n:
            raise InvalidInput(
                f"analyzer needs 1 <= min_n <= max_n, but they are {self.min_n} and {self.max_n}"
            )
        check_limit("analyzer.max_n", self.max_n, limits.LONGEST_NGRAM)
        if self.rules not in (FIRST_RULES, CURRENT_RULES):
            raise InvalidInput(f"analyzer.rules is {self.rules}, not 1 or 2")
        if self.stem and self.stem not in Stemmer.algorithms():
            known = ", ".join(Stemmer.algorithms())
            raise InvalidInput(f"analyzer.stem is {quote(self.stem)}; the languages are {known}")
        # Analysers that behave alike are equal.
        object.__setattr__(self, "stop_words", tuple(sorted(set(self.stop_words))))
        object.__setattr__(self, "fold_accents", self.fold_accents and self.rules != FIRST_RULES)
        object.__setattr__(self, "stemmer_version", self.stem and self.stemmer_version)
        object.__setattr__(self, "fields", tuple(map(tuple, self.fields)))
        size = sum(map(len, self.stop_words))
        check_limit("the total length of analyzer.stop_words", size, limits.STOP_WORD_CHARACTERS)
        _check_fields(self.fields)

    def to_settings(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_settings(settings: dict[str, Any]) -> Analyzer:
        return Analyzer(**dict(settings, rules=settings.get("rules", FIRST_RULES)))

    @property
    def field_names(self) -> list[str]:
        return [name for name, _ in self.fields]

    def tokenize(self, texts: list[str], first_position: int = 0) -> Batch:
        """Returns one item of tokens a text. The batch's features are distinct."""
        positions = range(first_position, first_position + len(texts))
        return _batch(*self._tokens(texts, positions), None, texts, first_position)

    def tokenize_fields(self, rows: list[tuple[str | None, ...]], first_position: int = 0) -> Batch:
        """As `tokenize`, for rows with one text or None a field. No n-gram spans two fields."""
        weights = [weight for _, weight in self.fields]
        texts = [
            text if text and weight else ""
            for row in rows
            for text, weight in zip(row, weights, strict=True)
        ]
        positions = first_position + np.arange(len(rows)).repeat(len(weights))
        tokens, codes, offsets = self._tokens(texts, positions.tolist())
        each = np.tile(np.array(weights, np.float64), len(rows)).repeat(np.diff(offsets))
        return _batch(tokens, codes, offsets[:: len(weights)].copy(), each, rows, first_position)

    def retokenize(self, texts: list[Any]) -> Batch:
        """Tokenises the `texts` of a batch, or kept ones, which must all be there."""
        has_fields = bool(texts) and isinstance(texts[0], tuple)
        return self.tokenize_fields(texts) if has_fields else self.tokenize(texts)

    def _tokens(self, texts: list[str], positions: Sequence[int]) -> tuple[list[str], Codes, Ints]:
        """Returns the distinct tokens, each token's position among them, and each text's offset."""
        is_ascii = all(map(str.isascii, texts))
        texts = list(map(str.lower, texts) if is_ascii else map(self._normalize, texts, positions))
        if self._unspaced_stop_words:
            texts = [self._unspaced_stop_words.sub(" ", text) for text in texts]
        if self.unit == "word" and self.max_n == 1:
            spans = self._split(texts, token_spans.CHARACTERS_AND_PAIRS, limits.WORD_CHARACTERS)
            return self._reduced(spans, both_stems=True)
        if self.unit == "word":
            spans = self._split(texts, token_spans.CHARACTERS, limits.WORD_CHARACTERS)
        else:
            spans = self._split(texts, token_spans.WHOLE_RUNS, limits.TEXT_BYTES)
        if self.stop_words or self.stem or not is_ascii:
            spans = token_spans.spelt_out(*self._reduced(spans, both_stems=False))
        ngrams = token_spans.word_ngrams if self.unit == "word" else token_spans.character_ngrams
        grams = ngrams(spans, self.min_n, self.max_n)
        return *token_spans.intern(grams), grams.offsets

    def _normalize(self, text: str, position: int) -> str:
        is_first = self.rules == FIRST_RULES
        return (
            characters.lower_case(text, position) if is_first else folding.caseless(text, position)
        )

    def _split(self, texts: list[str], mode: int, longest: int) -> Spans:
        is_first, classes = self.rules == FIRST_RULES, characters.ASCII_CLASSES
        if not all(map(str.isascii, texts)):
            classes = characters.all_classes() if is_first else folding.word_classes()
        return token_spans.find_words(texts, classes, mode, longest, keep_signs=not is_first)

    def _reduced(self, spans: Spans, both_stems: bool) -> tuple[list[str], Codes, Ints]:
        """Drops stop words, and stems and folds the rest, once for each distinct word."""
        words, codes = token_spans.intern(spans)
        plain = self._folded(words)
        if not (self.stem or self.stop_words) and plain == words:
            return words, codes, spans.offsets
        forms = [self._folded(self._stemmed(words)) if self.stem else plain]
        if self.stem and both_stems and plain != words:
            # A stemmer needs accents, but a query may lack them. Both stems stand for such a word.
            changed = [at for at, word in enumerate(words) if word != plain[at]]
            forms.append(forms[0].copy())
            for at, stem in zip(changed, self._stemmed([plain[at] for at in changed]), strict=True):
                forms[1][at] = stem
        return _recoded(forms, list(map(self._stopped.__contains__, plain)), codes, spans.offsets)

    def _folded(self, words: list[str]) -> list[str]:
        if self.rules == FIRST_RULES or all(map(str.isascii, words)):
            return words
        longest = limits.WORD_CHARACTERS if self.unit == "word" else None
        return folding.folded(words, self.fold_accents, longest)

    def _stemmed(self, words: list[str]) -> list[str]:
        if self.stemmer_version != STEMMER_VERSION:
            raise InvalidInput(
                f"this collection was stemmed by PyStemmer {self.stemmer_version}, and "
                f"{STEMMER_VERSION} may stem words differently; call reindex(), or install that one"
            )
        # A stemmer serves one thread, and its cache is of no use on distinct words.
        stems = Stemmer.Stemmer(self.stem, 0).stemWords(words)
        if all(stems):
            return list(stems)
        return [stem or word for stem, word in zip(stems, words, strict=True)]

    @lazy
    def _stop_runs(self) -> list[str]:
        """The stop words, split as text is, so that "Don't" stops "don" and "t"."""
        text = self._normalize(" ".join(self.stop_words), 0)
        spans = self._split([text], token_spans.WHOLE_RUNS, limits.WORD_CHARACTERS)
        return token_spans.intern(spans)[0]

    @lazy
    def _stopped(self) -> frozenset[str]:
        return frozenset(self._folded(self._stop_runs))

    @lazy
    def _unspaced_stop_words(self) -> regex.Pattern[str] | None:
        """Nothing marks the ends of a Chinese or Thai word, so it is cut wherever it is found."""
        if self.rules == FIRST_RULES or all(map(str.isascii, self.stop_words)):
            return None
        classes = characters.all_classes()
        words = [run for run in self._stop_runs if classes[ord(run[0])] == characters.UNSPACED]
        return regex.compile(r"\L<words>(?!\p{M})", words=words) if words else None


def _check_fields(fields: tuple[tuple[str, float], ...]) -> None:
    check_limit("the number of `fields`", len(fields), limits.TEXT_FIELDS)
    if len(dict(fields)) < len(fields):
        raise InvalidInput("`fields` lists a name twice")
    for name, weight in fields:
        if not (weight == 0 or (0 < weight < math.inf and abs(math.log10(weight)) <= 6)):
            raise InvalidInput(
                f"the weight of field {quote(name)} is {weight:g}; use 0, or from 1e-6 to 1e6"
            )


def _recoded(
    forms: list[list[str]], stopped: list[bool], codes: Codes, offsets: Ints
) -> tuple[list[str], Codes, Ints]:
    """Replaces each word by its distinct forms, of which `forms` has one list each, or by none."""
    if any(stopped):
        forms = [
            ["" if stop else word for word, stop in zip(words, stopped, strict=True)]
            for words in forms
        ]
    places = dict(zip(dict.fromkeys(chain([""], *forms)), count(-1)))
    table = np.empty((len(stopped), len(forms)), np.int32)
    for column, words in enumerate(forms):
        table[:, column] = np.fromiter(map(places.__getitem__, words), np.int32, len(words))
    table[:, 1:][table[:, 1:] == table[:, :1]] = -1
    tokens, codes = list(places)[1:], table.take(codes, axis=0).ravel()
    if table.min(initial=0) >= 0:
        return tokens, codes, offsets * len(forms)
    kept = codes >= 0
    return tokens, codes[kept], offsets_of(kept)[offsets * len(forms)]


def _batch(
    tokens: list[str], codes: Codes, offsets: Ints, weights: Any, texts: Sequence[Text], first: int
) -> Batch:
    if weights is None:
        weights = np.empty(len(codes))
        weights.fill(1)
    forms = np.empty(len(texts), np.uint8)
    forms.fill(Form.TOKENS.value)
    return Batch(offsets, string_keys(tokens), codes, weights, forms, None, first, texts=texts)


def warm_up() -> None:
    folding.word_classes()
    Analyzer(max_n=2).tokenize(["warm up"])
