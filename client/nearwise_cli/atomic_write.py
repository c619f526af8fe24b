"""Writes a file so that a failure leaves any older one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from nearwise_cli.failure import CommandError


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """Yields a draft, which takes the place of `path` once it is complete and on disk."""
    if not path.parent.is_dir():
        raise CommandError(f"{path.parent} is not a folder")
    with TemporaryDirectory(prefix=f"{path.name}.", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(mode)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
