"""Ids, features and nodes on the wire."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from nearwise.v1 import keys_pb2
from nearwise.wire import get_array, put_array
from nearwise_server.core.arrays import Array, Ints
from nearwise_server.core.errors import InvalidInput, LimitExceeded, quote
from nearwise_server.core.keys import (
    NO_KEYS,
    KeyIndex,
    Keys,
    are_strings,
    concatenate_keys,
    string_keys,
)
from nearwise_server.core.limits import KEY_CHARACTERS
from nearwise_server.core.memory import STRING_BYTES, budget


def decode_keys(message: keys_pb2.Keys, field: str) -> Keys:
    """Returns a message's keys. `field` names it in refusals."""
    if not message.strings:
        return get_array(message.integers, np.int64) if message.integers else NO_KEYS
    if message.integers:
        raise InvalidInput(f"{field} holds both strings and integers; use one type")
    budget.require(len(message.strings) * STRING_BYTES)
    return _checked_strings(message.strings[:], field)


def decode_key_lists(
    messages: list[keys_pb2.Keys], field_of: Callable[[int], str]
) -> tuple[Keys, list[int]]:
    """Returns the features of many items end to end, and how many each has."""
    budget.require(sum(len(message.strings) for message in messages) * STRING_BYTES)
    strings = [message.strings[:] for message in messages]
    integers = [message.integers[:] for message in messages]
    lists: list[Any] = strings if any(strings) else integers
    joined = list(chain.from_iterable(lists))
    if lists is integers:
        return np.array(joined, np.int64), list(map(len, lists))
    if any(integers) or max(map(len, joined)) > KEY_CHARACTERS:
        # One of these refuses, and names the culprit.
        concatenate_keys(
            [decode_keys(each, field_of(i)) for i, each in enumerate(messages)], "feature"
        )
    return string_keys(joined), list(map(len, lists))


def decode_key(message: keys_pb2.Key, field: str) -> Keys:
    """Returns one key as a list of one."""
    match message.WhichOneof("value"):
        case "text":
            return _checked_strings([message.text], field)
        case "integer":
            return np.array([message.integer], np.int64)
    raise InvalidInput(f"{field} is missing")


def _checked_strings(strings: list[str], field: str) -> Keys:
    if max(map(len, strings)) > KEY_CHARACTERS:
        longest = quote(max(strings, key=len))
        raise LimitExceeded(f"{field}: {longest} is longer than {KEY_CHARACTERS:,} characters")
    return string_keys(strings)


def encode_keys(message: keys_pb2.Keys, keys: Keys) -> None:
    if are_strings(keys):
        message.strings.extend(keys.tolist())
    else:
        put_array(message, "integers", keys)


def encoded_sizes(keys: Keys) -> Ints:
    """Returns an upper bound on each key's bytes on the wire."""
    if not are_strings(keys):
        return np.full(len(keys), 8, np.int64)
    return np.fromiter(map(len, keys.tolist()), np.int64, len(keys)) * 4 + 3


def encoded_sizes_at(index: KeyIndex, codes: Array) -> Ints:
    """As `encoded_sizes` for an index's keys, without touching a string."""
    order = index.order
    if not order.are_strings:
        return np.full(len(codes), 8, np.int64)
    sizes: Ints = order.values[codes + 1] - order.values[codes] + 3
    return sizes


def key_type(index: KeyIndex) -> keys_pb2.KeyType:
    if not index.is_typed:
        return keys_pb2.KEY_TYPE_UNSPECIFIED
    return keys_pb2.KEY_TYPE_STRING if are_strings(index.keys) else keys_pb2.KEY_TYPE_INTEGER
