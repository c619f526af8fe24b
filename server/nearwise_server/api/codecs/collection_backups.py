"""Checks a collection in a backup, which is a checkpoint in the format of `collections/log.py`.

Kernels check no bounds, so the shape of each chunk is checked before it is read. Reading it then
refuses what a write would, such as a weight that is not finite or a feature listed twice.
"""

import json
from collections.abc import Iterable
from dataclasses import fields
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from nearwise.v1 import measure_pb2, schema_pb2
from nearwise_server.api.codecs.measures import decode_parameters, encode_parameters
from nearwise_server.api.codecs.schemas import decode_schema, encode_schema
from nearwise_server.api.codecs.tables import check_names
from nearwise_server.catalog.collections.collection import Collection, Config
from nearwise_server.catalog.state import Chunk, Kind, Settings
from nearwise_server.collection.text_file import NO_TEXT, decoded
from nearwise_server.core.arrays import Array, Ints, offsets_of
from nearwise_server.core.errors import Damaged, quote
from nearwise_server.core.keys import Keys, are_strings
from nearwise_server.core.limits import KEY_CHARACTERS, REQUEST_BYTES
from nearwise_server.core.parallel import check_cancelled
from nearwise_server.items import columns, metadata
from nearwise_server.items.attributes import Attributes, from_json
from nearwise_server.items.batch import Batch, Records
from nearwise_server.items.records import TYPES, check_sizes
from nearwise_server.items.text import Analyzer

# For each kind of collection, the fields that a chunk of items must have, and those that it may.
_PUT_FIELDS = {
    "sparse": ({"offsets", "features", "codes"}, {"weights", "text", "text_sizes"}),
    "dense": ({"offsets", "width"}, {"weights"}),
    "records": ({"records", "attributes"}, set()),
}


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Damaged(fault)


def restore_collection(
    kind: Kind[Collection], settings: Settings, chunks: Iterable[Chunk]
) -> tuple[Settings, Collection]:
    """Returns the settings as a request would have made them, and the collection."""
    analyzer, measure = _analyzer(settings["analyzer"]), measure_pb2.Measure()
    encode_parameters(measure, settings["measure"], bulky=True)
    settings = settings | {"measure": decode_parameters(measure, analyzer)}
    config = Config.from_settings(settings)
    require(config.kind in _PUT_FIELDS and type(config.store_text) is bool, "a setting is unknown")
    config.check()
    collection = kind.restore(settings, map(_ChunkChecker(config).checked, chunks))
    scorer = collection.snapshot.checker(config.measure)
    for items in collection.snapshot.live_items():
        check_cancelled()
        side, rows = collection.snapshot.side(items), np.arange(len(items))
        scorer.check(side)
        scorer.check_support(side, rows, side, rows)
    return settings, collection


