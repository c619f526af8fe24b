"""The table of paths, found from the methods of the client's classes."""

import inspect
import typing
from collections.abc import Callable, Generator
from dataclasses import replace
from typing import Any

import nearwise as nw
from nearwise._transport.steps import Stream
from nearwise_server.api.http.arguments import BY_NAME, MEASURE_PARAMETERS, form_of
from nearwise_server.api.http.failures import BadArgument
from nearwise_server.api.http.forms import ANYTHING, NULL, Form, either, list_of
from nearwise_server.core.errors import InvalidInput, NotFound, quote

# The first part of a path, and the class whose methods it has. The client's own have none.
OWNERS: dict[str, type] = {
    "": nw.Client,
    "collections": nw.Collection,
    "graphs": nw.Graph,
    "recommenders": nw.Recommender,
}
# These mean something only in the caller's process. `backup` and `restore` take paths there, so
# they are served as a download and an upload, and no request can name a file of the server.
LOCAL_METHODS = {"close", "with_timeout", "to_networkx", "backup", "restore"}
_READS_WITH_DEFAULTS = {"count", "scan"}
# The method whose arguments the `**options` of the others are.
_OPTIONS_FROM = {"collections": "search", "graphs": "similar", "recommenders": "recommend"}
_QUERIES = {"item", "id", "source", "user", "items", "explain"}


class Route:
    def __init__(self, owner: str, name: str, function: Callable[..., Any]) -> None:
        self.owner, self.name, self.function = owner, name, function
        self.path = f"/v1/{owner}/{{name}}/{name}" if owner else f"/v1/{name}"
        signature = inspect.signature(function)
        returned = signature.return_annotation
        self.streams = typing.get_origin(returned) is Stream
        self.result = typing.get_args(returned)[-1]
        self.forms: dict[str, Form] = {}
        self.required: list[str] = []
        self.others: Form | None = None  # Of the keywords that are not in `forms`.
        self._fixed: dict[str, Any] = {}
        if typing.get_origin(self.result) is nw.Detailed:
            self._fixed["details"] = True
        parameters = list(signature.parameters.values())[1:]
        for parameter in parameters:
            self._add(parameter)
        is_plain_read = not parameters or name in _READS_WITH_DEFAULTS
        self.verbs = ("GET", "POST") if is_plain_read else ("POST",)

    def _add(self, parameter: inspect.Parameter) -> None:
        name = parameter.name
        if parameter.kind is parameter.VAR_KEYWORD:
            self.forms = self._keywords(parameter) | self.forms
        elif name == "progress":  # It would draw on the server's terminal.
            self._fixed[name] = None if self.streams else False
        elif form := BY_NAME.get(name) or form_of(parameter.annotation):
            self.forms[name] = either(form, NULL) if parameter.default is None else form
            self.required += [name] * (parameter.default is parameter.empty)

    def _keywords(self, parameter: inspect.Parameter) -> dict[str, Form]:
        self.others = ANYTHING  # The client refuses an unknown one, and suggests the nearest.
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            hints = typing.get_type_hints(typing.get_args(parameter.annotation)[0])
            return {name: form_of(hint) or ANYTHING for name, hint in hints.items()}
        if parameter.annotation is not Any:
            self.others = form_of(parameter.annotation)
            return {}
        if parameter.name == "parameters":
            return MEASURE_PARAMETERS
        model = _OPTIONS_FROM[self.owner]
        options = Route(self.owner, model, getattr(OWNERS[self.owner], model)).forms
        options = {name: form for name, form in options.items() if name not in _QUERIES}
        if self.owner == "collections" and self.name.startswith("recommend"):
            options["ignore_missing"] = form_of(bool | None) or ANYTHING
        if (self.owner, self.name) == ("recommenders", "recommend_many"):  # One value a visitor.
            return {
                name: replace(ANYTHING, schema=either(form, list_of(form)).schema, role=form.role)
                for name, form in options.items()
            }
        return options

    def read(self, members: dict[str, Any]) -> dict[str, Any]:
        """Returns the method's arguments, from the members of a body."""
        arguments = dict(self._fixed)
        for name, value in members.items():
            form = self.forms.get(name) or self.others
            if name == "details" and name in self._fixed:
                continue
            if form is None or name in self._fixed or name == "self":
                known = ", ".join(self.forms) or "none"
                raise BadArgument(
                    f"there is no argument {quote(name)}; it takes {known}", name[:80]
                )
            try:
                arguments[name] = form.read(value, name)
            except InvalidInput as error:
                raise BadArgument(str(error), name) from None
            except (TypeError, ValueError, OverflowError) as error:
                raise BadArgument(f"{name} is {quote(value)}: {str(error)[:200]}", name) from None
        for name in self.required:
            if name not in arguments:
                raise BadArgument(f"{name} is required", name)
        return arguments


def _is_operation(member: object) -> bool:
    returned = getattr(member, "__annotations__", {}).get("return")
    return inspect.isfunction(member) and typing.get_origin(returned) in (Generator, Stream)


ROUTES = {
    (owner, name): Route(owner, name, member)
    for owner, kind in OWNERS.items()
    for name, member in inspect.getmembers(kind, _is_operation)
    if not name.startswith("_") and name not in LOCAL_METHODS
}


def find_route(path: str) -> tuple[Route, str]:
    """Returns the route of a path under /v1/, and the name of its resource, which may hold `/`."""
    head, _, method = path.removeprefix("/v1/").rpartition("/")
    owner, _, name = head.partition("/")
    route = ROUTES.get((owner, method))
    if route is None or bool(owner) != bool(name):
        raise NotFound(f"there is no call at {quote(path)}; /openapi.json lists them")
    return route, name
