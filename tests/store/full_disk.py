"""Fills the small file system at the given path, in several ways. `test_disk.py` runs it."""

import itertools
import shutil
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from nearwise_server.catalog import maintenance
from nearwise_server.catalog.catalog import Catalog
from nearwise_server.core.errors import Unavailable
from nearwise_server.store.opening import held_for_workers
from tests.catalog.lists import LIST, append, values
from tests.support.servers import wait_until


def is_written(catalog, edit):
    with suppress(Unavailable):
        return catalog.write(LIST, "kept", edit)


def fill_and_empty(disk, padding, has_workers):
    folder, count = disk / "store", 0
    with closing(Catalog(folder, [LIST])) as catalog:
        catalog.create(LIST, "first", {}, append(1, padding=3 << 20))
        catalog.create(LIST, "kept", {}, append(7))
        with suppress(Unavailable):
            for count in itertools.count():
                catalog.create(LIST, str(count), {}, append(count, padding=padding))
    with suppress(OSError), (disk / "other").open("wb", buffering=0) as other:
        while True:
            other.write(bytes(4096))
    assert count > 0
    assert shutil.disk_usage(disk).free == 0
    with ExitStack() as stack:
        if has_workers:
            stack.enter_context(held_for_workers(folder))
        catalog = stack.enter_context(closing(Catalog(folder, [LIST], is_worker=has_workers)))
        assert [values(catalog, str(n)) for n in range(count)] == [(n,) for n in range(count)]
        catalog.drop(LIST, "first")  # The pages after it must move before the file can shrink.
        wait_until(lambda: is_written(catalog, append(8, padding=300_000)), 20)
    with closing(Catalog(folder, [LIST])) as catalog:
        assert values(catalog, "kept") == (7, 8)
        # The write needed only some of the room, so the stop may have cut the sweep short.
        catalog.replica.maintenance.stop()
        while catalog.replica.store.sweep():
            pass
    assert shutil.disk_usage(disk).free > 0
    shutil.rmtree(folder)
    (disk / "other").unlink()


if __name__ == "__main__":
    maintenance._PAUSE_SECONDS = 0.01
    maintenance.Maintenance._checkpoint_written = lambda self: None  # It would drop the padding.
    for case in [(100_000, False), (3 << 20, False), (600_000, True)]:
        fill_and_empty(Path(sys.argv[1]), *case)
