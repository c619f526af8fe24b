"""Measures on the wire. A new plain or enum field of `Measure` needs no code here."""

from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

from nearwise.v1 import items_pb2
from nearwise.v1 import measure_pb2 as pb
from nearwise_server.catalog.collection import Config
from nearwise_server.items.coding import sparse_rows
from nearwise_server.items.text import Analyzer
from nearwise_server.keys import KeyIndex
from nearwise_server.measures.measure import Measure, Parameters, resolve
from nearwise_server.measures.smoothing import Smoothing
from nearwise_server.rpc.enum_codec import enum_name, set_enum
from nearwise_server.rpc.item_codec import decode_plain

# Small calls repeat a few short measures, and resolving one costs as much as a search.
_LONGEST_CACHED = 256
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
    return resolve(given, config.defaults if config else None)


_cached = lru_cache(1024)(_resolved)


def decode_parameters(message: pb.Measure, analyzer: Analyzer) -> Parameters:
    """Returns the fields that are set, unchecked."""
    given: Parameters = {}
    for field, value in message.ListFields():
        if field.name == "smoothing":
            given["smoothing"] = _smoothing_parameters(value, analyzer)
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
                _encode_background(message.smoothing.background.weights, value["background"])
        elif isinstance(value, str):
            set_enum(message, name, value)
        else:
            setattr(message, name, value)


def _encode_background(message: items_pb2.Weights, background: dict[str, list[Any]]) -> None:
    features = background["features"]
    listed = message.features.strings if isinstance(features[0], str) else message.features.integers
    listed.extend(features)
    message.values.extend(background["weights"])


def encode_computed(message: pb.Computed, measure: Measure, revision: int) -> None:
    if (computed := _computed.get(measure)) is None:
        computed = pb.Computed(larger_is_nearer=measure.larger_is_nearer, unit=measure.unit)
        encode_parameters(computed.measure, {"name": measure.name} | measure.parameters)
        _computed[measure] = computed
    message.CopyFrom(computed)
    message.revision = revision
