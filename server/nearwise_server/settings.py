"""How one server is to run."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class ServerSettings:
    listen: str
    store: Path
    api_key: str | None = field(default=None, repr=False)
    # For one parent process: quiet, compiling on first use, and gone when its stdin closes.
    private: bool = False
    max_calls: int = 128
    drain_seconds: float = 20
