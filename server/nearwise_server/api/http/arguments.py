"""The form of each argument, found from its annotation or from its field in the contract."""

import dataclasses
import inspect
import re
import types
import typing
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from google.protobuf.descriptor import FieldDescriptor

import nearwise as nw
from nearwise._inputs.fields import SMOOTHINGS, enum_numbers
from nearwise.v1 import measure_pb2
from nearwise_server.api.http import forms
from nearwise_server.api.http.forms import (
    ANYTHING,
    FLAG,
    INTEGER,
    NULL,
    NUMBER,
    TEXT,
    Form,
    choice,
    either,
    list_of,
    map_of,
    object_of,
    unchanged,
)
from nearwise_server.api.http.values import ATTRIBUTES, TAGS
from nearwise_server.core.errors import InvalidInput, quote

_WIDE_INTEGER = re.compile(r"-?[1-9][0-9]{15,18}")


def _tagged(*tags: str) -> list[forms.Schema]:
    return [object_of({tag: TEXT}, [tag]).schema for tag in tags]


def _read_keys(keys: list[Any], _: str) -> list[Any]:
    """Beside an integer, a string can only be an integer that was too wide for JavaScript."""
    if set(map(type, keys)) != {int, str}:
        return keys
    return [int(key) if type(key) is str and _WIDE_INTEGER.fullmatch(key) else key for key in keys]


KEY = Form(
    {"anyOf": [TEXT.schema, INTEGER.schema, *_tagged("$integer")]},
    {str: unchanged, int: unchanged},
    role="key",
).named("Key", "An id, a feature or a node.")
KEYS = replace(list_of(KEY), readers={list: _read_keys})
_SCALARS = [{"type": kind} for kind in ("string", "number", "boolean", "null")]
VALUE = Form(
    {"anyOf": [*_SCALARS, *_tagged(*TAGS), KEYS.schema, map_of(ANYTHING).schema]}, {}, True
).named("Value", "A value of a field. A nested object is spread over dotted names.")
RECORD = replace(map_of(VALUE), readers={dict: unchanged})
TABLE = Form(
    either(list_of(either(RECORD, KEYS, NULL)), map_of(either(list_of(VALUE), RECORD))).schema,
    {list: unchanged, dict: unchanged},
).named("Table", "A list of rows, or an object of columns.")
_ROWS = list_of(either(list_of(VALUE), RECORD))
EDGES = replace(TABLE, schema=either(_ROWS, map_of(list_of(VALUE))).schema, role="edges").named(
    "Edges", "Lists of source, target and perhaps weight; objects with those; or columns."
)

_NUMBERS = list_of(NUMBER)


def _weights(features: list[Any], weights: list[float]) -> dict[Any, float]:
    if not len(features) == len(weights) == len(set(features)):
        raise ValueError("it needs one weight for each of its distinct features")
    return dict(zip(features, weights, strict=True))


def _set_of(**given: list[Any]) -> set[Any]:
    if not set(map(type, given["set"])) <= {int, str}:
        raise ValueError("the members of a set are strings or integers")
    return set(given["set"])


# No weight is a list, so an object that has a list under one of these keys is not weights.
_WRAPPED_ITEMS = {
    "set": object_of({"set": KEYS}, ["set"], _set_of),
    "vector": object_of({"vector": _NUMBERS}, ["vector"], lambda vector: np.array(vector, float)),
    "sample": object_of(
        {"sample": list_of(VALUE), "bins": either(INTEGER, _NUMBERS, NULL)},
        ["sample"],
        lambda sample, bins=None: nw.Sample(sample, bins),
    ),
    "features": object_of(
        {"features": KEYS, "weights": _NUMBERS}, ["features", "weights"], _weights
    ),
}


def _read_item(members: dict[str, Any], name: str) -> Any:
    for key, form in _WRAPPED_ITEMS.items():
        if type(members.get(key)) is list:
            return form.read(members, name)
    return members


ITEM = Form(
    either(TEXT, list_of(TEXT), _NUMBERS, *_WRAPPED_ITEMS.values(), RECORD).schema,
    {str: unchanged, list: unchanged, dict: _read_item},
    role="item",
).named("Item", "Text, tokens, a vector, a set, a sample, weights, a record or text by field.")
ITEMS = either(list_of(either(ITEM, NULL)), replace(map_of(list_of(VALUE)), readers=RECORD.readers))

_SMOOTHINGS = {
    name: object_of(
        {name: NUMBER} | ({} if kind is nw.Additive else {"background": either(ITEM, NULL)}),
        [name],
        lambda kind=kind, name=name, **given: kind(given.pop(name), **given),
    )
    for kind, name in SMOOTHINGS.items()
}


