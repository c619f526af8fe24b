"""Operands on the wire."""

from nearwise.v1 import items_pb2 as pb
from nearwise_server.api.codecs.items import decode_items
from nearwise_server.api.codecs.keys import decode_keys
from nearwise_server.api.codecs.samples import decode_sample
from nearwise_server.core.errors import InvalidInput
from nearwise_server.items.samples import Sample
from nearwise_server.items.text import Analyzer
from nearwise_server.search.operands import Operand


def decode_operand(message: pb.Operand, analyzer: Analyzer, noun: str) -> Operand:
    match message.WhichOneof("source"):
        case "items":
            return Operand(noun, decode_items(message.items, analyzer, noun))
        case "ids":
            return Operand(noun, decode_keys(message.ids, f"the list of {noun} ids"))
    raise InvalidInput(f"no {noun} is given; set `items` or `ids`")


def holds_samples(message: pb.Operand) -> bool:
    plain = message.items.plain
    return bool(plain) and all(item.HasField("sample") for item in plain)


def decode_samples(message: pb.Operand, noun: str) -> list[Sample]:
    numbered = enumerate(message.items.plain, message.items.first_position)
    return [decode_sample(item.sample, f"{noun} {position}") for position, item in numbered]
