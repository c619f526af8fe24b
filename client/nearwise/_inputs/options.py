"""The small values that configure a call."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol, TypeAlias

from nearwise._types import ItemLike, Key


@dataclass(frozen=True)
class Additive:
    """Smooths counts c with total n on a support of size V: (c + alpha) / (n + alpha V)."""

    alpha: float = 1.0


@dataclass(frozen=True)
class Dirichlet:
    """Smooths counts c with total n towards a background g: (c + mu g) / (n + mu).

    The default background is the collection's pooled counts, or uniform without a collection.
    """

    mu: float
    background: ItemLike = None


@dataclass(frozen=True)
class JelinekMercer:
    """Mixes counts c with total n and a background g: (1 - weight) c / n + weight g.

    The default background is the collection's pooled counts, or uniform without a collection.
    """

    weight: float
    background: ItemLike = None


Smoothing: TypeAlias = Additive | Dirichlet | JelinekMercer | Literal["none"]


@dataclass(frozen=True)
class Analyzer:
    """How text becomes tokens: n-grams of words, or of characters for names and misspellings.

    `min_n` is 1 for words and 3 for characters unless given, and `max_n` is `min_n`. Stop words
    are dropped before n-grams are formed, and the other words are stemmed if `stem` names a
    Snowball language, such as "english". `rules` is 1 in a collection from version 0.1, whose text
    is only lower-cased.
    """

    unit: Literal["word", "character"] = "word"
    _: KW_ONLY
    min_n: int | None = None
    max_n: int | None = None
    stop_words: Sequence[str] = ()
    stem: str | None = None
    fold_accents: bool = True
    rules: int | None = None


class _Named(Protocol):
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Within:
    """Limits a search to the ids that are at most `radius` from `source` in a graph.

    With `hops`, distance counts edges and ignores their weights.
    """

    graph: str | _Named
    source: Key
    radius: float
    hops: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "graph", getattr(self.graph, "name", self.graph))
