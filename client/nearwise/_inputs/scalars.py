"""Lists of strings and of numbers, checked so that a refusal can name the value at fault."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs.foreign import Values, mask_of
from nearwise._types import Floats, Ints

# Names the value at a position. It is called only to word a refusal.
Label: TypeAlias = Callable[[int], str]
NUMBER_TYPES = (Real, Decimal, np.bool_)
_STRING_OVERHEAD = 5


def at(field: str) -> Label:
    return lambda position: f"{field}[{position}]"


def inside(what: str, row: Label, offsets: Ints) -> Label:
    """Names an entry of compressed rows by the row that holds it."""
    return lambda entry: f"{what} of {row(int(np.searchsorted(offsets, entry, 'right')) - 1)}"


def refuse_missing(values: NDArray[Any], label: Label) -> None:
    if (mask := mask_of(values)) is not None:
        raise InvalidInput(f"{label(int(mask.reshape(-1).argmax()))} is null")


def as_numbers(values: Values, label: Label) -> Floats:
    if isinstance(values, np.ndarray):
        refuse_missing(values, label)
        if values.dtype.kind in "biuf":
            return np.asarray(values, np.float64)
        values = values.reshape(-1).tolist()
    if all(issubclass(kind, NUMBER_TYPES) for kind in set(map(type, values))):
        try:
            return np.array(values, np.float64)
        except OverflowError:
            position = max(range(len(values)), key=lambda each: abs(values[each]))
            raise InvalidInput(f"{label(position)} is too large for a float") from None
    position = next(i for i, value in enumerate(values) if not isinstance(value, NUMBER_TYPES))
    raise InvalidInput(f"{label(position)} is {show(values[position])}, not a number")


def check_text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"{name} is {show(value)}, not a string")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise InvalidInput(f"{name} is not valid Unicode: it has a lone surrogate") from None
    return value


class Strings:
    """Strings that are known to encode as UTF-8."""

    def __init__(self, values: list[str], label: Label) -> None:
        self.values = values
        try:
            joined = "".join(values)
            self._is_ascii = joined.isascii()
            length = len(joined) if self._is_ascii else len(joined.encode())
        except (TypeError, UnicodeEncodeError):
            for position, value in enumerate(values):
                check_text(value, label(position))
            raise
        self.nbytes = length + _STRING_OVERHEAD * len(values)

    def __len__(self) -> int:
        return len(self.values)

    def sizes(self) -> Ints:
        encoded: Sequence[str | bytes] = self.values
        if not self._is_ascii:
            encoded = [value.encode() for value in self.values]
        return np.fromiter(map(len, encoded), np.int64, len(self)) + _STRING_OVERHEAD
