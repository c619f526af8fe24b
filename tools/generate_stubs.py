"""Regenerates the Python stubs from `proto/`, or with `--check` fails if they are stale."""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STUBS = ROOT / "client" / "nearwise" / "v1"


def read_stubs(folder: Path) -> dict[str, str]:
    return {path.name: path.read_text() for path in folder.glob("*_pb2.py*")}


def generate() -> dict[str, str]:
    protos = sorted(str(path) for path in (ROOT / "proto").rglob("*.proto"))
    with tempfile.TemporaryDirectory() as out:
        options = [f"-I{ROOT / 'proto'}", f"--python_out={out}", f"--pyi_out={out}"]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, *protos], check=True)
        return read_stubs(Path(out, "nearwise", "v1"))


def main() -> None:
    fresh, committed = generate(), read_stubs(STUBS)
    stale = sorted(name for name in fresh | committed if fresh.get(name) != committed.get(name))
    if stale and "--check" in sys.argv:
        sys.exit(f"Stale stubs: {', '.join(stale)}. Run `make proto`.")
    for name in stale:
        if name in fresh:
            (STUBS / name).write_text(fresh[name])
        else:
            (STUBS / name).unlink()


if __name__ == "__main__":
    main()