class _ChunkChecker:
    """Remembers what the chunks so far have fixed, so that later ones must agree."""

    def __init__(self, config: Config) -> None:
        self._config, self._width = config, 0
        self._attributes: Attributes | None = None
        self._schema: metadata.Schema = {}

    def checked(self, chunk: Chunk) -> Chunk:
        if "attributes" in chunk:
            self._check_attributes(from_json(json.loads(bytes(chunk["attributes"]))))
        if "width" in chunk:
            self._check_width(*_array(chunk, "width", np.int64).tolist())
        if "ids" in chunk:
            self._check_items(chunk, _keys(chunk, "ids"))
        elif chunk.keys() == {"analyzer"}:
            _analyzer(json.loads(bytes(chunk["analyzer"])))
        elif chunk.keys() == {"names"}:
            names = _array(chunk, "names", object)
            count = len(names) if self._config.kind == "sparse" else self._width
            require(len(set(names)) == len(names) == count, "`names` do not fit the vectors")
        else:
            for name in chunk.keys() - {"width", "attributes"}:
                require(name in ("id_type", "feature_type"), f"a chunk has the field {quote(name)}")
                require(not len(_keys(chunk, name)), f"`{name}` is not empty")
        return chunk

    def _check_width(self, width: int) -> None:
        if self._config.kind == "dense":
            fits = 0 <= width <= REQUEST_BYTES and self._width in (0, width)
        else:
            fits = width == len(self._attributes or ())
        require(fits, f"a width of {width} does not fit the collection")
        self._width = width

    def _check_attributes(self, attributes: Attributes) -> None:
        require(self._config.kind == "records" and attributes, "it has a schema but no records")
        require(self._attributes in (None, attributes), "it has two schemas")
        encode_schema(message := schema_pb2.Schema(), attributes)
        decode_schema(message)
        listed = [each.name for each in self._config.measure.attributes]
        require(listed in ([], [each.name for each in attributes]), "it has two schemas")
        for each in attributes:
            is_known = each.holds == "" or (each.holds in TYPES and each.kind)
            takes_text = each.kind in ("nominal", "binary") or each.levels is not None
            fault = f"column {quote(each.name)} cannot hold {quote(each.holds)}"
            require(is_known and (takes_text or each.holds != "text"), fault)
        self._attributes = attributes

    def _check_items(self, chunk: dict[str, Any], ids: Keys) -> None:
        needed, optional = _PUT_FIELDS[self._config.kind]
        given = chunk.keys() - optional - {"ids", "metadata"}
        require(given == needed and len(ids), f"a chunk has the fields {quote(sorted(chunk))}")
        if "metadata" in chunk:
            frame = _table(chunk, "metadata", len(ids))
            self._schema = metadata.merged_schema(
                self._schema, frame, lambda row: f"id {quote(ids[row])}"
            )
        if "text" in chunk or "text_sizes" in chunk:
            self._check_texts(chunk["text"], _array(chunk, "text_sizes", np.int32, len(ids)))
        if "records" in chunk:
            self._check_records(_table(chunk, "records", len(ids)), ids)
        else:
            self._check_rows(chunk, _array(chunk, "offsets", np.int64, len(ids) + 1))

    def _check_rows(self, chunk: Chunk, offsets: Ints) -> None:
        require(offsets[0] == 0 and (offsets[1:] >= offsets[:-1]).all(), "`offsets` do not rise")
        if "weights" in chunk:
            _array(chunk, "weights", np.float64, offsets[-1])
        if "width" in chunk:
            fit = self._width and (np.diff(offsets) == self._width).all()
            require(fit, "`offsets` do not fit the width")
            return
        codes, features = _array(chunk, "codes", np.int32, offsets[-1]), _keys(chunk, "features")
        require(((codes >= 0) & (codes < len(features))).all(), "a code points at no feature")

    def _check_records(self, frame: pl.DataFrame, ids: Keys) -> None:
        attributes = self._attributes or ()
        require(frame.columns == [each.name for each in attributes], "records have other columns")
        for attribute, column in zip(attributes, frame, strict=True):
            is_level = attribute.holds and attribute.levels is not None
            fits = is_level or column.dtype in (columns.NOTHING, TYPES.get(attribute.holds))
            require(fits, f"column {quote(column.name)} is not of the type in the schema")
        check_sizes(Batch.of_records(Records(frame)), lambda row: f"id {quote(ids[row])}")

    def _check_texts(self, data: bytes, sizes: Array) -> None:
        offsets = offsets_of(np.maximum(sizes, 0).astype(np.int64))
        fit = isinstance(data, bytes) and sizes.min() >= NO_TEXT and offsets[-1] == len(data)
        require(fit, "`text_sizes` do not fit the text")
        count = len(self._config.analyzer.fields)
        for start, stop in pairwise(offsets.tolist()):
            text = decoded(data[start:stop])
            require(isinstance(text, str) or len(text or ()) == count, "a text has other fields")


def _analyzer(settings: Settings) -> Analyzer:
    analyzer, usual = Analyzer.from_settings(settings), Analyzer()
    for name in (field.name for field in fields(Analyzer)):
        is_usual = type(getattr(analyzer, name)) is type(getattr(usual, name))
        require(is_usual, f"the analyser's `{name}` is of the wrong type")
    "".join([*analyzer.stop_words, *analyzer.field_names, analyzer.stemmer_version]).encode()
    check_names(analyzer.field_names, "`fields`")
    return analyzer


def _array(chunk: Chunk, name: str, dtype: Any, length: int | None = None) -> Array:
    value = chunk[name]
    if not isinstance(value, np.ndarray) or value.dtype != dtype:
        raise Damaged(f"`{name}` is of the wrong type")
    require(length in (None, len(value)), f"`{name}` has {len(value)} values, not {length}")
    return value


def _keys(chunk: dict[str, Any], name: str) -> Keys:
    keys = _array(chunk, name, object if are_strings(np.asarray(chunk[name])) else np.int64)
    longest = max(map(len, keys.tolist()), default=0) if are_strings(keys) else 0
    require(longest <= KEY_CHARACTERS, f"one of `{name}` is over {KEY_CHARACTERS:,} characters")
    return keys


def _table(chunk: dict[str, Any], name: str, height: int) -> pl.DataFrame:
    frame = metadata.from_bytes(chunk[name])
    require(frame.height == height, f"`{name}` has {frame.height} rows, not {height}")
    return frame
