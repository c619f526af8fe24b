"""How one server is to run. `nearwise serve --help` describes each setting."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ServerSettings:
    listen: str
    store: Path | str = field(repr=False)  # A folder, or a URL that may hold a password.
    http: str | None = None
    http_origins: str | None = None
    api_key: str | None = field(default=None, repr=False)
    keys_file: Path | None = None
    allow_anonymous: bool = False
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_client_ca: Path | None = None
    max_memory_mib: int | None = None
    max_calls: int = 128
    drain_seconds: float = 20
    metrics: str | None = None
    log_level: str = "info"
    workers: int = 1
    worker_number: int = 0  # Which of the workers this process is.
    ray: str | None = None
    shards: int | None = None
    # For one parent process: it compiles on first use, and exits when its stdin closes.
    private: bool = False
