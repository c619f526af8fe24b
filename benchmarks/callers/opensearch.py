"""A throwaway OpenSearch on loopback, set up to answer one query a call as fast as it can."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

PROGRAM = shutil.which("opensearch")
SEARCH_PATH = "/docs/_search?request_cache=false&filter_path=hits.hits._id,hits.hits._score"

_START_SECONDS = 180
_SETTINGS = {
    "network.host": "127.0.0.1",
    "discovery.type": "single-node",
    "cluster.routing.allocation.disk.threshold_enabled": "false",
}
_INDEX = {
    "settings": {
        "number_of_replicas": 0,
        # The words of Nearwise's default analyser, on text in Latin script.
        "analysis": {"analyzer": {"default": {"type": "pattern", "pattern": r"\W+"}}},
    },
    "mappings": {
        "_source": {"enabled": False},
        "properties": {
            "text": {"type": "text", "index_options": "freqs"},
            "shop": {"type": "keyword"},
        },
    },
}


class OpenSearch:
    def __init__(self, address: str) -> None:
        self.address = address

    def call(self, verb: str, path: str, body: str = "") -> Any:
        with closing(HTTPConnection(self.address, timeout=_START_SECONDS)) as connection:
            connection.request(verb, path, body.encode(), {"content-type": "application/json"})
            response = connection.getresponse()
            reply = json.load(response)
        assert response.status < 300, reply
        return reply

    def load(self, texts: list[str], shops: list[int]) -> None:
        self.call("PUT", "/docs", json.dumps(_INDEX))
        lines = [
            json.dumps(line)
            for number, (text, shop) in enumerate(zip(texts, shops, strict=True))
            for line in ({"index": {"_id": number}}, {"text": text, "shop": shop})
        ]
        for start in range(0, len(lines), 20_000):
            bulk = "\n".join(lines[start : start + 20_000]) + "\n"
            assert not self.call("POST", "/docs/_bulk", bulk)["errors"]
        self.merge()

    def merge(self) -> None:
        self.call("POST", "/docs/_forcemerge?max_num_segments=1")
        self.call("POST", "/docs/_refresh")

    def upsert(self, number: int, text: str, shop: int) -> None:
        """Durable, but unlike Nearwise's not searchable until the next refresh, in a second."""
        self.call("PUT", f"/docs/_doc/{number}", json.dumps({"text": text, "shop": shop}))

    def search(self, text: str) -> list[int]:
        hits = self.call("POST", SEARCH_PATH, search_body(text, None))["hits"]["hits"]
        return [int(hit["_id"]) for hit in hits]


def search_body(text: str, shop: int | None) -> str:
    query: dict[str, Any] = {"match": {"text": text}}
    if shop is not None:
        query = {"bool": {"must": query, "filter": {"term": {"shop": shop}}}}
    return json.dumps({"query": query, "track_total_hits": False, "_source": False})


@contextmanager
def running() -> Iterator[OpenSearch]:
    assert PROGRAM
    home, (port, transport_port) = Path(PROGRAM).resolve().parent.parent, _free_ports()
    with tempfile.TemporaryDirectory() as folder:
        # It writes inside its own folder, and refuses to run as root.
        copy, user = Path(folder, "home"), "nobody" if os.geteuid() == 0 else None
        shutil.copytree(home, copy)
        (copy / "plugins").mkdir(exist_ok=True)
        for path in [folder, *Path(folder).rglob("*")] if user else ():
            shutil.chown(path, user)
        settings = _SETTINGS | {"http.port": port, "transport.port": transport_port}
        command = [
            copy / "bin/opensearch",
            *(f"-E{name}={each}" for name, each in settings.items()),
        ]
        variables = os.environ | {"OPENSEARCH_JAVA_OPTS": "-Xms2g -Xmx2g"}
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, env=variables, user=user, cwd=copy
        ) as process:
            try:
                yield _when_ready(f"127.0.0.1:{port}", process)
            finally:
                process.kill()


def _free_ports() -> tuple[int, int]:
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        return one.getsockname()[1], two.getsockname()[1]


def _when_ready(address: str, process: subprocess.Popen[bytes]) -> OpenSearch:
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError):
            server = OpenSearch(address)
            server.call("GET", "/_cluster/health?wait_for_status=green")
            return server
        time.sleep(0.5)
    raise RuntimeError("OpenSearch did not start; is JAVA_HOME that of its package?")
