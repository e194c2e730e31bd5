"""A large OpenAPI 3 description, the same on every run, with the variety of a real one."""

import random
from itertools import islice, product
from typing import Any

Json = dict[str, Any]

_AREAS = ["billing", "catalog", "identity", "logistics", "messaging", "network", "support", "storage", "travel", "work"]
_NOUNS = [
    *("account", "alert", "booking", "channel", "contract", "device", "document", "event", "group", "invoice"),
    *("label", "member", "note", "order", "plan", "project", "record", "report", "rule", "ticket"),
]
_WORDS = [
    *_NOUNS,
    *("the", "a", "of", "when", "each", "is", "returned", "only", "if", "caller", "may", "see", "current", "value"),
    *("created", "before", "after", "must", "be", "unique", "within", "its", "owner", "default", "limit", "state"),
]
_SCALARS: list[Json] = [
    {"type": "string"},
    {"type": "string", "maxLength": 255, "nullable": True},
    {"type": "string", "format": "date-time"},
    {"type": "string", "pattern": "^[a-z][a-z0-9-]*$"},
    {"type": "string", "enum": ["draft", "active", "paused", "closed"]},
    {"type": "integer", "format": "int64", "minimum": 0},
    {"type": "number"},
    {"type": "boolean", "default": False},
]
# A verb, its method, the end of its path, and whether it has a body.
_OPERATIONS = [
    ("list", "get", "", False),
    ("create", "post", "", True),
    ("get", "get", "/{id}", False),
    ("update", "patch", "/{id}", True),
    ("delete", "delete", "/{id}", False),
    ("archive", "post", "/{id}/archive", True),
]


def describe(operations: int) -> Json:
    """Up to 1,200 operations, six to a resource."""
    writer = _Writer()
    for area, noun in islice(product(_AREAS, _NOUNS), operations // len(_OPERATIONS)):
        writer.add_resource(area, noun)
    paging = {name: {"name": name, "in": "query", "schema": {"type": "integer"}} for name in ("page", "per_page")}
    return {
        "openapi": "3.0.3",
        "info": {"title": "A large API", "version": "1.0.0"},
        "paths": writer.paths,
        "components": {
            "schemas": writer.schemas,
            "parameters": paging,
            "responses": {"Error": {"description": "It failed", **_content(_ref("schemas", "Error"))}},
        },
    }


def _ref(kind: str, name: str) -> Json:
    return {"$ref": f"#/components/{kind}/{name}"}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}


class _Writer:
    def __init__(self) -> None:
        self._random = random.Random(0)
        self.paths: dict[str, Json] = {}
        self.schemas: dict[str, Json] = {"Error": self._object(0)}

    def add_resource(self, area: str, noun: str) -> None:
        name = f"{area.capitalize()}{noun.capitalize()}"
        self.schemas[name] = self._object(2)
        self.schemas[name]["properties"]["parent"] = _ref("schemas", name)
        own = _ref("schemas", name)
        for verb, method, end, has_body in _OPERATIONS:
            parameters = [self._parameter(part, "path") for part in (["org", "id"] if end else ["org"])]
            if method == "get":
                parameters += [self._parameter(field, "query") for field in self._names(1, 6)]
            if verb == "list":
                parameters += [_ref("parameters", "page"), _ref("parameters", "per_page")]
            reply = {"type": "array", "items": own} if verb == "list" else {"allOf": [own, self._object(1)]}
            operation = {
                "operationId": f"{verb}{name}",
                "tags": [area],
                "summary": f"{verb.capitalize()} {area} {noun}s",
                "description": "\n\n".join(self._prose(6) for _ in range(self._random.randint(1, 13))),
                "parameters": parameters,
                "responses": {
                    "200": {"description": self._prose(1), **_content(reply)},
                    **{status: _ref("responses", "Error") for status in ("403", "404", "422")},
                },
            }
            if has_body:
                operation["requestBody"] = {"required": True, **_content(own if verb == "create" else self._object(2))}
            self.paths.setdefault(f"/orgs/{{org}}/{area}/{noun}s{end}", {})[method] = operation

    def _parameter(self, name: str, place: str) -> Json:
        schema = {"type": "string"} if place == "path" else self._random.choice(_SCALARS)
        return {"name": name, "in": place, "required": place == "path", "description": self._prose(2), "schema": schema}

    def _object(self, depth: int) -> Json:
        names = self._names(3, 9)
        return {"type": "object", "required": names[:2], "properties": {name: self._member(depth) for name in names}}

    def _member(self, depth: int) -> Json:
        kind = self._random.randrange(16) if depth else None
        if kind == 0:
            return _ref("schemas", self._random.choice(list(self.schemas)))
        if kind == 1:
            schema = self._object(depth - 1)
        elif kind == 2:
            schema = {"type": "array", "items": self._object(depth - 1)}
        elif kind == 3:
            schema = {"oneOf": [{"type": "string"}, {"type": "integer"}]}
        else:
            schema = self._random.choice(_SCALARS)
        return schema | {"description": self._prose(3)}

    def _names(self, fewest: int, most: int) -> list[str]:
        nouns = self._random.sample(_NOUNS, self._random.randint(fewest, most))
        return [f"{noun}_{self._random.choice(['id', 'name', 'kind', 'count', 'ref'])}" for noun in nouns]

    def _prose(self, most_sentences: int) -> str:
        lengths = [self._random.randint(6, 22) for _ in range(self._random.randint(1, most_sentences))]
        return " ".join(" ".join(self._random.choices(_WORDS, k=length)).capitalize() + "." for length in lengths)
