"""A cached kernel is never stale, and a cache that is damaged or read-only does no harm."""

import importlib
import sys

import pytest

from nearwise_server.jit import kernel_cache

FILES = {
    "__init__.py": "",
    "constants/__init__.py": "STEP = {step}",
    "helpers.py": """
from nearwise_server.jit.decorators import helper
from . import constants

@helper
def advance(x):
    return x {operator} constants.STEP
""",
    "kernels.py": """
from nearwise_server.jit.decorators import kernel
from .helpers import advance

@kernel
def run(x):
    return advance(x)
""",
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports a package afresh, and returns its kernel's result and whether it was cached."""
    monkeypatch.setenv("NEARWISE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def run(step=1, operator="+"):
        for name, source in FILES.items():
            path = tmp_path / "cached_package" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(source.format(step=step, operator=operator))
        importlib.invalidate_caches()
        for name in [name for name in sys.modules if name.startswith("cached_package")]:
            del sys.modules[name]
        compiled = importlib.import_module("cached_package.kernels").run
        return compiled(10), bool(compiled._cache_hits)

    return run


def test_a_change_to_a_helper_or_a_constant_in_another_file_compiles_again(run):
    assert [run(), run()] == [(11, False), (11, True)]
    assert run(step=2) == (12, False)
    assert run(operator="-") == (9, False)
    assert run() == (11, True)


@pytest.mark.parametrize("spoil", [lambda _: b"", lambda data: data[:-9], lambda data: data[::-1]])
def test_a_damaged_file_is_compiled_again(run, tmp_path, spoil):
    run()
    [file] = (tmp_path / "cache" / "kernels").iterdir()
    file.write_bytes(spoil(file.read_bytes()))
    assert [run(), run()] == [(11, False), (11, True)]


def test_a_folder_that_cannot_be_written_names_the_setting(run, tmp_path, caplog):
    (tmp_path / "cache").touch()
    kernel_cache._warn_once.cache_clear()
    assert run() == (11, False)
    assert "NEARWISE_CACHE_DIR" in caplog.text
