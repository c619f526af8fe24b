"""How JSON writes each result. A result is an object, with at most one list that can be long."""

import dataclasses
import functools
import inspect
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

import nearwise as nw
from nearwise._operation import Handle
from nearwise._results.details import Described, read_details
from nearwise._types import Floats, Ints
from nearwise_server.api.http import forms
from nearwise_server.api.http.arguments import ITEM
from nearwise_server.api.http.forms import Schema, component, object_schema
from nearwise_server.api.http.values import attribute_names, encode, encode_lines, plain

_VALUES_PER_CHUNK = 2048
_ID = component(
    "Id",
    {
        "anyOf": [{"type": "string"}, {"type": "integer"}],
        "description": "A key in a result. An integer beyond 2^53 - 1 is a string.",
    },
)
_NUMBER, _INTEGER, _FLAG = forms.NUMBER.schema, forms.INTEGER.schema, forms.FLAG.schema
_OBJECT = forms.map_of(forms.ANYTHING).schema
_TEXT = forms.either(forms.TEXT, forms.map_of(forms.TEXT), forms.NULL).schema
_SCALARS = {str: forms.TEXT.schema, int: _INTEGER, float: _NUMBER, bool: _FLAG}


def _list(schema: Schema) -> Schema:
    return {"type": "array", "items": schema}


def schema_of(annotation: Any) -> Schema:
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if annotation in (Floats, Ints):
        return _list({"anyOf": [_NUMBER, _list(_NUMBER)]} if annotation == Floats else _INTEGER)
    if origin in (typing.Union, types.UnionType):
        return {"anyOf": [schema_of(member) for member in members]}
    if origin is Literal:
        return {"type": "string", "enum": list(members)}
    if origin in (list, tuple):
        is_uniform = len(set(members) - {...}) == 1
        return _list(schema_of(members[0]) if is_uniform else {})
    if origin is dict:
        return {"type": "object", "additionalProperties": schema_of(members[1]) or True}
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        return _dataclass_schema(annotation)
    return forms.NULL.schema if annotation is type(None) else _SCALARS.get(annotation, {})


def _dataclass_schema(kind: type) -> Schema:
    if kind.__module__.startswith("nearwise._inputs"):  # An option, written as a request has it.
        return _OBJECT
    hints = typing.get_type_hints(kind)
    properties = {
        name: schema_of(hints.get(name) or getattr(kind, name).fget.__annotations__.get("return"))
        for name in attribute_names(kind)
    }
    summary = (inspect.getdoc(kind) or "").partition("\n")[0]
    return component(
        kind.__name__, object_schema(properties, properties) | {"description": summary}
    )


def _row(name: str, required: dict[str, Schema], **optional: Schema) -> Schema:
    return component(name, object_schema(required | optional, required))


def _rows(span: slice, **columns: Any) -> list[dict[str, Any]]:
    """Makes rows of a span of columns. A column that is None is left out."""
    given = {name: plain(column[span]) for name, column in columns.items() if column is not None}
    return [dict(zip(given, row, strict=True)) for row in zip(*given.values(), strict=True)]


def _hits(hits: nw.Hits, span: slice = slice(None)) -> list[dict[str, Any]]:
    if type(hits) is nw.Hits and hits.metadata is None and hits.texts is None:
        pairs = zip(hits.ids[span], hits.scores[span].tolist(), strict=True)
        return [{"id": plain(key), "score": plain(score)} for key, score in pairs]
    marks = {name: getattr(hits, name, None) for name in ("popular", "because")}
    return _rows(
        span, id=hits.ids, score=hits.scores, metadata=hits.metadata, text=hits.texts, **marks
    )


def _stored(stored: nw.StoredItem) -> dict[str, Any]:
    row = {"id": plain(stored.id), "item": plain(stored.item), "metadata": plain(stored.metadata)}
    return row if stored.text is None else row | {"text": stored.text}


def _groups(found: nw.Duplicates, span: slice) -> list[dict[str, Any]]:
    groups = range(len(found))[span]
    bounds = found.flat_groups.searchsorted(np.arange(groups.start, groups.stop + 1)).tolist()
    members = map(slice, bounds, bounds[1:])
    return [plain({"ids": found.flat_ids[at], "scores": found.flat_scores[at]}) for at in members]


