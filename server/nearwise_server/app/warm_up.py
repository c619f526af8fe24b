"""Gets every service's kernels ready. Run as a module, it does so for those named, or for all."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from numba.core import event

from nearwise_server.api.services import SERVICES
from nearwise_server.core.parallel import CORES

_log = logging.getLogger(__name__)


_WARM_UPS = {service.descriptor.name: service.warm_up for service in SERVICES if service.warm_up}


def warm_up_all() -> None:
    """numba compiles one function at a time, so on a cache miss other processes take a share."""
    unclaimed, pool = iter(_WARM_UPS), ThreadPoolExecutor(CORES)
    with pool, event.install_listener("numba:compile", _Recruiter(pool, unclaimed)):
        for name in unclaimed:
            _WARM_UPS[name]()
    for warm_up in _WARM_UPS.values():
        warm_up()


class _Recruiter(event.Listener):  # type: ignore[misc]
    """Starts the helpers when the first function is compiled."""

    def __init__(self, pool: ThreadPoolExecutor, unclaimed: Iterator[str]) -> None:
        self._pool, self._unclaimed, self._has_started = pool, unclaimed, False

    def on_start(self, _: object) -> None:
        if not self._has_started:
            self._has_started = True
            _log.info("compiling kernels; later starts will find them cached")
            for _ in range(CORES - 1):
                self._pool.submit(self._help)

    def on_end(self, _: object) -> None:
        pass

    def _help(self) -> None:
        for name in self._unclaimed:
            # If this fails, the last pass compiles the service here.
            subprocess.run([sys.executable, "-P", "-m", __name__, name], check=False)


if __name__ == "__main__":
    if not sys.argv[1:]:
        warm_up_all()
    for service in sys.argv[1:]:
        _WARM_UPS[service]()
