"""Analysers on the wire."""

from collections.abc import Sequence
from dataclasses import replace

from nearwise.v1 import items_pb2
from nearwise.v1.collection_service_pb2 import TextField
from nearwise_server.api.codecs.tables import check_names
from nearwise_server.core.errors import InvalidInput
from nearwise_server.items.text import CURRENT_RULES, DEFAULT_N, Analyzer, Unit

_PLAIN_WORDS = Analyzer()
_UNITS: dict[int, Unit] = {
    items_pb2.TOKEN_UNIT_UNSPECIFIED: "word",
    items_pb2.TOKEN_UNIT_WORD: "word",
    items_pb2.TOKEN_UNIT_CHARACTER: "character",
}


def decode_analyzer(message: items_pb2.Analyzer, rules: int = CURRENT_RULES) -> Analyzer:
    """`rules` holds unless the message names its own."""
    if not message.ListFields() and rules == CURRENT_RULES:
        return _PLAIN_WORDS
    if (unit := _UNITS.get(message.unit)) is None:
        raise InvalidInput(f"analyzer.unit has the unknown value {message.unit}")
    min_n = message.min_n if message.HasField("min_n") else DEFAULT_N[unit]
    max_n = message.max_n if message.HasField("max_n") else min_n
    fold_accents = message.fold_accents or not message.HasField("fold_accents")
    stop_words, stem = tuple(message.stop_words), message.stem.lower()
    return Analyzer(unit, min_n, max_n, stop_words, stem, fold_accents, message.rules or rules)


def with_fields(analyzer: Analyzer, fields: Sequence[TextField]) -> Analyzer:
    check_names([field.name for field in fields], "`fields`")
    weighted = [(each.name, each.weight if each.HasField("weight") else 1.0) for each in fields]
    return replace(analyzer, fields=tuple(weighted))


def encode_analyzer(message: items_pb2.Analyzer, analyzer: Analyzer) -> None:
    by_word = analyzer.unit == "word"
    message.unit = items_pb2.TOKEN_UNIT_WORD if by_word else items_pb2.TOKEN_UNIT_CHARACTER
    message.min_n, message.max_n = analyzer.min_n, analyzer.max_n
    message.stop_words.extend(analyzer.stop_words)
    message.stem, message.fold_accents = analyzer.stem, analyzer.fold_accents
    if analyzer.rules != CURRENT_RULES:
        message.rules = analyzer.rules
