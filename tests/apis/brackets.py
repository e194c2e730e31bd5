"""Reads `a[b][0][c]=1` and `a[]=1`, as Stripe, Rack and PHP do. OpenAPI's `deepObject` defines only `a[b]=1`."""

import re
from contextlib import suppress
from typing import Any

from .description import Description, Object
from .recorder import Pairs


def read(name: str, pairs: Pairs) -> Any:
    """The value of one field, with text for each scalar. KeyError if it is absent, ValueError if it is malformed."""
    root: Object = {}
    for key, text in pairs:
        if key != name and not key.startswith(f"{name}["):
            continue
        *above, last = [name, *re.findall(r"\[([^]]*)\]", key.removeprefix(name))]
        node = root
        for step in above:
            node = node.setdefault(step or str(len(node)), {})
            if not isinstance(node, dict):
                raise ValueError(f"{key} is below a scalar")
        if last in node:
            raise ValueError(f"{key} is repeated, so only its last value would count")
        node[last or str(len(node))] = text
    return _with_lists(root[name])


def _with_lists(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    members = {key: _with_lists(value) for key, value in node.items()}
    return list(members.values()) if list(members) == [str(index) for index in range(len(members))] else members


def typed(value: Any, schemas: list[Object], description: Description) -> Any:
    """Turns texts into numbers and booleans wherever one of these schemas has one."""
    parts = [part for schema in schemas for part in description.parts(schema)]
    if isinstance(value, list):
        return [typed(item, [part["items"] for part in parts if "items" in part], description) for item in value]
    if isinstance(value, dict):

        def member(name: str) -> list[Object]:
            found = [part.get("properties", {}).get(name, part.get("additionalProperties")) for part in parts]
            return [schema for schema in found if isinstance(schema, dict)]

        return {name: typed(item, member(name), description) for name, item in value.items()}
    types = {part.get("type") for part in parts}
    if "boolean" in types and value in ("true", "false"):
        return value == "true"
    if types & {"integer", "number"}:
        with suppress(ValueError):
            return float(value) if "." in value else int(value)
    return value
