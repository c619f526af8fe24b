"""A segment's metadata is read by calls while a checkpoint or a backup writes it out."""

import subprocess
import sys

# A deadlock would hold the interpreter's lock, so this runs in a process that can be killed.
READ_WHILE_WRITING = """
import sys, threading
import polars as pl
from nearwise_server.items.metadata import to_bytes

sys.setswitchinterval(1e-5)
frame = pl.DataFrame({"n": range(1000)})
writer = threading.Thread(target=lambda: [to_bytes(frame) for _ in range(2000)])
writer.start()
while writer.is_alive():
    assert frame.width == 1
"""


def test_writing_a_frame_out_does_not_deadlock_with_its_readers():
    assert subprocess.run([sys.executable, "-c", READ_WHILE_WRITING], timeout=60).returncode == 0
