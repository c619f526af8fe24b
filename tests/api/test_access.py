"""API keys, their scopes, and TLS."""

import shutil
import subprocess

import pytest
from google.protobuf.descriptor_pb2 import MethodOptions

import nearwise as nw
from nearwise.v1 import admin_service_pb2 as admin
from nearwise_server.api.auth import Keyring
from nearwise_server.api.grpc.listening import check_exposure
from nearwise_server.core.errors import CannotStart
from nearwise_server.core.settings import ServerSettings
from tests.support.servers import METHODS, in_process, method_of, open_channel, outcome, start_call

KEYS = """
[[keys]]
key = "reader"
access = "read"

[[keys]]
key = "tenant"
access = "write"
prefix = "a/"
"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    (folder / "keys.toml").write_text(KEYS)
    with in_process(folder, api_key="root", keys_file=folder / "keys.toml") as server:
        with nw.connect(server.address, "root", None) as client:
            for name in ("a/mine", "b/theirs"):
                client.create_collection(name, ids=[1, 2], items=[{"x"}, {"x", "y"}])
                client.create_graph(name, [(1, 2)], index_budget_bytes=0)
        yield server.address


def test_every_rpc_needs_a_key_and_every_write_a_writing_one(address):
    with open_channel(address) as channel:
        for method in METHODS:
            for key in (None, "wrong", "roo", "root2"):
                call = start_call(channel, method, [b""], key)
                assert outcome(call) == "UNAUTHENTICATED/UNAUTHENTICATED"
            reads = method.GetOptions().idempotency_level == MethodOptions.NO_SIDE_EFFECTS
            is_denied = "PERMISSION" in outcome(start_call(channel, method, [b""], "reader"))
            assert is_denied != reads, method.name


def test_a_tenant_has_only_its_own_names(address):
    with nw.connect(address, "tenant", None) as client:
        assert client.collections() == client.graphs() == ["a/mine"]
        mine = client.collection("a/mine")
        assert mine.upsert([3], [{"z"}]) == 1
        uses = [
            client.collection,
            client.graph,
            client.create_collection,
            client.drop_collection,
            client.drop_graph,
            lambda name: client.create_graph(name, replace=True),
            lambda name: mine.join(k=1, other=name),
            lambda name: mine.search(id=1, within=nw.Within(name, source=1, radius=1)),
        ]
        for use in uses:
            for name in ("b/theirs", "b/absent"):
                with pytest.raises(nw.PermissionDenied):
                    use(name)


def test_a_tenant_backs_up_its_own_names_and_cannot_restore(address):
    with open_channel(address) as channel:
        request = admin.BackupRequest()
        parts = start_call(channel, method_of(request), [request], "tenant")
        request = admin.RestoreRequest(data=b"".join(part.data for part in parts), replace=True)
        assert b"a/mine" in request.data
        assert b"b/theirs" not in request.data
        assert "PERMISSION" in outcome(start_call(channel, method_of(request), [request], "tenant"))


@pytest.mark.parametrize(
    "content",
    [
        "",
        "keys = []",
        "[[keys]]\nkey = hush",
        '[[keys]]\nkey = "hush"',
        '[[keys]]\nkey = "hush"\naccess = "all"',
        '[[keys]]\nkey = "hush"\naccess = "read"\nprefx = "a/"',
        '[[keys]]\nkey = "hush"\naccess = "read"\nprefix = 1',
        *(
            f'[[keys]]\nkey = "hush"\naccess = "write"\n{quota} = {value}'
            for quota in ("max_calls", "max_stored_bytes")
            for value in ("0", "-1", "true", "1.5", '"1GB"')
        ),
        'prefix = "a/"\n[[keys]]\nkey = "hush"\naccess = "read"',
        '[[keys]]\nkey = ""\naccess = "read"',
        '[[keys]]\nkey = "hush"\naccess = "read"\n' * 2,
    ],
)
def test_a_doubtful_keys_file_is_refused_without_being_repeated(tmp_path, content):
    (tmp_path / "keys").write_text(content)
    with pytest.raises(CannotStart) as refusal:
        Keyring(None, tmp_path / "keys")
    assert "hush" not in str(refusal.value).replace(str(tmp_path), "")


def test_listening_beyond_loopback_needs_a_key_or_consent():
    # Only the check runs: nothing is bound.
    for listen in ("127.0.0.1:1", "localhost:1", "[::1]:1"):
        check_exposure(ServerSettings(listen, None), has_keys=False)
    for listen in ("0.0.0.0:1", "[::]:1", "localhost.invalid:1"):
        with pytest.raises(CannotStart, match="--allow-anonymous"):
            check_exposure(ServerSettings(listen, None), has_keys=False)
        check_exposure(ServerSettings(listen, None), has_keys=True)
        check_exposure(ServerSettings(listen, None, allow_anonymous=True), has_keys=False)
    for listen in ("50051", ":50051", "localhost", "localhost:70000"):
        with pytest.raises(CannotStart, match="not an address"):
            check_exposure(ServerSettings(listen, None), has_keys=True)


def self_signed(folder, name):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *subject, *files], check=True, capture_output=True)
    return certificate, key


def is_answered(address, tls):
    with nw.connect(address, tls=tls, retry_for=0) as client:
        try:
            return client.collections() == []
        except nw.Unavailable:
            return False


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make certificates")
def test_tls_and_mutual_tls(tmp_path):
    own, known, stranger = (self_signed(tmp_path, name) for name in ("own", "known", "stranger"))
    callers = [False, nw.Tls(own[0]), nw.Tls(own[0], *stranger), nw.Tls(own[0], *known)]
    for authority, expected in (None, [False, True, True, True]), (known[0], [False] * 3 + [True]):
        files = {"tls_cert": own[0], "tls_key": own[1], "tls_client_ca": authority}
        with in_process(tmp_path, **files) as server:
            assert [is_answered(server.address, tls) for tls in callers] == expected
    for files in {"tls_client_ca": known[0]}, {"tls_cert": own[0], "tls_key": stranger[1]}:
        with pytest.raises(CannotStart, match="key"), in_process(tmp_path, **files):
            pass
