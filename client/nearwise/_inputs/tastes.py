"""The liked and disliked ids that a recommendation starts from."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from nearwise._errors import InvalidInput
from nearwise._inputs.foreign import values_of
from nearwise._inputs.keys import as_keys
from nearwise._inputs.scalars import as_numbers
from nearwise._types import Ints, KeysLike
from nearwise.v1 import search_service_pb2
from nearwise.wire import put_array

Opinions: TypeAlias = Mapping[Any, float] | KeysLike


def as_taste(positive: Opinions, negative: Opinions | None, suffix: str = "") -> Any:
    taste = search_service_pb2.Taste()
    for side, opinions in (("positive", positive), ("negative", negative)):
        if opinions is not None:
            name = side + suffix
            as_keys(opinions, name).write(getattr(taste, side))
            if isinstance(opinions, Mapping):
                weights = as_numbers(list(opinions.values()), f"a weight of {name}".format)
                put_array(taste, f"{side}_weights", weights)
    return taste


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
