"""Checks the Dockerfile without a Docker engine, by carrying out its steps in a scratch folder.

Its absolute paths are moved under that folder, and its addresses to loopback. Run it as root, with
a Python that other users can run: the server is started as the image's user, for whom the install
is read-only.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SYSTEM_PATH = f"{Path(sys.base_prefix, 'bin')}:/usr/bin:/bin"
START_SECONDS = 240
CONNECT = "import os, nearwise as nw; e = os.environ; "
CONNECT += "c = nw.connect(e['NEARWISE_LISTEN'], e['NEARWISE_API_KEY']); "
WRITE = CONNECT + "c.create_collection('c', ids=[1, 2], items=['red fox', 'blue whale'])"
SEARCH = CONNECT + "assert c.collection('c').search('whale', k=1).ids == [2]"


@dataclass
class Image:
    folder: Path
    user: int = 0
    command: list[str] = field(default_factory=list)
    health_check: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)

    def start(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        identity = {"user": self.user, "group": self.user, "extra_groups": []}
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, **identity, **options
        )

    def succeeds(self, command: list[str], **options: Any) -> bool:
        return self.start(command, **options).wait() == 0


def free_address(_: object) -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def build(root: Path) -> Image:
    image = Image(root)
    text = re.sub(r"(?<=[ =])(?=/(opt|data|src)\b)", str(root), (ROOT / "Dockerfile").read_text())
    for line in re.sub(r"\d+(\.\d+){3}:\d+", free_address, text).splitlines():
        image = carry_out(*line.partition(" ")[::2], image, root)
    return image


def carry_out(instruction: str, argument: str, image: Image, root: Path) -> Image:
    match instruction:
        case "FROM":
            shutil.rmtree(root / "src", ignore_errors=True)
            return Image(root)
        case "WORKDIR":
            image.folder = Path(argument)
            image.folder.mkdir()
        case "COPY" if argument.startswith("--from="):
            assert Path(argument.split()[1]).is_dir()
        case "COPY":
            *sources, target = argument.split()
            subprocess.run(["cp", "-r", *sources, image.folder / target], cwd=ROOT, check=True)
        case "RUN":
            environment = os.environ | {"PATH": SYSTEM_PATH, "PYTHONPATH": ""}
            subprocess.run(argument, shell=True, cwd=image.folder, env=environment, check=True)
        case "USER":
            image.user = int(argument.partition(":")[0])
        case "ENV":
            name, _, value = argument.partition("=")
            image.environment[name] = value.replace("$PATH", SYSTEM_PATH)
        case "HEALTHCHECK":
            image.health_check = json.loads(argument.partition(" CMD ")[2])
        case "ENTRYPOINT" | "CMD":
            image.command += json.loads(argument)
        case _:
            assert instruction in ("", "#", "VOLUME", "EXPOSE"), f"cannot replay {instruction}"
    return image


def serve_and_run(image: Image, script: str) -> None:
    server, deadline = image.start(image.command), time.monotonic() + START_SECONDS
    try:
        while not image.succeeds(image.health_check, stderr=subprocess.DEVNULL):
            assert server.poll() is None, "the server has exited"
            assert time.monotonic() < deadline, "the server never became healthy"
            time.sleep(1)
        assert image.succeeds(["python", "-c", script])
    finally:
        server.terminate()
    assert server.wait() == 0


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        root.chmod(0o755)
        image = build(root)
        assert not image.succeeds(["test", "-w", f"{root}/opt/nearwise/lib"])
        image.environment["NEARWISE_API_KEY"] = secrets.token_hex()
        serve_and_run(image, WRITE)
        serve_and_run(image, SEARCH)
    print("The image's steps, health check and command work, and its data outlasts a restart.")


if __name__ == "__main__":
    main()
