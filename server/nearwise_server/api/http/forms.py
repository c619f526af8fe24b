"""How JSON writes an argument: a schema for the OpenAPI document, and a reader, side by side.

A form checks only the JSON type of a value. Every other rule is the client's or the server's.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from nearwise_server.api.http.values import NON_FINITE
from nearwise_server.core.errors import InvalidInput, quote

Schema: TypeAlias = dict[str, Any]
# Takes a value and its name, and returns what the client's method takes.
Reader: TypeAlias = Callable[[Any, str], Any]

# The schemas that the document names once, and refers to.
COMPONENTS: dict[str, Schema] = {}
_IN_WORDS = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    list: "a list",
    dict: "an object",
}


@dataclass(frozen=True)
class Form:
    schema: Schema
    readers: Mapping[type, Reader]  # By the type of the JSON value.
    takes_anything: bool = False
    # "key", "item" or "edges", if the resource's stored types bear on how strings are read.
    role: str | None = None

    def read(self, value: Any, name: str) -> Any:
        if reader := self.readers.get(type(value)):
            return reader(value, name)
        if self.takes_anything:
            return value
        kinds = set(self.readers) - ({int} if float in self.readers else set())
        kinds -= {str} if self.readers.get(str) is _read_non_finite else set()
        expected = " or ".join(words for kind, words in _IN_WORDS.items() if kind in kinds)
        raise InvalidInput(f"{name} is {'null' if value is None else quote(value)}, not {expected}")

    def named(self, name: str, description: str) -> "Form":
        return replace(self, schema=component(name, self.schema | {"description": description}))


def component(name: str, schema: Schema) -> Schema:
    COMPONENTS[name] = schema
    return {"$ref": f"#/components/schemas/{name}"}


def unchanged(value: Any, _: str) -> Any:
    return value


def _read_non_finite(text: str, name: str) -> float:
    if text not in NON_FINITE:
        raise InvalidInput(f"{name} is {quote(text)}, not a number")
    return NON_FINITE[text]


ANYTHING = Form({}, {}, takes_anything=True)
NULL = Form({"type": "null"}, {type(None): unchanged})
TEXT = Form({"type": "string"}, {str: unchanged})
FLAG = Form({"type": "boolean"}, {bool: unchanged})
INTEGER = Form({"type": "integer"}, {int: unchanged})
NUMBER = Form(
    {"anyOf": [{"type": "number"}, {"type": "string", "enum": list(NON_FINITE)}]},
    {int: unchanged, float: unchanged, str: _read_non_finite},
).named("Number", "A number. One that is not finite is a string.")


def choice(names: Collection[str]) -> Form:
    def read(text: str, name: str) -> str:
        if text not in names:
            raise InvalidInput(f"{name} is {quote(text)}; the choices are {', '.join(names)}")
        return text

    return Form({"type": "string", "enum": list(names)}, {str: read})


def either(*forms: Form) -> Form:
    """Of forms that take the same JSON type, the last reads it."""
    schemas = [each for form in forms for each in form.schema.get("anyOf", [form.schema])]
    distinct = [each for at, each in enumerate(schemas) if each not in schemas[:at]]
    return Form(
        {"anyOf": distinct} if len(distinct) > 1 else distinct[0],
        {kind: reader for form in forms for kind, reader in form.readers.items()},
        any(form.takes_anything for form in forms),
        next((form.role for form in forms if form.role), None),
    )


def list_of(form: Form) -> Form:
    def read(values: list[Any], name: str) -> list[Any]:
        default = unchanged if form.takes_anything else None
        if all(form.readers.get(kind, default) is unchanged for kind in set(map(type, values))):
            return values
        return [form.read(value, f"{name}[{at}]") for at, value in enumerate(values)]

    return Form({"type": "array", "items": form.schema}, {list: read}, role=form.role)


def map_of(form: Form) -> Form:
    def read(members: dict[str, Any], name: str) -> dict[str, Any]:
        return {key: form.read(value, f"{name}[{quote(key)}]") for key, value in members.items()}

    return Form({"type": "object", "additionalProperties": form.schema or True}, {dict: read})


def object_of(
    fields: Mapping[str, Form], required: Collection[str] = (), build: Callable[..., Any] = dict
) -> Form:
    def read(members: dict[str, Any], name: str) -> Any:
        for key in members.keys() - fields.keys():
            raise InvalidInput(f"{name} has {quote(key)}; its fields are {', '.join(fields)}")
        for key in set(required) - members.keys():
            raise InvalidInput(f"{name} needs {key!r}")
        return build(**{key: fields[key].read(members[key], f"{name}.{key}") for key in members})

    properties = {name: form.schema for name, form in fields.items()}
    return Form(object_schema(properties, required) | {"additionalProperties": False}, {dict: read})


def object_schema(properties: Mapping[str, Schema], required: Collection[str]) -> Schema:
    return {"type": "object", "properties": dict(properties), "required": list(required)}
