"""Checks that each value of a call arrived. A validator cannot: a request that drops an optional value is valid."""

import email
import email.policy
import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote

from . import brackets
from .commands import PLACEHOLDER
from .description import Object, Operation
from .recorder import Pairs, Request
from .values import FORM, MULTIPART, Call

SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}


def losses(operation: Operation, call: Call, request: Request) -> Iterator[tuple[str, str]]:
    """The kind of each loss, and the name of what was lost."""
    in_path = {name: value for (place, name), value in call.parameters.items() if place == "path"}
    path = PLACEHOLDER.sub(lambda found: _text(in_path.get(found[1], "")), operation.path)
    if (request.method, unquote(request.path)) != (operation.method, path):
        yield "the method or the path differs", request.path
    arrived = {"query": request.query, "header": list(request.headers.items()), "cookie": request.cookies}
    for parameter in operation.parameters:
        place, name = parameter["in"], parameter["name"]
        if place != "path" and (place, name) in call.parameters:
            value = call.parameters[place, name]
            if not _in_pairs(name.lower() if place == "header" else name, value, parameter, arrived[place]):
                yield f"{_kind(value, parameter)} in the {place} did not arrive as described", name
    if call.media_type and call.body is not None:
        yield from _body_losses(call.body, operation.content[call.media_type].get("encoding", {}), request)


def _body_losses(body: Any, encodings: Object, request: Request) -> Iterator[tuple[str, str]]:
    if not request.body:
        yield "the body did not arrive", ""
    elif "*" in request.media_type:
        yield "the Content-Type is a range, not a type", request.media_type
    elif request.media_type == FORM and isinstance(body, dict):
        pairs = parse_qsl(request.body.decode(errors="replace"), keep_blank_values=True)
        for name, value in body.items():
            if not _in_pairs(name, value, encodings.get(name, {}), pairs):
                yield f"{_kind(value, encodings.get(name, {}))} in a form did not arrive as described", name
    elif request.media_type == MULTIPART:
        for name, value in (body if isinstance(body, dict) else {"": body}).items():
            if not _in_parts(name, value, encodings.get(name, {}), request):
                yield f"{_kind(value, encodings.get(name, {}))} in a multipart form did not arrive as described", name
    elif isinstance(body, bytes) or (isinstance(body, str) and "json" not in request.media_type):
        if request.body != (body.encode() if isinstance(body, str) else body):
            yield f"{_kind(body, {})} as the body did not arrive as given", ""
    elif request.media_type == "application/json-patch+json" and not isinstance(_json(request.body), list):
        yield "an object is labelled as a JSON Patch, which RFC 6902 makes an array", ""
    elif isinstance(body, dict) and isinstance(sent := _json(request.body), dict):
        for name in body:
            if _canonical(sent.get(name)) != _canonical(body[name]):
                yield f"{_kind(body[name], {})} in a JSON body did not arrive as given", name
    elif _canonical(_json(request.body)) != _canonical(body):
        yield "a JSON body did not arrive as given", ""


def _in_pairs(name: str, value: Any, how: Object, pairs: Pairs) -> bool:
    """`how` is a parameter or a field's encoding, which share `style` and `explode`."""
    style = how.get("style", "simple" if how.get("in") == "header" else "form")
    texts = [text for key, text in pairs if key == name]
    if style == "deepObject":
        try:
            return bool(brackets.read(name, pairs) == _texts(value))
        except (KeyError, ValueError):
            return False
    if "content" in how or (isinstance(value, dict) and not how):
        return [_json(text) for text in texts] == [value]
    if not how.get("explode", style == "form") or style == "simple":
        return texts == [_text(value, SEPARATORS.get(style, ","))]
    if isinstance(value, dict):
        return all((key, _text(member)) in pairs for key, member in value.items())
    return texts == [_text(item) for item in (value if isinstance(value, list) else [value])]


def _parts(request: Request) -> list[tuple[str, bytes]]:
    head = f"Content-Type: {request.headers['content-type']}\r\n\r\n".encode()
    form: Any = email.message_from_bytes(head + request.body, policy=email.policy.HTTP)
    return [
        (part.get_param("name", header="content-disposition"), part.get_payload(decode=True))
        for part in form.iter_parts()
    ]


def _in_parts(name: str, value: Any, how: Object, request: Request) -> bool:
    parts = _parts(request)
    files = value if isinstance(value, list) else [value]
    if all(isinstance(file, bytes) for file in files):
        return [content for key, content in parts if name in (key, "")] == files
    return _in_pairs(name, value, how, [(key, content.decode(errors="replace")) for key, content in parts])


def _text(value: Any, separator: str = ",") -> str:
    if isinstance(value, dict):
        value = [word for pair in value.items() for word in pair]
    if isinstance(value, list):
        return separator.join(map(_text, value))
    return value if isinstance(value, str) else _canonical(value)


def _texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _texts(member) for name, member in value.items()}
    return [_texts(item) for item in value] if isinstance(value, list) else _text(value)


def _json(text: str | bytes) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=repr)


def _kind(value: Any, how: Object) -> str:
    kind = {"dict": "an object", "list": "an array", "bytes": "a file"}.get(type(value).__name__, "a scalar")
    return f"{kind} ({how['style']})" if "style" in how else kind
