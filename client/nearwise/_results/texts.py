"""The kept text of items, as replies bring it."""

from typing import TYPE_CHECKING, TypeAlias

from nearwise.v1 import items_pb2

if TYPE_CHECKING:
    import polars as pl

# A string, a dict by field in a collection with `fields`, or None for an item without kept text.
Text: TypeAlias = str | dict[str, str] | None


def read_text(message: items_pb2.Item) -> Text:
    if text := message.text:
        return text
    if message.HasField("record"):
        return {name: value.text for name, value in sorted(message.record.fields.items())}
    return "" if message.HasField("text") else None


def with_text(frame: "pl.DataFrame", texts: list[Text] | None) -> "pl.DataFrame":
    """Adds any texts as strings or structs. A metadata field keeps the name `text`."""
    import polars as pl

    if texts is None:
        return frame
    label = "text"
    while label in frame.columns:
        label = f"kept_{label}"
    fields = {name: pl.String() for text in texts if isinstance(text, dict) for name in text}
    if not fields:
        texts = [None if text == {} else text for text in texts]
    return frame.with_columns(pl.Series(label, texts, pl.Struct(fields) if fields else pl.String))
