"""Items on the wire. The plain and the columnar forms all decode to one batch."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain

import numpy as np

from nearwise.v1 import items_pb2 as pb
from nearwise.v1.values_pb2 import Table
from nearwise.wire import get_array, put_array
from nearwise_server.api.codecs.enums import enum_name
from nearwise_server.api.codecs.keys import decode_key_lists, decode_keys, encode_keys
from nearwise_server.api.codecs.samples import decode_sample
from nearwise_server.api.codecs.schemas import decode_schema
from nearwise_server.api.codecs.tables import decode_table
from nearwise_server.api.codecs.texts import decode_documents
from nearwise_server.core.arrays import Codes, Ints, row_of
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.core.keys import NO_KEYS, Keys, are_strings, factorize
from nearwise_server.items.batch import Batch, Form, Records, concatenate_batches
from nearwise_server.items.rows import Rows
from nearwise_server.items.samples import count_alone
from nearwise_server.items.text import Analyzer

_FORMS = {"set": Form.SET, "tokens": Form.TOKENS, "weights": Form.WEIGHTS}


def decode_items(message: pb.Items, analyzer: Analyzer, noun: str = "item") -> Batch:
    """Returns a message's items. `noun` names one of them in refusals."""
    forms = [field.name for field, _ in message.ListFields() if field.name != "first_position"]
    if len(forms) > 1:
        raise InvalidInput(
            f"the {noun} list fills both `{forms[0]}` and `{forms[1]}`; use one form"
        )
    first = message.first_position
    if not 0 <= first < 2**62:
        raise InvalidInput(f"`first_position` cannot be {first}")
    match forms:
        case ["texts"]:
            return analyzer.tokenize(message.texts[:], first)
        case ["sparse"]:
            return _decode_sparse(message.sparse, noun, first)
        case ["dense"]:
            return _decode_dense(message.dense, noun, first)
        case ["records"]:
            frame = decode_table(message.records.table, f"the {noun} list")
            if analyzer.fields:
                return decode_documents(frame, analyzer, noun, first)
            return Batch.of_records(Records(frame, decode_schema(message.records.suggested)), first)
    return decode_plain(message.plain, analyzer, noun, first)


def decode_plain(items: Sequence[pb.Item], analyzer: Analyzer, noun: str, first: int = 0) -> Batch:
    """Decodes each run of items of one form in one step."""
    forms = [item.WhichOneof("form") for item in items]
    if None in forms:
        raise InvalidInput(f"{noun} {first + forms.index(None)} is null")
    if len(set(forms)) == 1:
        return _decode_run(items, str(forms[0]), analyzer, noun, first)
    starts = [i for i, form in enumerate(forms) if i == 0 or form != forms[i - 1]]
    runs = [
        _decode_run(items[start:stop], str(forms[start]), analyzer, noun, first + start)
        for start, stop in zip(starts, [*starts[1:], len(forms)], strict=False)
    ]
    return concatenate_batches(runs) if runs else _decode_listed([], "set", noun, first)


def _decode_run(
    items: Sequence[pb.Item], form: str, analyzer: Analyzer, noun: str, first: int
) -> Batch:
    if form == "text":
        return analyzer.tokenize([item.text for item in items], first)
    if form == "vector":
        return _decode_vectors(items, noun, first)
    if form == "record":
        frame = decode_table(Table(records=[item.record for item in items]), f"the {noun} list")
        if analyzer.fields:
            return decode_documents(frame, analyzer, noun, first)
        return Batch.of_records(Records(frame), first)
    if form == "sample":
        named = [(item.sample, f"{noun} {first + i}") for i, item in enumerate(items)]
        return concatenate_batches([_count_sample(*each) for each in named])
    return _decode_listed(items, form, noun, first)


def _count_sample(message: pb.Sample, field: str) -> Batch:
    if message.bins.HasField("count"):
        raise InvalidInput(
            f"{field} has quantile bins, which mean something only against another sample; "
            "give the bins' edges"
        )
    return count_alone(decode_sample(message, field))


def _decode_vectors(items: Sequence[pb.Item], noun: str, first: int) -> Batch:
    vectors = [get_array(item.vector.values, np.float64) for item in items]
    for i, vector in enumerate(vectors):
        if not len(vector):
            raise InvalidInput(f"{noun} {first + i} is a vector with no values")
        if len(vector) != len(vectors[0]):
            raise InvalidInput(
                f"{noun} {first + i} is a vector of length {len(vector)}, "
                f"but {noun} {first} has length {len(vectors[0])}"
            )
    return Batch.of_matrix(np.array(vectors), first)


