"""A plain HTTP client for tests, which knows nothing of Nearwise but its paths."""

import http.client
import json
from contextlib import closing
from dataclasses import dataclass


def _refuse_constant(name):
    raise AssertionError(f"{name} is not JSON")


def as_javascript(data):
    """Parses JSON as JavaScript does, where every number is a double."""
    return json.loads(
        data, parse_int=lambda text: int(float(text)), parse_constant=_refuse_constant
    )


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    data: bytes

    @property
    def json(self):
        return as_javascript(self.data)

    @property
    def lines(self):
        return [as_javascript(line) for line in self.data.splitlines()]

    @property
    def refusal(self):
        error = self.json["error"]
        assert error["message"]
        return self.status, error["reason"], error["field"]


class Http:
    def __init__(self, address, key=None, tls=None):
        self.address, self._tls = address, tls
        self._headers = {"Authorization": f"Bearer {key}"} if key else {}

    def connect(self):
        if self._tls:
            return http.client.HTTPSConnection(self.address, timeout=120, context=self._tls)
        return http.client.HTTPConnection(self.address, timeout=120)

    def send(self, verb, path, body=None, **headers):
        named = {name.replace("_", "-").title(): value for name, value in headers.items()}
        with closing(self.connect()) as connection:
            connection.request(verb, path, body, self._headers | named)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def post(self, path, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.send(
            "POST", f"/v1/{path}", data, **{"content_type": "application/json"} | headers
        )

    def load(self, path, rows, **headers):
        data = "".join(json.dumps(row) + "\n" for row in rows).encode()
        return self.post(path, data, content_type="application/x-ndjson", **headers)

    def __call__(self, path, /, **arguments):
        reply = self.post(path, arguments)
        assert reply.status == 200, reply.data
        return reply.json