@dataclass(frozen=True)
class Listing:
    """A result that is a list of rows, with a few attributes beside them."""

    name: str
    row: Schema
    rows: Callable[[Any, slice], list[Any]]
    attributes: Mapping[str, Schema] = field(default_factory=dict)
    count: Callable[[Any], int] = len
    size: Callable[[Any], int] | None = None  # The number of values, if a row has many.


_HIT = _row(
    "Hit",
    {"id": _ID, "score": _NUMBER},
    metadata=_OBJECT,
    text=_TEXT,
    popular=_FLAG,
    because=_list(_ID),
)
_STORED = _row("StoredItem", {"id": _ID, "item": ITEM.schema, "metadata": _OBJECT}, text=_TEXT)
_SHARES = dict.fromkeys(("contribution", "left", "right"), _NUMBER)
_MATRIX = {"anyOf": [_list(_list(_NUMBER)), forms.NULL.schema]}
_LISTINGS: dict[type, Listing] = {
    nw.Hits: Listing("hits", _HIT, _hits),
    nw.HitsBatch: Listing(
        "results",
        _row("QueryHits", {"hits": _list(_HIT)}),
        lambda batch, span: [{"hits": _hits(hits)} for hits in batch[span]],
        size=lambda batch: len(batch.flat_ids),
    ),
    nw.Paths: Listing(
        "paths",
        schema_of(nw.Path),
        lambda paths, span: plain(paths[span]),
        size=lambda paths: len(paths.flat_nodes),
    ),
    nw.StoredItems: Listing(
        "items",
        _STORED,
        lambda items, span: [_stored(each) for each in items[span]],
        size=lambda items: len(items.weights),
    ),
    nw.Explanation: Listing(
        "features",
        _row("Contribution", {"feature": _ID, **_SHARES}),
        lambda it, span: _rows(
            span, feature=it.features, contribution=it.contributions, left=it.left, right=it.right
        ),
        {"score": _NUMBER, "rest": _NUMBER},
    ),
    nw.Pairs: Listing(
        "pairs",
        _row(
            "Pair",
            {"left": _ID, "right": _ID, "score": _NUMBER},
            left_metadata=_OBJECT,
            right_metadata=_OBJECT,
        ),
        lambda pairs, span: _rows(
            span,
            left=pairs.left_array,
            right=pairs.right_array,
            score=pairs.scores,
            left_metadata=pairs.left_metadata,
            right_metadata=pairs.right_metadata,
        ),
    ),
    nw.Duplicates: Listing(
        "groups",
        _row("Group", {"ids": _list(_ID), "scores": _list(_NUMBER)}),
        _groups,
        {"threshold": _NUMBER},
        size=lambda found: len(found.flat_ids),
    ),
    nw.StoredEvents: Listing(
        "events",
        _row("Event", {"user": _ID, "item": _ID, "time": {}, "liked": _FLAG}, metadata=_OBJECT),
        lambda it, span: _rows(
            span, user=it.users, item=it.items, time=it.times, liked=it.liked, metadata=it.metadata
        ),
    ),
    nw.GraphData: Listing(
        "edges",
        _row("Edge", {"source": _ID, "target": _ID, "weight": _NUMBER}),
        lambda it, span: _rows(span, source=it.sources, target=it.targets, weight=it.weights),
        {"directed": _FLAG, "nodes": _list(_ID)},
        count=lambda graph: len(graph.sources),
    ),
    nw.Clustering: Listing(
        "members",
        _row("Member", {"id": _ID, "label": _INTEGER}),
        lambda clustering, span: _rows(span, id=clustering.ids, label=clustering.labels),
        {
            "method": forms.TEXT.schema,
            "k": _INTEGER,
            "sizes": _list(_INTEGER),
            "tree": _MATRIX,
            "inertia": schema_of(float | None),
            "fits": schema_of(list[nw.KMeansFit]),
            "features": _list(_ID),
            "centroids": _MATRIX,
        },
    ),
    nw.Evaluation: Listing(
        "reports",
        schema_of(nw.CandidateReport),
        lambda evaluation, span: plain(list(evaluation.values())[span]),
        {"names": schema_of(list[str]), "k": _INTEGER, "query_count": _INTEGER, "overlap": _MATRIX},
    ),
    dict: Listing(
        "counts",
        _row("Count", {"value": {}, "count": _INTEGER}),
        lambda counts, span: _rows(span, value=counts.values, count=counts.counts),
    ),
}
_ARRAY = Listing(
    "value",
    _NUMBER,
    lambda detailed, span: plain(detailed.value[span]),
    count=lambda detailed: len(detailed.value),
    size=lambda detailed: detailed.value.size,
)


