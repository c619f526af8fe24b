"""Finds the RPC that a request belongs to, from the descriptors in the stubs."""

import functools
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor_pb2 import ServiceDescriptorProto
from google.protobuf.message_factory import GetMessageClass

from nearwise.v1.connection_service_pb2 import TaggedCall

_MULTIPLEXED = {field.message_type: field.name for field in TaggedCall.DESCRIPTOR.fields}


@dataclass(frozen=True, eq=False)
class Rpc:
    path: str
    request_type: Any
    reply_type: Any
    streams_requests: bool
    streams_replies: bool
    takes_min_revision: bool
    multiplex_field: str | None  # Where it goes in a `TaggedCall`, if it can.

    def bind(self, channel: Any) -> Any:
        """Returns what starts this RPC on a blocking or an asyncio channel."""
        sides = (self.streams_requests, self.streams_replies)
        shape = "_".join("stream" if side else "unary" for side in sides)
        codecs = self.request_type.SerializeToString, self.reply_type.FromString
        return getattr(channel, shape)(self.path, *codecs)


@functools.cache
def rpc_of(request_type: Any) -> Rpc:
    """Each type of request belongs to one RPC."""
    request = request_type.DESCRIPTOR
    (service,) = request.file.services_by_name.values()
    (method,) = (each for each in service.methods if each.input_type is request)
    described = ServiceDescriptorProto()
    service.CopyToProto(described)
    shape = described.method[method.index]
    return Rpc(
        f"/{service.full_name}/{method.name}",
        request_type,
        GetMessageClass(method.output_type),
        shape.client_streaming,
        shape.server_streaming,
        "min_revision" in request.fields_by_name,
        _MULTIPLEXED.get(request),
    )
