"""Backing up and restoring."""

from collections.abc import Iterator
from itertools import chain

from nearwise.v1 import admin_service_pb2 as pb
from nearwise_server.api.codecs.backups import checked_restore
from nearwise_server.catalog.backup import restore_backup, write_backup
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.core.limits import REPLY_PART_BYTES


class Handler:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def backup(self, request: pb.BackupRequest) -> Iterator[pb.BackupResponse]:
        unsent, offset = bytearray(), 0
        for piece in write_backup(self._catalog):
            unsent += piece
            while len(unsent) > REPLY_PART_BYTES:
                yield pb.BackupResponse(data=bytes(unsent[:REPLY_PART_BYTES]), offset=offset)
                del unsent[:REPLY_PART_BYTES]
                offset += REPLY_PART_BYTES
        yield pb.BackupResponse(data=bytes(unsent), offset=offset)

    def restore(self, requests: Iterator[pb.RestoreRequest]) -> pb.RestoreResponse:
        first = next(requests, pb.RestoreRequest())
        pieces = (request.data for request in chain([first], requests))
        options = set(first.names), first.replace, first.request_id
        revision, count = restore_backup(self._catalog, pieces, checked_restore, *options)
        return pb.RestoreResponse(revision=revision, count=count)