def _decode_listed(items: Sequence[pb.Item], form: str, noun: str, first: int) -> Batch:
    lists = [item.weights.features if form == "weights" else getattr(item, form) for item in items]
    keys, lengths = decode_key_lists(lists, lambda i: f"{noun} {first + i}")
    offsets = np.array([0, *accumulate(lengths)], np.int64)
    if form == "weights":
        weights = [item.weights.values[:] for item in items]
        for i, (given, length) in enumerate(zip(weights, lengths, strict=True)):
            if len(given) != length:
                raise InvalidInput(
                    f"{noun} {first + i} has {length} features but {len(given)} weights"
                )
        values = np.fromiter(chain.from_iterable(weights), np.float64, len(keys))
    else:
        values = np.ones(len(keys))
    forms = np.full(len(items), _FORMS[form], np.uint8)
    return Batch(offsets, keys, None, values, forms, None, first)


def _decode_dense(message: pb.DenseRows, noun: str, first: int) -> Batch:
    values, width = get_array(message.values, np.float64), message.width
    if not 0 < width < 2**31 or len(values) % width:
        raise InvalidInput(f"the {noun} list has {len(values)} values, not rows of width {width}")
    batch, names = Batch.of_matrix(values.reshape(-1, width), first), tuple(message.columns)
    if not names:
        return batch
    if not len(set(names)) == len(names) == width:
        raise InvalidInput(f"the `columns` of the {noun} list must be {width} distinct names")
    folded = tuple(name.strip().casefold() for name in names)
    return replace(batch, names=folded if len(set(folded)) == width else names)


def _decode_sparse(message: pb.SparseRows, noun: str, first: int) -> Batch:
    field = f"the {noun} list"
    form = _FORMS[enum_name(message, "form", "weights" if message.weights else "set")]
    features = decode_keys(message.features, f"the features of {field}")
    offsets = get_array(message.offsets or [0], np.int64)
    codes = _decode_codes(message, features, field) if message.codes or not offsets[-1] else None
    count = len(features if codes is None else codes)
    if offsets[0] or offsets[-1] != count or (offsets[1:] < offsets[:-1]).any():
        raise InvalidInput(f"the `offsets` of {field} must rise from 0 to its {count} entries")
    if len(message.weights) != (expected := count if form == Form.WEIGHTS else 0):
        raise InvalidInput(f"{field} has {len(message.weights)} `weights`, but needs {expected}")
    weights = get_array(message.weights, np.float64) if expected else np.ones(count)
    width = message.width if message.HasField("width") else None
    if width is not None:
        _check_positions(
            features if codes is None else features[codes], offsets, width, noun, first
        )
    return Batch(
        offsets, features, codes, weights, np.full(len(offsets) - 1, form, np.uint8), width, first
    )


def _decode_codes(message: pb.SparseRows, features: Keys, field: str) -> Codes:
    codes = get_array(message.codes, np.int32)
    if len(codes) and not 0 <= codes.min() <= codes.max() < len(features):
        raise InvalidInput(f"the `codes` of {field} must point into its {len(features)} features")
    return codes


def _check_positions(features: Keys, offsets: Ints, width: int, noun: str, first: int) -> None:
    if not 0 < width <= 2**53 or are_strings(features):
        raise InvalidInput("`width` must be from 1 to 2^53, and needs integer features")
    if len(features) and not 0 <= features.min() <= features.max() < width:
        entry = int(((features < 0) | (features >= width)).argmax())
        raise InvalidInput(
            f"{noun} {first + row_of(offsets, entry)}: feature {quote(features[entry])} "
            f"is outside a vector of length {width}"
        )


def encode_rows(message: pb.Items, rows: Rows, vocabulary: Keys, width: int) -> None:
    """Writes stored rows in the columnar form: dense if there is a width, else sparse."""
    if width:
        message.dense.width = width
        put_array(message.dense, "values", rows.weights)
        return
    message.sparse.form = pb.SPARSE_FORM_WEIGHTS
    put_array(message.sparse, "offsets", rows.offsets)
    put_array(message.sparse, "weights", rows.weights)
    features = rows.features.astype(np.int64)
    if are_strings(vocabulary):
        features, codes = factorize(features)
        put_array(message.sparse, "codes", codes)
    encode_keys(message.sparse.features, vocabulary[features] if len(features) else NO_KEYS)
