"""Starts a private Ray, or joins a cluster. Ray is imported late, as that fixes its settings."""

from __future__ import annotations

import logging
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any
from unittest.mock import patch

from nearwise_server.core.errors import CannotStart
from nearwise_server.core.settings import ServerSettings

if TYPE_CHECKING:
    from nearwise_server.shards.supervisor import ShardSupervisor

LOCAL = "local"

_OBJECT_STORE_BYTES = 256 << 20  # Only calls and their replies pass through it.
_QUIET: dict[str, Any] = {"log_to_driver": False, "logging_level": logging.ERROR}


@contextmanager
def sharding(settings: ServerSettings) -> Iterator[ShardSupervisor | None]:
    if not settings.ray and settings.shards is None:
        yield None
        return
    if not settings.ray or not settings.shards or settings.shards < 1:
        raise CannotStart("--ray and --shards go together, with at least one shard")
    with running_ray(settings.ray, settings.shards):
        from nearwise_server.shards.supervisor import ShardSupervisor

        yield ShardSupervisor(
            settings.shards, settings.max_memory_mib and settings.max_memory_mib << 20
        )


@contextmanager
def running_ray(address: str, shards: int) -> Iterator[None]:
    if not find_spec("ray"):
        raise CannotStart("--ray needs Ray: install nearwise with the extra `ray`")
    if "ray" in sys.modules:
        raise CannotStart("Ray was imported too early to take the settings that keep it private")
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_UV_RUN_RUNTIME_ENV="0")
    if address == LOCAL:
        # Despite its name, this is what keeps Ray to loopback on any system.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        # Whoever can call Ray can run code, and any user of the machine can reach loopback.
        os.environ["RAY_AUTH_MODE"] = "token"
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray

    try:
        if address == LOCAL:
            _start_private(shards)
        else:
            ray.init(address, **_QUIET)
    except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise CannotStart(f"cannot use Ray at {address}: {error}") from error
    try:
        yield
    finally:
        ray.shutdown()


def _start_private(shards: int) -> None:
    import ray

    # Even with the dashboard and usage statistics off, Ray's API server asks the clouds' metadata
    # addresses where it runs. No option leaves it out, and actors do not need it.
    with patch("ray._private.node.Node.start_api_server"):
        ray.init(
            LOCAL,
            include_dashboard=False,
            num_cpus=shards,
            num_gpus=0,
            resources={"TPU": 0},  # Finding one would also send Ray to a metadata address.
            object_store_memory=_OBJECT_STORE_BYTES,
            **_QUIET,
        )
