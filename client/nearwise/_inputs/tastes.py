"""The liked and disliked ids that a recommendation starts from."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from nearwise._errors import InvalidInput
from nearwise._inputs.foreign import is_instance, values_of
from nearwise._inputs.keys import as_key_set
from nearwise._inputs.scalars import as_numbers
from nearwise._types import Ints, KeysLike
from nearwise.v1 import search_service_pb2
from nearwise.wire import put_array

Opinions: TypeAlias = Mapping[Any, float] | KeysLike


def as_taste(positive: Opinions, negative: Opinions | None, suffix: str = "") -> Any:
    taste = search_service_pb2.Taste()
    for side, opinions in (("positive", positive), ("negative", negative)):
        if opinions is not None and not (isinstance(opinions, dict | list) and not opinions):
            name = side + suffix
            _refuse_labelled(opinions, name)
            as_key_set(opinions, name).write(getattr(taste, side))
            if isinstance(opinions, Mapping):
                weights = as_numbers(list(opinions.values()), f"a weight of {name}".format)
                put_array(taste, f"{side}_weights", weights)
    return taste


def _refuse_labelled(column: Any, name: str) -> None:
    """A column cut from a frame has a name of its own, and an index without one."""
    if not is_instance(column, "pandas", "Series"):
        return
    is_numbered = column.index.dtype.kind in "iu" and column.index.name is None
    if not is_numbered or (column.name is None and list(column.index) != list(range(len(column)))):
        raise InvalidInput(
            f"{name} is a Series whose ids may be its index or its values. For weights by id "
            "write series.to_dict(). For a list of ids write series.to_list()."
        )


class Tastes:
    def __init__(self, messages: list[search_service_pb2.Taste]) -> None:
        self.messages = messages

    def __len__(self) -> int:
        return len(self.messages)

    @property
    def nbytes(self) -> int:
        return int(self.sizes().sum())

    def sizes(self) -> Ints:
        return np.array([taste.ByteSize() + 5 for taste in self.messages], np.int64)


def as_tastes(positives: Iterable[Opinions], negatives: Iterable[Opinions | None] | None) -> Tastes:
    likes = values_of(positives, "positives")
    dislikes = [None] * len(likes) if negatives is None else values_of(negatives, "negatives")
    if len(likes) != len(dislikes):
        raise InvalidInput(f"there are {len(likes):,} positives but {len(dislikes):,} negatives")
    return Tastes([as_taste(likes[i], dislikes[i], f"s[{i}]") for i in range(len(likes))])
