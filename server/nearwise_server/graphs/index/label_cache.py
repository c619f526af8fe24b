"""Labels on disk, so that a restart need not build them again. Any file here may be deleted.

A file's name is a digest of the arcs that its labels were built for, which tells revisions apart
even after a store is restored from a backup. The zip format's checksums guard the contents.
"""

import hashlib
import logging
from pathlib import Path

import numpy as np

from nearwise_server.graphs.index.labels import Labels
from nearwise_server.graphs.structure.network import Network

_FORMAT = 1
# Smaller labels are built about as fast as they are read.
_LEAST_BYTES = 1 << 18

_log = logging.getLogger(__name__)


def file_name(graph: Network) -> str:
    digest = hashlib.sha256(f"{graph.directed} {graph.node_count}".encode())
    for column in graph.forward.listed():
        digest.update(column.data)
    return f"labels-{_FORMAT}-{digest.hexdigest()[:32]}.npz"


def load(path: Path, budget: int) -> tuple[Labels, float] | None:
    """Returns labels and how long they took to build, or None if the file is of no use."""
    if not path.exists() or path.stat().st_size > budget:
        return None
    try:
        with np.load(path) as stored:
            if member := stored.zip.testzip():
                raise ValueError(f"the checksum of {member} is wrong")
            arrays = (stored[field] for field in Labels._fields[1:])
            return Labels(int(stored["stride"]), *arrays), float(stored["seconds"])
    except Exception as error:  # Damage shows as any of a dozen errors of zipfile and numpy.
        _log.warning("%s is damaged, so its index will be built again: %s", path, error)
        return None


def save(path: Path, labels: Labels, seconds: float) -> None:
    """Puts labels in place of any earlier ones in the folder."""
    try:
        for earlier in path.parent.glob("labels-*"):
            earlier.unlink()
        if labels.memory_bytes >= _LEAST_BYTES:
            partial = path.with_suffix(".partial.npz")
            np.savez(partial, seconds=seconds, **labels._asdict())
            partial.rename(path)
    except OSError as error:
        _log.warning("an index could not be cached: %s", error)
