"""The OpenAPI document, generated from the routes."""

import functools
import inspect
from typing import Any

import nearwise as nw
from nearwise_server.api.http import forms
from nearwise_server.api.http.exchange import BYTES, JSON, JSON_LINES
from nearwise_server.api.http.failures import STATUSES
from nearwise_server.api.http.forms import Schema, component, object_schema
from nearwise_server.api.http.loads import LINE_KEYS
from nearwise_server.api.http.results import result_schemas
from nearwise_server.api.http.routes import ROUTES, Route
from nearwise_server.api.http.values import encode

_TEXT, _INTEGER = forms.TEXT.schema, forms.INTEGER.schema
_FILE = {BYTES: {"schema": {"type": "string", "format": "binary"}}}
_FAILURE = {
    "reason": forms.choice(STATUSES).schema,
    "message": _TEXT,
    "field": {"anyOf": [_TEXT, forms.NULL.schema], "description": "The argument at fault."},
}
_ERROR = component("Error", object_schema({"error": object_schema(_FAILURE, _FAILURE)}, ["error"]))
_HEADERS = {
    "Nearwise-Min-Revision": (_INTEGER, "A read waits until the write of this revision shows."),
    "Idempotency-Key": (_TEXT, "A write that is sent again with the same key is applied once."),
}
_REVISION = {"Nearwise-Revision": {"description": "The revision of a write.", "schema": _INTEGER}}


def _responses(content: dict[str, Any]) -> dict[str, Any]:
    return {
        "200": {"description": "The result.", "headers": _REVISION, "content": content},
        "default": {"description": "A refusal.", "content": {JSON: {"schema": _ERROR}}},
    }


def _body(route: Route) -> dict[str, Any]:
    properties = {name: form.schema for name, form in route.forms.items()}
    others = (route.others and route.others.schema) or False
    schema: Schema = object_schema(properties, route.required) | {"additionalProperties": others}
    content = {JSON: {"schema": schema}}
    if keys := LINE_KEYS.get((route.owner, route.name)):
        described = f"One JSON object a line, with {', '.join(keys)}. All are written, or none."
        content[JSON_LINES] = {"schema": _TEXT | {"description": described}}
    return {"required": True, "content": content}


def _operation(route: Route, verb: str) -> dict[str, Any]:
    whole, line = result_schemas(route.result, is_matrix=route.name.endswith("matrix"))
    # One type a call: generated clients would make a union of two, for every caller to narrow.
    content = (
        {JSON_LINES: {"schema": line or whole}} if route.streams else {JSON: {"schema": whole}}
    )
    summary, _, description = (inspect.getdoc(route.function) or "").partition("\n\n")
    if line and not route.streams:
        description += f"\n\nWith `Accept: {JSON_LINES}`, the rows come as JSON lines."
    parameters: list[Any] = [{"$ref": f"#/components/parameters/{name}"} for name in _HEADERS]
    if route.owner:
        parameters.append({"name": "name", "in": "path", "required": True, "schema": _TEXT})
    words = ["read" * (verb == "GET"), route.owner.removesuffix("s"), route.name]
    operation = {
        "operationId": "_".join(filter(None, words)),
        "tags": [route.owner or "client"],
        "summary": summary,
        "description": description.strip(),
        "parameters": parameters,
        "responses": _responses(content),
    }
    return operation if verb == "GET" else operation | {"requestBody": _body(route)}


def _other_paths() -> dict[str, Any]:
    names = forms.list_of(forms.TEXT).schema
    backup = {
        "operationId": "backup",
        "summary": "Downloads everything that the key may read, as of one revision.",
        "responses": _responses(_FILE),
    }
    restore = {
        "operationId": "restore",
        "summary": "Adds what a backup holds, all or none, and returns the number of resources.",
        "parameters": [
            {"name": "replace", "in": "query", "schema": forms.FLAG.schema},
            {"name": "only", "in": "query", "schema": names},
        ],
        "requestBody": {"required": True, "content": _FILE},
        "responses": _responses({JSON: {"schema": result_schemas(int)[0]}}),
    }
    health = {
        "operationId": "health",
        "summary": "Answers 200 while the server takes calls, and 503 otherwise.",
        "security": [],
        "responses": _responses({JSON: {"schema": object_schema({"status": _TEXT}, ["status"])}}),
    }
    return {
        "/v1/backup": {"get": backup},
        "/v1/restore": {"post": restore},
        "/health": {"get": health},
    }


@functools.cache
def document() -> bytes:
    paths = {
        route.path: {verb.lower(): _operation(route, verb) for verb in route.verbs}
        for route in ROUTES.values()
    }
    parameters = {
        name: {"name": name, "in": "header", "schema": schema, "description": description}
        for name, (schema, description) in _HEADERS.items()
    }
    return encode(
        {
            "openapi": "3.1.0",
            "info": {"title": "Nearwise", "version": nw.__version__},
            "security": [{"key": []}, {}],
            "paths": paths | _other_paths(),
            "components": {
                "schemas": dict(sorted(forms.COMPONENTS.items())),
                "parameters": parameters,
                "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            },
        }
    )
