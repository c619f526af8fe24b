"""Finds the services: `X_service.proto` is served by the module `rpc/X_service.py`.

Its `Handler(catalog)` has one snake_case method an RPC. The module may also have a `KIND` for the
catalog and a `warm_up()`; the handler may have `close()`, `index_states()` and `gathers_parts`.
"""

import pkgutil
from importlib import import_module
from types import ModuleType

from google.protobuf.descriptor import ServiceDescriptor

from nearwise_server import rpc


def service_names() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(rpc.__path__))
    return [name for name in names if name.endswith("_service")]


def descriptor_of(name: str) -> ServiceDescriptor:
    [service] = import_module(f"nearwise.v1.{name}_pb2").DESCRIPTOR.services_by_name.values()
    return service  # type: ignore[no-any-return]


def module_of(name: str) -> ModuleType:
    return import_module(f"{rpc.__name__}.{name}")