class _Counts:
    """A dict of counts as columns, which can be sliced."""

    def __init__(self, counts: dict[Any, int]) -> None:
        self.values, self.counts = list(counts), list(counts.values())

    def __len__(self) -> int:
        return len(self.counts)


@functools.cache
def _listing_of(kind: type) -> Listing | None:
    return next((_LISTINGS[base] for base in kind.__mro__ if base in _LISTINGS), None)


class Rendering:
    """One result, written at once if it is small and else a chunk at a time."""

    def __init__(self, result: Any) -> None:
        kind: type = type(result)
        is_array = kind is nw.Detailed and isinstance(result.value, np.ndarray)
        self._listing = listing = _ARRAY if is_array else _listing_of(kind)
        self._result = result = _Counts(result) if kind is dict else result
        self._count = self._size = listing.count(result) if listing else 0
        if listing and listing.size:
            self._size += listing.size(result)
        self.has_rows = listing is not None
        self.is_small = self._size <= _VALUES_PER_CHUNK

    def whole(self) -> bytes:
        if not self._listing:
            return encode(self._rest())
        rows = self._listing.rows(self._result, slice(None))
        return encode({self._listing.name: rows, **self._rest()})

    def chunks(self) -> Iterator[bytes]:
        """Gives the document of `whole`, for a result that has rows."""
        assert self._listing
        yield b'{"%s":[' % self._listing.name.encode()
        for position, rows in enumerate(self._row_chunks()):
            yield b"," * bool(position) + encode(rows)[1:-1]
        rest = self._rest()
        yield b"]" + b"," * bool(rest) + encode(rest)[1:]

    def lines(self) -> Iterator[bytes]:
        """Gives the rows as JSON lines. A result that has none is one line."""
        return map(encode_lines, self._row_chunks() if self._listing else [[self._rest()]])

    def _row_chunks(self) -> Iterator[list[Any]]:
        assert self._listing
        step = max(1, _VALUES_PER_CHUNK * self._count // max(self._size, 1))
        for start in range(0, self._count, step):
            yield self._listing.rows(self._result, slice(start, start + step))

    def _rest(self) -> dict[str, Any]:
        result = self._result
        if self._listing:
            rest = {name: plain(getattr(result, name)) for name in self._listing.attributes}
        else:
            rest = _members(result)
        if isinstance(result, Described):
            conventions = result._conventions
            rest["details"] = _details(type(conventions), conventions.SerializeToString())
        return rest


def _members(result: Any) -> dict[str, Any]:
    if result is None:
        return {}
    if isinstance(result, nw.StoredItem):
        return _stored(result)
    if isinstance(result, Handle):
        return {"name": vars(result)["name"]}
    written = plain(result.value if isinstance(result, nw.Detailed) else result)
    return written if isinstance(written, dict) else {"value": written}


def _details(kind: Any, data: bytes) -> Any:
    return (_read_details if len(data) > 1024 else _known_details)(kind, data)


def _read_details(kind: Any, data: bytes) -> Any:
    return plain(read_details(kind.FromString(data)))


# Reading the details takes longer than writing ten hits, and they seldom differ between calls.
_known_details = functools.lru_cache(256)(_read_details)


def result_schemas(annotation: Any, *, is_matrix: bool = False) -> tuple[Schema, Schema | None]:
    """Returns the schema of a result, and that of one of its JSON lines if it has rows."""
    kind = typing.get_origin(annotation) or annotation
    if kind is nw.StoredItem:
        return _STORED, _STORED
    value = typing.get_args(annotation)[0] if kind is nw.Detailed else annotation
    is_class = isinstance(kind, type)
    listing = _ARRAY if value == Floats else _listing_of(kind) if is_class else None
    if listing:
        row = _list(listing.row) if is_matrix else listing.row
        properties = {listing.name: _list(row), **listing.attributes}
    elif dataclasses.is_dataclass(kind):
        return schema_of(kind), None
    elif is_class and issubclass(kind, Handle):
        properties = {"name": forms.TEXT.schema}
    elif kind in (*_SCALARS, list, nw.Detailed):
        properties = {"value": schema_of(value)}
    else:
        return _OBJECT, None
    if is_class and issubclass(kind, Described):
        properties["details"] = schema_of(nw.Details)
    return object_schema(properties, properties), listing.row if listing else None
