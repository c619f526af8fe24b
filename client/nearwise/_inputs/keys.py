"""Ids, features and nodes: all strings, or all 64-bit integers. A UUID is its string."""

import itertools
import operator
import sys
from collections import defaultdict
from collections.abc import Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from nearwise._errors import InvalidInput, show
from nearwise._inputs.foreign import Values, in_any_order, is_polars_type, values_of
from nearwise._inputs.scalars import Label, Strings, as_list, at, check_text, refuse_missing
from nearwise._types import Ints
from nearwise.v1 import keys_pb2
from nearwise.wire import put_array

KEY_TYPES = (str, int, np.integer, UUID)
_SIGNED_TYPES = {int, np.int32, np.int64}
INT64_RANGE = range(-(1 << 63), 1 << 63)


class Keys:
    """Checked keys, which can be written a span at a time."""

    def __init__(self, values: Ints | Strings) -> None:
        self.values = values
        self.nbytes = values.nbytes

    def __len__(self) -> int:
        return len(self.values)

    def sizes(self) -> Ints:
        return self.values.sizes() if isinstance(self.values, Strings) else np.full(len(self), 8)

    def to_list(self) -> list[Any]:
        return self.values.values if isinstance(self.values, Strings) else self.values.tolist()

    def take(self, positions: NDArray[Any]) -> "Keys":
        if not isinstance(self.values, Strings):
            return Keys(self.values[positions])
        return Keys(Strings(list(map(self.values.values.__getitem__, positions.tolist())), str))

    def write(self, message: Any, span: slice = slice(None)) -> None:
        """Fills a message that has `strings` and `integers`."""
        if isinstance(self.values, Strings):
            message.strings.extend(self.values.values[span])
        else:
            put_array(message, "integers", self.values[span])
        message.SetInParent()


def as_keys(keys: Any, field: str) -> Keys:
    """Reads a list of keys. One bare key is a list of one, and a dict lists its keys."""
    if isinstance(keys, Mapping):
        keys = list(keys)
    return checked_keys(
        [keys] if isinstance(keys, KEY_TYPES) else values_of(keys, field), at(field)
    )


def as_key_set(keys: Any, field: str) -> Keys:
    """As `as_keys`, where their order means nothing."""
    return as_keys(in_any_order(keys), field)


def checked_keys(values: Values, label: Label) -> Keys:
    if not len(values):
        return Keys(np.empty(0, np.int64))
    if isinstance(values, np.ndarray):
        refuse_missing(values, label)
        if values.ndim == 1 and values.dtype.kind in "iu" and _fits(values):
            return Keys(np.asarray(values, np.int64))
        values = as_list(values)
    try:
        if isinstance(values[0], str):
            return Keys(Strings(values, label))
        if set(map(type, values)) <= _SIGNED_TYPES:
            return Keys(np.array(values, np.int64))
    except (InvalidInput, OverflowError):
        pass
    converted = list(map(_converted, values))
    if any(map(operator.is_not, converted, values)):
        return checked_keys(converted, label)
    for position, value in enumerate(values):
        _check_key(value, label(position))
        if isinstance(value, str) != isinstance(values[0], str):
            raise InvalidInput(
                f"{label(position)} is {show(value)}, but {label(0)} is {show(values[0])}; "
                "use all strings or all integers"
            )
    return Keys(np.array(values, np.int64))


def _converted(key: Any) -> Any:
    """Returns a UUID as a string, and a whole decimal, as databases give ids, as an integer."""
    if isinstance(key, Decimal) and key.is_finite() and abs(key) < 2**64 and key == int(key):
        return int(key)
    return str(key) if isinstance(key, UUID) else key


def _fits(integers: NDArray[Any]) -> bool:
    return integers.dtype != np.uint64 or int(integers.max()) in INT64_RANGE


def _check_key(key: object, name: str) -> None:
    if isinstance(key, str):
        check_text(key, name)
    elif isinstance(key, bool | np.timedelta64) or not isinstance(key, int | np.integer):
        raise InvalidInput(f"{name} is {show(key)}, not a string or an integer")
    elif int(key) not in INT64_RANGE:
        raise InvalidInput(
            f"{name} is {show(key)}, which does not fit a signed 64-bit integer; use strings"
        )


def write_key(message: keys_pb2.Key, key: Any, field: str) -> None:
    _check_key(key := _converted(key), field)
    if isinstance(key, str):
        message.text = key
    else:
        message.integer = int(key)


def one_key(key: Any, field: str) -> Keys:
    return checked_keys([key], lambda _: field)


def coded_keys(keys: Any, label: Label) -> tuple[Keys, NDArray[np.integer[Any]] | None]:
    """Returns integer keys as they are, and strings as the distinct ones and a code for each."""
    if is_polars_type(keys, "String", "Categorical", "Enum") and not keys.null_count():
        text = keys.cast(str)
        distinct = text.unique(maintain_order=True)
        # A lazy cast runs on every core.
        coded = text.to_frame().lazy().cast(sys.modules["polars"].Enum(distinct)).collect()
        codes = coded.to_series().to_physical().to_numpy()
        return checked_keys(distinct.to_list(), label), codes
    values = values_of(keys, "features")
    if len(values) and isinstance(values[0], UUID):
        values = list(map(_converted, values))
    if not len(values) or not isinstance(values[0], str):
        return checked_keys(values, label), None
    code_of: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, values), np.int32, len(values))
        return checked_keys(list(code_of), label), codes
    except (InvalidInput, TypeError):
        checked_keys(values, label)  # Refuses again, with the position among all the keys.
        raise
