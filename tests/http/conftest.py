import pytest

import nearwise as nw
from tests.support.http import Http
from tests.support.servers import in_process


@pytest.fixture(scope="session")
def web_server(tmp_path_factory):
    with in_process(tmp_path_factory.mktemp("http"), http="127.0.0.1:0") as server:
        yield server


@pytest.fixture(scope="session")
def web(web_server):
    return Http(web_server.http_address)


@pytest.fixture(scope="session")
def python(web_server):
    """A gRPC client of the server that `web` calls."""
    with nw.connect(web_server.address, timeout=120) as client:
        yield client
