"""Analysers on the wire."""

from nearwise.v1 import items_pb2
from nearwise_server.core.errors import InvalidInput
from nearwise_server.items.text import DEFAULT_N, Analyzer, Unit

_PLAIN_WORDS = Analyzer()
_UNITS: dict[int, Unit] = {
    items_pb2.TOKEN_UNIT_UNSPECIFIED: "word",
    items_pb2.TOKEN_UNIT_WORD: "word",
    items_pb2.TOKEN_UNIT_CHARACTER: "character",
}


def decode_analyzer(message: items_pb2.Analyzer) -> Analyzer:
    if not message.ListFields():
        return _PLAIN_WORDS
    if (unit := _UNITS.get(message.unit)) is None:
        raise InvalidInput(f"analyzer.unit has the unknown value {message.unit}")
    min_n = message.min_n if message.HasField("min_n") else DEFAULT_N[unit]
    max_n = message.max_n if message.HasField("max_n") else min_n
    return Analyzer(unit, min_n, max_n, tuple(message.stop_words))


def encode_analyzer(message: items_pb2.Analyzer, analyzer: Analyzer) -> None:
    by_word = analyzer.unit == "word"
    message.unit = items_pb2.TOKEN_UNIT_WORD if by_word else items_pb2.TOKEN_UNIT_CHARACTER
    message.min_n, message.max_n = analyzer.min_n, analyzer.max_n
    message.stop_words.extend(analyzer.stop_words)
