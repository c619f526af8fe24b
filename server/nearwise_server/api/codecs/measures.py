"""Measures on the wire. A new plain or enum field of `Measure` needs no code here."""

from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from nearwise.v1 import items_pb2
from nearwise.v1 import measure_pb2 as pb
from nearwise.wire import put_array
from nearwise_server.api.codecs.enums import enum_name, set_enum
from nearwise_server.api.codecs.items import decode_plain
from nearwise_server.api.codecs.keys import decode_keys
from nearwise_server.api.codecs.schemas import decode_schema, encode_schema
from nearwise_server.catalog.collections.collection import Config
from nearwise_server.core.errors import InvalidInput
from nearwise_server.core.keys import KeyIndex
from nearwise_server.items.attributes import from_json, to_json
from nearwise_server.items.coding import sparse_rows
from nearwise_server.items.text import Analyzer
from nearwise_server.measures.measure import Measure, Parameters, resolve
from nearwise_server.measures.smoothing import Smoothing

# Small calls repeat a few short measures, and resolving one costs as much as a search.
_LONGEST_CACHED = 256
_BULKY = ("weights", "covariance", "precision", "schema")
_computed: WeakKeyDictionary[Measure, pb.Computed] = WeakKeyDictionary()


def decode_measure(message: pb.Measure, config: Config | None = None) -> Measure:
    """Returns a request's measure, on top of the defaults of its collection if it has one."""
    wire = message.SerializeToString()
    if config and not wire:
        return config.measure
    return (_cached if len(wire) <= _LONGEST_CACHED else _resolved)(wire, config)


def _resolved(wire: bytes, config: Config | None) -> Measure:
    given = decode_parameters(
        pb.Measure.FromString(wire), config.analyzer if config else Analyzer()
    )
    if config and given.get("schema") not in (None, config.defaults.get("schema")):
        raise InvalidInput("`schema` cannot be given with a collection; pass `weights` by column")
    return resolve(given, config.defaults if config else None)


_cached = lru_cache(1024)(_resolved)


def decode_parameters(message: pb.Measure, analyzer: Analyzer) -> Parameters:
    """Returns the fields that are set, unchecked."""
    given: Parameters = {}
    for field, value in message.ListFields():
        if field.name == "smoothing":
            given["smoothing"] = _smoothing_parameters(value, analyzer)
        elif field.name == "weights":
            features = decode_keys(value.features, "the features of `weights`").tolist()
            given["weights"] = {"features": features, "values": value.values[:]}
        elif field.name == "schema":
            given["schema"] = to_json(decode_schema(value))
        elif field.name in _BULKY:
            given[field.name] = value[:]
        else:
            given[field.name] = enum_name(message, field.name) if field.enum_type else value
    return {name: value for name, value in given.items() if value is not None}


def decode_smoothing(message: pb.Smoothing, analyzer: Analyzer) -> Smoothing:
    return Smoothing(**_smoothing_parameters(message, analyzer) or {"method": "none"})


def _smoothing_parameters(message: pb.Smoothing, analyzer: Analyzer) -> dict[str, Any] | None:
    method = message.WhichOneof("method")
    if not (message.HasField("background") or message.none or method not in (None, "none")):
        return None
    given: dict[str, Any] = {"method": method or "none"}
    if given["method"] != "none":
        given["strength"] = getattr(message, given["method"])
    if message.HasField("background"):
        batch = decode_plain([message.background], analyzer, "background")
        (rows,), space = sparse_rows(
            [(batch, lambda _: "the background")], KeyIndex("feature"), keep_zeros=True
        )
        features = space.keys_at(rows.features).tolist()
        given["background"] = {"features": features, "weights": rows.weights.tolist()}
    return given


def encode_parameters(message: pb.Measure, parameters: Parameters, *, bulky: bool = False) -> None:
    """Writes a measure, leaving out its bulky parameters unless asked."""
    for name, value in parameters.items():
        if name == "smoothing":
            setattr(message.smoothing, value["method"], value.get("strength", True))
            if bulky and "background" in value:
                _encode_weights(message.smoothing.background.weights, **value["background"])
        elif name in _BULKY:
            if bulky:
                _encode_bulky(message, name, value)
        elif isinstance(value, str):
            set_enum(message, name, value)
        else:
            setattr(message, name, value)


def _encode_bulky(message: pb.Measure, name: str, value: Any) -> None:
    if name == "weights":
        _encode_weights(message.weights, value["features"], value["values"])
    elif name == "schema":
        encode_schema(message.schema, from_json(value))
    else:
        put_array(message, name, value)


def _encode_weights(message: items_pb2.Weights, features: list[Any], weights: list[float]) -> None:
    are_strings = features and isinstance(features[0], str)
    (message.features.strings if are_strings else message.features.integers).extend(features)
    message.values.extend(weights)


def encode_computed(message: pb.Computed, measure: Measure, revision: int) -> None:
    if (computed := _computed.get(measure)) is None:
        computed = pb.Computed(larger_is_nearer=measure.larger_is_nearer, unit=measure.unit)
        encode_parameters(computed.measure, {"name": measure.name} | measure.parameters)
        _computed[measure] = computed
    message.CopyFrom(computed)
    message.revision = revision
