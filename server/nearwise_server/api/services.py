"""The table of services, and of the RPCs that they have."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message_factory import GetMessageClass

from nearwise.v1 import (
    admin_service_pb2,
    analysis_service_pb2,
    collection_service_pb2,
    compare_service_pb2,
    drift_service_pb2,
    duplicate_service_pb2,
    graph_service_pb2,
    information_service_pb2,
    recommender_service_pb2,
    search_service_pb2,
)
from nearwise_server.api.handlers import (
    admin,
    analysis,
    collections,
    compare,
    drift,
    duplicates,
    graphs,
    information,
    recommenders,
    search,
)
from nearwise_server.catalog.baselines import BASELINE
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.catalog.collections.collection import COLLECTION
from nearwise_server.catalog.graphs.indexer import Indexer
from nearwise_server.catalog.graphs.stored_graph import GRAPH
from nearwise_server.catalog.recommenders.recommender import RECOMMENDER
from nearwise_server.catalog.state import Kind
from nearwise_server.graphs.warm_up import warm_up as warm_up_graphs
from nearwise_server.recommender.warm_up import warm_up as warm_up_recommender
from nearwise_server.search.prefix_filter import warm_up as warm_up_prefix_filter
from nearwise_server.search.warm_up import warm_up as warm_up_search


@dataclass(frozen=True, eq=False)
class Service:
    stubs: ModuleType
    # Made once for each API key, from that key's view of the catalog. It has one snake_case
    # method an RPC.
    handler: Callable[..., Any]
    kind: Kind[Any] | None = None  # What it keeps in the catalog.
    warm_up: Callable[[], None] | None = None  # Compiles its kernels.
    # Starts work that outlives calls, on the whole catalog. The result is each handler's second
    # argument, and is closed at shutdown.
    background: Callable[[Catalog], Any] | None = None

    @property
    def descriptor(self) -> ServiceDescriptor:
        [descriptor] = self.stubs.DESCRIPTOR.services_by_name.values()
        return descriptor  # type: ignore[no-any-return]


# In the order of compiling: the slowest first.
SERVICES = (
    Service(search_service_pb2, search.Handler, warm_up=warm_up_search),
    Service(graph_service_pb2, graphs.Handler, GRAPH, warm_up_graphs, Indexer),
    Service(recommender_service_pb2, recommenders.Handler, RECOMMENDER, warm_up_recommender),
    Service(information_service_pb2, information.Handler, warm_up=information.warm_up),
    Service(duplicate_service_pb2, duplicates.Handler, warm_up=warm_up_prefix_filter),
    Service(collection_service_pb2, collections.Handler, COLLECTION),
    Service(compare_service_pb2, compare.Handler),
    Service(analysis_service_pb2, analysis.Handler),
    Service(drift_service_pb2, drift.Handler, BASELINE),
    Service(admin_service_pb2, admin.Handler),
)


class Method:
    """One RPC."""

    def __init__(self, service: Service, descriptor: MethodDescriptor) -> None:
        self.service, self.descriptor = service, descriptor
        self.name = f"{descriptor.containing_service.name}/{descriptor.name}"
        self.handler_name = re.sub("(?<=.)(?=[A-Z])", "_", descriptor.name).lower()
        self.request_type = GetMessageClass(descriptor.input_type)
        self.reply_type = GetMessageClass(descriptor.output_type)
        self.writes = descriptor.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS
        self.streams_requests: bool = descriptor.client_streaming
        self.streams_replies: bool = descriptor.server_streaming


METHODS = tuple(
    Method(service, descriptor) for service in SERVICES for descriptor in service.descriptor.methods
)