def _read_smoothing(members: dict[str, Any], name: str) -> Any:
    for key in members.keys() & _SMOOTHINGS.keys():
        return _SMOOTHINGS[key].read(members, name)
    raise InvalidInput(f"{name} is {quote(members)}; it needs one of {', '.join(_SMOOTHINGS)}")


SMOOTHING = Form(
    either(choice(["none"]), *_SMOOTHINGS.values()).schema,
    {**choice(["none"]).readers, dict: _read_smoothing},
).named("Smoothing", "A method and its strength.")
_ATTRIBUTE = object_of(
    {
        "kind": choice(ATTRIBUTES),
        "weight": NUMBER,
        "asymmetric": FLAG,
        "levels": either(list_of(VALUE), ITEM, NULL),
        "range": either(NUMBER, NULL),
    },
    ["kind"],
    lambda kind, **options: ATTRIBUTES[kind](**options),
).named("Attribute", "How a column of records is compared.")
WHERE = replace(map_of(ANYTHING), readers=RECORD.readers).named(
    "Where", 'Tests of metadata that must all pass, such as {"year": {"gte": 2022}}.'
)

_BY_ANNOTATION: dict[Any, Form] = {
    Any: ANYTHING,
    type(None): NULL,
    str: TEXT,
    bool: FLAG,
    int: INTEGER,
    float: NUMBER,
    **dict.fromkeys(SMOOTHINGS, SMOOTHING),
    **dict.fromkeys(ATTRIBUTES.values(), _ATTRIBUTE),
}
_BY_MARK = {"item": ITEM, "items": ITEMS, "table": TABLE, "edges": EDGES}
_BY_MESSAGE = {
    "Smoothing": SMOOTHING,
    "Weights": ITEM,
    "Schema": map_of(either(_ATTRIBUTE, NULL)),
}
_BY_SCALAR = {
    FieldDescriptor.CPPTYPE_BOOL: FLAG,
    FieldDescriptor.CPPTYPE_DOUBLE: NUMBER,
    FieldDescriptor.CPPTYPE_STRING: TEXT,
}


def form_of(annotation: Any) -> Form | None:
    """Returns None for what JSON cannot give, such as a function or a handle."""
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _BY_MARK[members[1]]
    if origin in (typing.Union, types.UnionType):
        return _union_form(members)
    if origin is Literal:
        return choice(members)
    if origin in (Iterable, Sequence, list):
        element = form_of(members[0]) or ANYTHING
        return KEYS if element == KEY else list_of(element)
    if origin in (Mapping, dict):
        return map_of(form_of(members[1]) or ANYTHING)
    if annotation in _BY_ANNOTATION:
        return _BY_ANNOTATION[annotation]
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        fields = inspect.signature(annotation).parameters
        found = {name: form_of(field.annotation) or ANYTHING for name, field in fields.items()}
        required = [name for name, field in fields.items() if field.default is field.empty]
        summary = (inspect.getdoc(annotation) or "").partition("\n")[0]
        return object_of(found, required, annotation).named(annotation.__name__, summary)
    return None


def _union_form(members: tuple[Any, ...]) -> Form | None:
    found = []
    if any(typing.get_origin(member) is np.integer for member in members):
        found, members = [KEY], tuple(each for each in members if each not in (str, int))
    words = [each for each in members if typing.get_origin(each) is Literal]
    if words:
        found.append(choice([word for each in words for word in typing.get_args(each)]))
    found += [form for each in members if each not in words and (form := form_of(each))]
    return None if found in ([], [NULL]) else either(*found)


def _field_form(field: Any) -> Form:
    if field.message_type is not None:
        return _BY_MESSAGE.get(field.message_type.name, ANYTHING)
    if field.enum_type is not None:
        # The client's refusal suggests the nearest name.
        return replace(choice(enum_numbers(field.enum_type)), readers=TEXT.readers)
    form = _BY_SCALAR.get(field.cpp_type, INTEGER)
    return list_of(either(form, list_of(form))) if field.is_repeated else form


MEASURE_PARAMETERS = {
    field.name: either(_field_form(field), NULL)
    for field in measure_pb2.Measure.DESCRIPTOR.fields
    if field.name != "name"
}
_MEASURE = _field_form(measure_pb2.Measure.DESCRIPTOR.fields_by_name["name"]).named(
    "MeasureName", "A measure of similarity or distance."
)
_CANDIDATE = either(_MEASURE, object_of({"measure": _MEASURE, **MEASURE_PARAMETERS}))
# Arguments whose annotations say too little.
BY_NAME = {
    "where": either(WHERE, NULL),
    "candidates": either(list_of(_CANDIDATE), map_of(_CANDIDATE)),
}
