"""Lists of strings and of numbers, checked so that a refusal can name the value at fault."""

from collections.abc import Callable, Sequence
from datetime import time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs.foreign import Values, mask_of
from nearwise._types import Floats, Ints

# Names the value at a position. It is called only to word a refusal.
Label: TypeAlias = Callable[[int], str]
NUMBER_TYPES = (Real, Decimal, np.bool_)
_STRING_OVERHEAD = 5
_SECOND: Any = np.timedelta64(1, "s")


def at(field: str) -> Label:
    return lambda position: f"{field}[{position}]"


def inside(what: str, row: Label, offsets: Ints) -> Label:
    """Names an entry of compressed rows by the row that holds it."""
    return lambda entry: f"{what} of {row(int(np.searchsorted(offsets, entry, 'right')) - 1)}"


def is_missing(value: object) -> bool:
    """Says whether a value is None, or any library's NaN, NaT or NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    if isinstance(value, Decimal):
        return value.is_nan()
    return isinstance(value, float | np.generic) and bool(value != value)


def simplified(value: Any) -> Any:
    """Returns a value of a type that the wire lacks in the nearest type that keeps its meaning."""
    if is_missing(value):
        return None
    if isinstance(value, timedelta | np.timedelta64):
        return value / (timedelta(seconds=1) if isinstance(value, timedelta) else _SECOND)
    if isinstance(value, np.datetime64) and is_date_type(value.dtype):
        return value.astype("datetime64[D]").item()
    if isinstance(value, UUID | time) or type(value).__name__ in ("Period", "Interval"):
        return str(value)
    return value


def is_date_type(dtype: np.dtype[Any]) -> bool:
    return np.datetime_data(dtype)[0] in ("Y", "M", "W", "D")


def refuse_missing(values: NDArray[Any], label: Label) -> None:
    if (mask := mask_of(values)) is not None:
        raise InvalidInput(f"{label(int(mask.reshape(-1).argmax()))} is null")


def as_list(array: NDArray[Any]) -> list[Any]:
    """As `tolist`, which would turn times in nanoseconds into integers."""
    return list(array) if array.dtype.kind in "mM" else array.tolist()


def as_numbers(values: Values, label: Label) -> Floats:
    if isinstance(values, np.ndarray):
        refuse_missing(values, label)
        if values.dtype.kind in "biuf":
            return np.asarray(values, np.float64)
        values = as_list(values.reshape(-1))
    classes = set(map(type, values))
    if any(issubclass(kind, timedelta | np.timedelta64) for kind in classes):
        return as_numbers(list(map(simplified, values)), label)
    if all(issubclass(kind, NUMBER_TYPES) for kind in classes):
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
