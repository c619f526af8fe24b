"""Runs every code block of README.md and docs/*.md.

A page's blocks run in order, in an empty folder that has a link to `examples/`, against a server
with no data. That server takes the place of `localhost:50051` and `127.0.0.1:50051`, and
NEARWISE_SERVER names it. Its HTTP takes the place of port 8080.
The words after a block's opening fence say what to do with it:

python              Run it. A page's blocks share their variables, and import what they use.
sh                  Run it with bash, stopping at the first failure. Three kinds of command are not
                    run as written: `nearwise serve` only has its options checked, `make` only
                    its targets, and `git`, `pip` and `docker` are passed over, because they need
                    a network or an engine. `.ci/run` does the installs for real.
text output         What the block before it printed. `...` matches anything, and so does any
                    change of white space.
LANGUAGE file=NAME  Write it to the file NAME, for later blocks to read.
LANGUAGE from=PATH  It is an excerpt of the repository's file PATH, which is run elsewhere.
text, mermaid       Not code.

Any other block fails the test.
"""

import contextlib
import io
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import nearwise as nw
from tools.with_server import serving_with_http

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^( *)```(?P<words>[^\n]*)\n(?P<body>.*?)^\1```$", re.DOTALL | re.MULTILINE)
SHELL_PRELUDE = f"""
nearwise() {{
    if [ "$1" = serve ]; then command nearwise "$@" --help >/dev/null
    else command nearwise "$@"; fi
}}
make() {{ command make --dry-run -C '{ROOT}' "$@" >/dev/null; }}
git() {{ :; }}; pip() {{ :; }}; docker() {{ :; }}
"""


@pytest.fixture(scope="module")
def addresses(tmp_path_factory):
    with serving_with_http(tmp_path_factory.mktemp("store")) as listening:
        yield listening


@pytest.fixture
def address(addresses):
    return addresses[0]


@pytest.fixture
def page_folder(address, tmp_path, monkeypatch):
    with nw.connect(address) as client:
        for name in client.collections():
            client.drop_collection(name)
        for name in client.graphs():
            client.drop_graph(name)
        for name in client.baselines():
            client.drop_baseline(name)
        for name in client.recommenders():
            client.drop_recommender(name)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NEARWISE_SERVER", address)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    return tmp_path


def aimed_at(address, code):
    code = re.sub(r"(localhost|127\.0\.0\.1):50051", address, code)
    return re.sub(r"\bconnect\((?=\)|(?!address=)\w+=)", f"connect({address!r}, ", code)


def run_python(code, where, variables):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, where, "exec"), variables)
    return printed.getvalue()


def run_shell(code, where):
    command = ["bash", "-euo", "pipefail", "-c", SHELL_PRELUDE + code]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, f"{where}:\n{code}\n{done.stdout}{done.stderr}"
    return done.stdout


def squeezed(text):
    return "".join(text.split())


def matches(expected, printed):
    pattern = ".*".join(map(re.escape, squeezed(expected).split("...")))
    return re.fullmatch(pattern, squeezed(printed)) is not None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_block_runs(page, addresses, page_folder):
    address, url = addresses
    text, variables, printed = page.read_text(), {"__name__": "__main__"}, None
    for block in FENCED.finditer(text):
        where = f"{page.name}:{len(text[: block.start()].splitlines()) + 1}"
        body = textwrap.dedent(block["body"])
        code = aimed_at(address, re.sub(r"(http://)?localhost:8080", url, body))
        match block["words"].replace("=", " ").split():
            case ["python"]:
                printed = run_python(code, where, variables)
            case ["sh"]:
                printed = run_shell(code, where)
            case ["text", "output"]:
                assert matches(body, printed), f"{where}: it printed\n{printed}"
            case [_, "file", name]:
                (page_folder / name).write_text(body)
            case [_, "from", path]:
                assert squeezed(body) in squeezed((ROOT / path).read_text()), (
                    f"{where}: not in {path}"
                )
            case words:
                assert words in (["text"], ["mermaid"]), f"{where}: nothing runs this block"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    targets = re.findall(r"\]\((?!\w+:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
