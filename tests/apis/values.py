# mypy: disable-error-code="import-not-found"
"""Generates the values of a call from the description's schemas."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import Any

from openapi_schema_validator import OAS30WriteValidator, oas30_format_checker

from .description import BROKEN_DISCRIMINATOR, Description, Object, Operation

FORM = "application/x-www-form-urlencoded"
MULTIPART = "multipart/form-data"
FILE_BYTES = b"the file's own bytes \x00\xff"

# The chance that an optional parameter or member is given. It falls with each level of nesting.
OPTIONAL_SHARE = 0.6
OPTIONAL_LEVELS = 4
ATTEMPTS = 30
# OpenAPI says that a header parameter with one of these names is ignored.
IGNORED_HEADERS = ("accept", "content-type", "authorization")

UUID = "3f2b8c1e-7d4a-4e6b-9a50-1c2d3e4f5a6b"
BY_FORMAT = {
    "byte": "aGk/Pz4+",
    "date": "2024-02-29",
    "date-time": "2024-02-29T12:30:00+01:00",
    "decimal": "12.50",
    "email": "ann+bob@example.com",
    "hostname": "example.com",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uri": "https://example.com/a?b=c&d=e",
    "url": "https://example.com/a?b=c&d=e",
    "uuid": UUID,
}
FOR_PATTERNS = ["abc123", "abcdef1", "ABC", "A", "example.com", "a/b", "192.0.2.1", "do:droplet:1", UUID]


class NoValue(Exception):
    """No value was found that a schema accepts."""


@dataclass
class Call:
    # By place and name, as in ("query", "limit").
    parameters: dict[tuple[str, str], Any]
    media_type: str | None
    # None if there is no body. A file is FILE_BYTES.
    body: Any


class Generator:
    def __init__(self, description: Description, seed: str, optional_share: float = OPTIONAL_SHARE) -> None:
        self._description = description
        self._random = Random(seed)
        self._optional_share = self._share = optional_share
        self._validator = OAS30WriteValidator(description.document, format_checker=oas30_format_checker)
        self._place = "body"

    def call(self, operation: Operation, media_type: str | None) -> Call:
        call = Call({}, media_type, None)
        for parameter in operation.parameters:
            place, name = parameter["in"], parameter["name"]
            if place == "header" and name.lower() in IGNORED_HEADERS:
                continue
            schema = next(iter(parameter.get("content", {}).values()), parameter).get("schema", {})
            if parameter.get("required"):
                call.parameters[place, name] = self._valid(schema, place)
            elif self._random.random() < self._optional_share:
                with suppress(NoValue):
                    call.parameters[place, name] = self._valid(schema, place)
        if media_type:
            schema = self._description.resolve(operation.content[media_type].get("schema", {}))
            if not re.search("json|form|text", media_type) and (not schema or schema.get("type") == "string"):
                call.body = FILE_BYTES
            else:
                call.body = self._valid(schema or {"type": "object" if "json" in media_type else "string"}, "body")
            if call.body == {} and media_type == FORM:
                call.body = None
        return call

    def _valid(self, schema: Object, place: str) -> Any:
        """Tries again with fewer optional members, since a guess may fit two branches of a `oneOf`."""
        self._place = place
        complaint = ""
        for attempt in range(ATTEMPTS):
            self._share = self._optional_share * (1 - attempt / (ATTEMPTS - 1))
            try:
                value = self._value(schema, 0)
                if value == "" and place == "query":
                    raise NoValue("OpenAPI allows no empty value in a query")
            except NoValue as cause:
                complaint = str(cause)
                continue
            error = next(self._validator.evolve(schema=schema).iter_errors(value), None)
            if error is None:
                return value
            complaint = f"`{error.validator}` fails at {error.json_path}: {error.message[-150:]}"
        raise NoValue(complaint)

    def _value(self, schema: Object, level: int) -> Any:
        if level > 4 * OPTIONAL_LEVELS:
            raise NoValue("a schema requires itself")
        schema = self._flatten(schema)
        if choices := [choice for choice in schema.get("enum", []) if choice is not None]:
            return self._random.choice([choice for choice in choices if choice != ""] or choices)
        implied = "object" if {"properties", "additionalProperties"} & set(schema) else "string"
        match schema.get("type", "array" if "items" in schema else implied):
            case "object":
                return self._object(schema, level)
            case "array":
                return self._array(schema, level)
            case "boolean":
                return self._random.random() < 0.5
            case "integer":
                return self._integer(schema)
            case "number":
                whole = self._integer(schema)
                return whole + 0.5 if whole + 0.5 < schema.get("maximum", math.inf) else whole
            case _:
                return self._string(schema)

    def _flatten(self, schema: Object) -> Object:
        """One plain schema, from all of `allOf` and one branch of `oneOf` or `anyOf`."""
        schema = self._description.resolve(schema)
        parts = list(schema.get("allOf", []))
        if branches := schema.get("oneOf") or schema.get("anyOf"):
            parts.append(branch := self._random.choice(branches))
            if (discriminator := schema.get("discriminator")) and "$ref" in branch:
                names = [name for name, target in discriminator.get("mapping", {}).items() if target == branch["$ref"]]
                member = {"enum": names or [branch["$ref"].rpartition("/")[2]]}
                name = discriminator["propertyName"]
                parts.append({"properties": {name: member}, "required": [name]})
            elif broken := schema.get(BROKEN_DISCRIMINATOR):
                name = broken["propertyName"]
                parts.append({"properties": {name: {"enum": list(broken["mapping"])}}, "required": [name]})
        flat = {key: value for key, value in schema.items() if key not in ("allOf", "oneOf", "anyOf")}
        for part in map(self._flatten, parts):
            members = dict(flat.get("properties", {}))
            for name, member in part.get("properties", {}).items():
                members[name] = {"allOf": [members[name], member]} if name in members else member
            flat |= part | {"required": flat.get("required", []) + part.get("required", [])}
            if members:
                flat["properties"] = members
        return flat

    def _object(self, schema: Object, level: int) -> Object:
        members, required = schema.get("properties", {}), schema.get("required", [])
        writable = [name for name in members if not self._flatten(members[name]).get("readOnly")]
        names = [name for name in required if name in writable or name not in members]
        value = {name: self._value(members.get(name, {}), level + 1) for name in names}
        optional = [name for name in writable if name not in value]
        self._random.shuffle(optional)
        share = self._share / (level + 1) if level < OPTIONAL_LEVELS else 0
        for name in optional:
            # A form cannot express an empty object, so each gets a member if it can.
            if (self._share and not value) or self._random.random() < share:
                with suppress(NoValue):
                    value[name] = self._value(members[name], level + 1)
        further = schema.get("additionalProperties", True)
        if further is not False and self._share and not members:
            value[f"key{self._random.randrange(100)}"] = self._value({} if further is True else further, level + 1)
        return value

    def _array(self, schema: Object, level: int) -> list[Any]:
        count = min(max(schema.get("minItems", 0), 2 if level < 2 else 1), schema.get("maxItems", 2**31))
        items = [self._value(schema.get("items", {}), level + 1) for _ in range(count)]
        if schema.get("uniqueItems") or FILE_BYTES in items:
            return [item for index, item in enumerate(items) if item not in items[:index]]
        return items

    def _integer(self, schema: Object) -> int:
        most = schema.get("maximum", math.inf) - bool(schema.get("exclusiveMaximum"))
        least = math.ceil(schema.get("minimum", min(1, most))) + bool(schema.get("exclusiveMinimum"))
        return self._random.randint(least, max(least, math.floor(min(most, least + 99))))

    def _string(self, schema: Object) -> str | bytes:
        if schema.get("format") == "binary":
            return FILE_BYTES
        # Each text differs, so that one cannot pass for another, and has characters that must be escaped.
        text = f"v{self._random.randrange(10_000)}" + ("" if self._place in ("header", "cookie") else " é&=+%#?")
        text = text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
        example = str(schema.get("example", text))
        for choice in [BY_FORMAT.get(schema.get("format", ""), text), example, *FOR_PATTERNS]:
            fits = re.search(schema.get("pattern", ""), choice)
            if fits and schema.get("minLength", 0) <= len(choice) <= schema.get("maxLength", math.inf):
                return choice
        raise NoValue(f"no text at hand matches {schema.get('pattern')}")
