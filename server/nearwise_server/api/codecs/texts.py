"""Items made of named texts, and kept text, on the wire."""

import polars as pl

from nearwise.v1 import items_pb2 as pb
from nearwise_server.collection.snapshot import Snapshot
from nearwise_server.core.arrays import Ints
from nearwise_server.core.errors import InvalidInput, quote
from nearwise_server.items import columns
from nearwise_server.items.batch import Batch
from nearwise_server.items.text import Analyzer

# A bound on what the wire adds to a text, or to a field's name and text.
_OVERHEAD = 24


def decode_documents(frame: pl.DataFrame, analyzer: Analyzer, noun: str, first: int) -> Batch:
    """Tokenises records whose columns are the analyser's fields."""
    names = analyzer.field_names
    for column in frame:
        place = f"field {quote(column.name)} of the {noun} list"
        if column.name not in names:
            known = ", ".join(map(quote, names))
            raise InvalidInput(f"{place} is not one of the collection's fields: {known}")
        if column.dtype not in (columns.TEXT, columns.NOTHING):
            raise InvalidInput(f"{place} is {columns.noun(column.dtype)}, not text")
    texts = [frame[name].to_list() if name in frame else [None] * frame.height for name in names]
    return analyzer.tokenize_fields(list(zip(*texts, strict=True)), first)


def encode_texts(messages: list[pb.Item], snapshot: Snapshot, extents: Ints) -> None:
    """Writes each kept text into the message in the same position, which stays empty without."""
    for message, text in zip(messages, snapshot.texts.texts(extents), strict=True):
        if isinstance(text, str):
            message.text = text
        elif text is not None:
            message.record.SetInParent()
            for name, value in zip(snapshot.texts.fields, text, strict=True):
                if value is not None:
                    message.record.fields[name].text = value


def encoded_text_sizes(snapshot: Snapshot, extents: Ints) -> Ints:
    labels = sum(len(name.encode()) + _OVERHEAD for name in snapshot.texts.fields)
    return extents[:, 1] + labels + _OVERHEAD
