"""A store and a backup written by each released format still open whole.

`python -m tests.store.test_formats` records the current format. Never run it once that is released.
"""

import gzip
import json
import tempfile
from pathlib import Path

import pytest

import nearwise as nw
from nearwise_server.store.schema import FORMAT
from nearwise_server.store.sqlite import FILE_NAME
from tests.store import contents
from tests.support.servers import in_process

RECORDED = Path(__file__).parent / "formats"


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
@pytest.mark.embedded
def test_a_recorded_store_and_backup_open_whole(tmp_path, format):
    folder = RECORDED / str(format)
    expected = json.loads((folder / "contents.json").read_text())
    (tmp_path / FILE_NAME).write_bytes(gzip.decompress((folder / "store.gz").read_bytes()))
    with in_process(tmp_path) as server, nw.connect(server.address, timeout=None) as client:
        assert contents.read(client) == expected
    with in_process(tmp_path / "new") as server, nw.connect(server.address) as client:
        client.restore(folder / "backup")
        assert contents.read(client) == expected


def record(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as store:
        with in_process(Path(store)) as server, nw.connect(server.address, timeout=None) as client:
            contents.fill(client)
            # A restore writes checkpoints, so the store has both those and later writes.
            client.backup(folder / "backup")
            client.restore(folder / "backup", replace=True)
            contents.edit(client)
            contents.fill_since_format_2(client)
            client.backup(folder / "backup")
            (folder / "contents.json").write_text(json.dumps(contents.read(client)) + "\n")
        (folder / "store.gz").write_bytes(gzip.compress(Path(store, FILE_NAME).read_bytes()))


if __name__ == "__main__":
    record(RECORDED / str(FORMAT))
