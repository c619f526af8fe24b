"""A throwaway PostgreSQL on loopback, and the setting that runs the other tests on it."""

import atexit
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from functools import cache
from importlib.util import find_spec
from pathlib import Path

ON_POSTGRES = os.environ.get("NEARWISE_TEST_STORE") == "postgres"

_NOBODY = 65534
_DEBIAN = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
_SERVER = shutil.which("postgres", path=os.pathsep.join([os.environ["PATH"], *_DEBIAN]))
IS_INSTALLED = bool(_SERVER and find_spec("psycopg"))


class Postgres:
    def __init__(self):
        self._programs = Path(_SERVER).resolve().parent
        self._folder = Path(tempfile.mkdtemp(prefix="nearwise-postgres-"))
        self.password, self._databases = secrets.token_hex(12), {}
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (self._folder / "password").write_text(self.password)
        self._as_owner = {"cwd": self._folder}
        if os.geteuid() == 0:  # It refuses to run as root.
            os.chown(self._folder, _NOBODY, _NOBODY)
            self._as_owner |= {"user": _NOBODY, "group": _NOBODY, "extra_groups": []}
        options = ["-U", "nearwise", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8"]
        command = [self._programs / "initdb", *options, "--no-locale", "--no-sync", "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_owner)
        self.start()

    def start(self):
        where = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]  # And no socket file.
        with (self._folder / "log").open("a") as log:
            command = [self._programs / "postgres", "-D", "data", *where]
            self.process = subprocess.Popen(command, stderr=log, **self._as_owner)
        ready = [self._programs / "pg_isready", "-q", "-U", "nearwise", *where[:4]]
        while subprocess.run(ready, check=False).returncode:
            assert self.process.poll() is None, (self._folder / "log").read_text()
            time.sleep(0.05)

    def crash(self):
        """Stops it with no checkpoint, so that the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)

    def url(self, owner):
        """Returns the URL of the database that stands for a folder, making it at first."""
        base = f"postgresql://nearwise:{self.password}@127.0.0.1:{self.port}/"
        if owner not in self._databases:
            self._databases[owner] = f"store{len(self._databases)}"
            execute(base + "postgres", f"CREATE DATABASE {self._databases[owner]}")
        return base + self._databases[owner]


def base_backup(url):
    """Copies a database, and returns a function that fails over to the copy."""
    server, _, name = url.rpartition("/")
    copy = f"copy_{secrets.token_hex(4)}"

    def with_nobody_connected(*statements):
        for statement in [
            f"ALTER DATABASE {name} ALLOW_CONNECTIONS false",
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'",
            *statements,
            f"ALTER DATABASE {name} ALLOW_CONNECTIONS true",
        ]:
            execute(f"{server}/postgres", statement)

    with_nobody_connected(f"CREATE DATABASE {copy} TEMPLATE {name}")
    swap = f"DROP DATABASE {name} WITH (FORCE)", f"ALTER DATABASE {copy} RENAME TO {name}"
    return lambda: with_nobody_connected(*swap)


def execute(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


@cache
def running():
    """The one that this process shares."""
    assert IS_INSTALLED, "this needs PostgreSQL's server and the extra `postgres`"
    postgres = Postgres()
    atexit.register(postgres.close)
    return postgres


def store_for(folder):
    """Returns the folder itself, or with NEARWISE_TEST_STORE=postgres a database in its place."""
    return running().url(folder) if ON_POSTGRES and isinstance(folder, Path) else folder
