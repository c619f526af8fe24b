"""Writes `docs/grpc-reference.md` from the protos. `--check` fails if it is stale."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from google.protobuf import descriptor_pb2 as pb

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "grpc-reference.md"
MARKER = "<!-- `make proto` writes everything below from the comments in proto/. -->\n"
# A comment's path is the field numbers and positions that lead to its subject in descriptor.proto.
_MESSAGES, _ENUMS, _SERVICES, _MEMBERS = 4, 5, 6, 2


def read_protos() -> list[pb.FileDescriptorProto]:
    protos = sorted(str(path) for path in (ROOT / "proto").rglob("*.proto"))
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "descriptors")
        options = [f"-I{ROOT / 'proto'}", "--include_source_info", f"--descriptor_set_out={out}"]
        subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *options, *protos], check=True)
        files = pb.FileDescriptorSet.FromString(out.read_bytes()).file
    return sorted(files, key=lambda file: file.name)


def link(type_name: str) -> str:
    name = type_name.rpartition(".")[2]
    return f"[{name}](#{name.lower()})"


def type_of(field: Any, message: Any) -> str:
    for entry in message.nested_type:
        if field.type_name.endswith(f".{entry.name}") and entry.options.map_entry:
            return "map from {} to {}".format(*(type_of(part, entry) for part in entry.field))
    scalar = pb.FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = link(field.type_name) if field.type_name else scalar
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}, one of `{message.oneof_decl[field.oneof_index].name}`"
    return f"repeated {name}" if field.label == field.LABEL_REPEATED else name


def method_cells(method: Any) -> list[str]:
    reads = method.options.idempotency_level == pb.MethodOptions.NO_SIDE_EFFECTS
    return [
        "stream " * method.client_streaming + link(method.input_type),
        "stream " * method.server_streaming + link(method.output_type),
        "read" if reads else "write",
    ]


def sections(file: pb.FileDescriptorProto, kind: int) -> Iterator[tuple[str, str]]:
    """Gives the name and the Markdown of each service, message or enum of a file."""
    comments = {
        tuple(place.path): " ".join(place.leading_comments.split()).replace("|", r"\|")
        for place in file.source_code_info.location
    }
    subjects = {_SERVICES: file.service, _MESSAGES: file.message_type, _ENUMS: file.enum_type}
    for position, subject in enumerate(subjects[kind]):
        header, rows = members(subject, kind)
        table = [[*header, "Meaning"], ["---"] * (len(header) + 1)]
        for member, (name, *cells) in enumerate(rows):
            table.append([f"`{name}`", *cells, comments[kind, position, _MEMBERS, member]])
        lines = "".join(f"| {' | '.join(row)} |\n" for row in table) if rows else "No fields.\n"
        yield subject.name, f"\n### {subject.name}\n\n{comments[kind, position]}\n\n{lines}"


def members(subject: Any, kind: int) -> tuple[list[str], list[list[str]]]:
    if kind == _SERVICES:
        rows = [[method.name, *method_cells(method)] for method in subject.method]
        return ["Call", "Request", "Reply", "Access"], rows
    if kind == _MESSAGES:
        return ["Field", "Type"], [[field.name, type_of(field, subject)] for field in subject.field]
    return ["Value"], [[value.name] for value in subject.value]


def reference() -> str:
    files, text = read_protos(), ""
    for title, kind in (("Services", _SERVICES), ("Messages", _MESSAGES), ("Enums", _ENUMS)):
        found = sorted(section for file in files for section in sections(file, kind))
        text += f"\n## {title}\n" + "".join(markdown for _, markdown in found)
    return text


def main() -> None:
    current = PAGE.read_text()
    fresh = current[: current.index(MARKER)] + MARKER + reference()
    if "--check" not in sys.argv:
        PAGE.write_text(fresh)
    elif fresh != current:
        sys.exit("docs/grpc-reference.md is stale. Run `make proto`.")


if __name__ == "__main__":
    main()
