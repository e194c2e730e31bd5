"""Reads an OpenAPI 3.0 description, with no help from Enact."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

Object = dict[str, Any]

METHODS = ("get", "put", "post", "patch", "delete", "head", "options")
BROKEN_DISCRIMINATOR = "x-broken-discriminator"


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    raw: Object
    parameters: list[Object]
    # The request's body, by media type.
    content: Object

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    def query_names(self) -> set[str]:
        return {parameter["name"] for parameter in self.parameters if parameter["in"] == "query"}


class Description:
    def __init__(self, file: Path) -> None:
        # The validator is shown one path at a time, so references into other paths go through a second name.
        text = file.read_text().replace('"#/paths/', '"#/x-paths/')
        self.document: Object = json.loads(text, object_hook=_set_broken_discriminator_aside)
        self.document["x-paths"] = self.document["paths"]

    def resolve(self, node: Any) -> Any:
        while isinstance(node, dict) and isinstance(node.get("$ref"), str):
            keys, node = unquote(node["$ref"]).split("/")[1:], self.document
            for key in keys:
                node = node[int(key) if isinstance(node, list) else key.replace("~1", "/").replace("~0", "~")]
        return node

    def operations(self) -> list[Operation]:
        found = []
        for path, item in self.document["paths"].items():
            item = self.resolve(item)
            for method in filter(item.__contains__, METHODS):
                raw = item[method]
                listed = map(self.resolve, item.get("parameters", []) + raw.get("parameters", []))
                parameters = {(parameter["in"], parameter["name"]): parameter for parameter in listed}
                content = self.resolve(raw.get("requestBody", {})).get("content", {})
                found.append(Operation(method.upper(), path, raw, list(parameters.values()), content))
        return found

    def credentials(self) -> set[tuple[str, str]]:
        """The place and name of each API key."""
        schemes = self.document.get("components", {}).get("securitySchemes", {}).values()
        return {(scheme["in"], scheme["name"]) for scheme in schemes if scheme.get("type") == "apiKey"}

    def parts(self, schema: Object) -> list[Object]:
        """A schema, and all that it is composed of or may be."""
        schema = self.resolve(schema)
        inner = [part for key in ("allOf", "oneOf", "anyOf") for part in schema.get(key, [])]
        return [schema, *(found for part in inner for found in self.parts(part))]

    def reply_members(self, operation: Operation) -> set[str]:
        content = self.resolve(operation.raw["responses"].get("200", {})).get("content", {})
        parts = [part for media in content.values() for part in self.parts(media.get("schema", {}))]
        return {name for part in parts for name in part.get("properties", {})}


def _set_broken_discriminator_aside(node: Object) -> Object:
    """DigitalOcean's point to files that were lost in bundling. Without one, any of the branches may hold."""
    discriminator = node.get("discriminator")
    if isinstance(discriminator, dict) and any(
        ".yml" in target for target in discriminator.get("mapping", {}).values()
    ):
        node[BROKEN_DISCRIMINATOR] = node.pop("discriminator")
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
    return node
