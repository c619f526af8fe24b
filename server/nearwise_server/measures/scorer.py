"""A measure made ready for one call, and the items that it refuses."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from nearwise_server.core.arrays import Array, Bools, Bytes, Floats, Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.lazy import lazy
from nearwise_server.items.attributes import Attributes
from nearwise_server.items.batch import Form
from nearwise_server.items.coding import FeatureSpace
from nearwise_server.items.rows import (
    ABOVE_ONE,
    NEGATIVE,
    NOT_BINARY,
    PROPORTIONS,
    SMALL,
    Describe,
    Rows,
)
from nearwise_server.measures import formula as f
from nearwise_server.measures.definition import score_pairs
from nearwise_server.measures.formula import Formula
from nearwise_server.measures.measure import Measure
from nearwise_server.measures.pair import new_pair
from nearwise_server.measures.recent_writes import Journal
from nearwise_server.measures.registry import Family
from nearwise_server.measures.smoothing import proportions_refusal

NO_OVERLAPS: Bools = np.empty(0, np.bool_)


class Side:
    """The items of one operand. `forms` says how they were given, if they were inline."""

    def __init__(self, rows: Rows, describe: Describe, forms: Bytes | None = None) -> None:
        self.rows, self.describe, self.forms = rows, describe, forms
        self.traits, self.any_traits, self.longest = rows.survey()

    def __len__(self) -> int:
        return self.rows.height

    def between(self, start: int, stop: int) -> "Side":
        if stop - start == len(self):
            return self
        forms = None if self.forms is None else self.forms[start:stop]
        return Side(self.rows.between(start, stop), lambda row: self.describe(start + row), forms)


@dataclass(frozen=True)
class Scorer:
    measure: Measure
    formula: Formula
    space: FeatureSpace
    attributes: Attributes = ()  # The columns, if the items are records.
    journal: Journal | None = None  # Of the statistics in the formula.

    @lazy
    def signed_traits(self) -> int:
        """The traits of rows that have a negative weight after weighting."""
        return 0 if self.formula.binary else NEGATIVE | SMALL * self.formula.sublinear

    @lazy
    def suspect_traits(self) -> int:
        """The traits of rows that `check` or `check_support` may refuse."""
        formula, spec = self.formula, self.measure.spec
        traits = NEGATIVE * formula.sublinear | self.signed_traits * spec.non_negative
        traits |= NOT_BINARY * (formula.dense and spec.family is Family.SET and not formula.binary)
        traits |= ABOVE_ONE * (formula.code == f.FUZZY)
        return traits | PROPORTIONS * (formula.smoothing in (f.ADDITIVE, f.DIRICHLET))

    def check(self, side: Side) -> None:
        """Refuses items that the measure cannot read."""
        name = self.measure.name
        if signed := side.any_traits & self.suspect_traits & (NEGATIVE | SMALL):
            floor = 0 if signed & NEGATIVE else 1 / np.e
            needs = "`sublinear_tf`" if self.formula.sublinear else name
            advice = f"{needs} needs weights of at least {floor:.3g}"
            self._refuse(side, side.traits & signed, lambda w: (w < floor) & (w != 0), advice)
        if side.any_traits & self.suspect_traits & ABOVE_ONE:
            advice = f"{name} needs memberships from 0 to 1"
            self._refuse(side, side.traits & ABOVE_ONE, lambda w: w > 1, advice)
        if self.measure.spec.columns and len(side.rows.weights):
            self._check_columns(side)
        self.check_forms(side)

    def check_forms(self, side: Side) -> None:
        """Refuses items that were given in a form which the measure would misread."""
        if self.measure.spec.family is Family.SET and not self.formula.binary:
            self._check_vectors_are_binary(side)
        if self.formula.code == f.HAMMING and side.forms is not None:
            tokens = side.forms == Form.TOKENS
            if tokens.any():
                raise InvalidInput(
                    f"{side.describe(int(tokens.argmax()))} is text or a list of tokens, which "
                    "has no positions for hamming; pass sets, weights or vectors"
                )

    def check_support(self, left: Side, left_rows: Ints, right: Side, right_rows: Ints) -> None:
        """Refuses pairs that `dimension` is too small for, or whose smoothing would swamp them."""
        dimension, smoothing = self.formula.dimension, self.measure.smoothing
        proportions = (left.any_traits | right.any_traits) & self.suspect_traits & PROPORTIONS
        if not proportions and not 0 < dimension < len(self.space):
            return
        counter = self.formula._replace(code=f.SUPPORT, transform=f.NO_TRANSFORM)
        support = score(counter, left, left_rows, right, right_rows)
        if dimension and (support > dimension).any():
            n = int(support.argmax())
            items = dict.fromkeys([left.describe(left_rows[n]), right.describe(right_rows[n])])
            raise InvalidInput(
                f"`dimension` is {dimension:.0f}, but with {' and '.join(items)} "
                f"there are {support[n]:.0f} features"
            )
        if proportions and smoothing:
            swamps = smoothing.swamps_proportions(np.maximum(support, dimension))
            for side, rows in ((left, left_rows), (right, right_rows)):
                swamped = rows[(side.traits[rows] & PROPORTIONS != 0) & swamps]
                if len(swamped):
                    raise proportions_refusal(side.describe(swamped[0]))

    def _check_columns(self, side: Side) -> None:
        names, limits = zip(*self.measure.spec.columns, strict=True)
        values = side.rows.weights.reshape(len(side), -1)
        for row, column in np.argwhere(np.abs(values) > limits)[:1]:
            raise InvalidInput(
                f"{side.describe(row)}: its {names[column]} is {values[row, column]:g}, but must "
                f"be from {-limits[column]:g} to {limits[column]:g}; "
                f"{self.measure.name} reads vectors as ({', '.join(names)})"
            )

    def _check_vectors_are_binary(self, side: Side) -> None:
        if not side.any_traits & NOT_BINARY:
            return
        vectors = self.formula.dense if side.forms is None else side.forms == Form.VECTOR
        advice = (
            f"{self.measure.name} needs a vector of 0 and 1. If the numbers are members, pass a "
            'set (nw.Sets for rows); to count every non-zero as 1, pass weighting="binary"'
        )
        self._refuse(
            side, (side.traits & NOT_BINARY) * vectors, lambda w: (w != 0) & (w != 1), advice
        )

    def _refuse(
        self, side: Side, flagged: Array, is_bad: Callable[[Floats], Bools], advice: str
    ) -> None:
        if not flagged.any():
            return
        row = int(flagged.nonzero()[0][0])
        item = side.rows.between(row, row + 1)
        entry = int(is_bad(item.weights).argmax())
        feature = entry if self.formula.dense else self.space.keys_at(item.features)[entry]
        raise InvalidInput(
            f"{side.describe(row)}: feature {quote(feature)} has weight "
            f"{item.weights[entry]:g}, but {advice}"
        )


def score(
    formula: Formula,
    left: Side,
    left_rows: Ints,
    right: Side,
    right_rows: Ints,
    overlaps: Bools = NO_OVERLAPS,
) -> Floats:
    """Returns the reported score of each pair of rows."""
    scores, pair = np.empty(len(left_rows)), new_pair(left.longest + right.longest)
    score_pairs(formula, left.rows, left_rows, right.rows, right_rows, pair, scores, overlaps)
    return scores
