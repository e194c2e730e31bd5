# mypy: disable-error-code="import-not-found"
"""Has openapi-core judge a request that arrived."""

import json
import re
import warnings
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from jsonschema_path import SchemaPath
from openapi_core import V30RequestValidator
from openapi_core.casting.schemas import oas30_write_schema_casters_factory
from openapi_core.deserializing.exceptions import DeserializeError
from openapi_core.deserializing.styles import style_deserializers
from openapi_core.deserializing.styles.factories import StyleDeserializersFactory
from openapi_core.testing import MockRequest

from . import brackets
from .description import BROKEN_DISCRIMINATOR, Description, Operation
from .recorder import Request

HOST = "http://127.0.0.1"
# openapi-core must be told which media types are JSON, beyond application/json.
JSON_TYPES = [f"application/{kind}-patch+json" for kind in ("json", "merge", "strategic-merge")]

BRACKETS = "openapi-core reads a `deepObject` only as a flat object, so brackets.py decoded it"
ANY_TYPE = "openapi-core takes a body of `*/*` for bytes, so one sent as `application/json` was decoded as JSON"
DISCRIMINATOR = "The body's discriminator points to files that do not exist, so any of its branches was accepted"

# It warns of each deprecated parameter, and of OAuth 2, which it does not check.
warnings.filterwarnings("ignore", module="openapi_core")


def judge(description: Description, operation: Operation, request: Request) -> tuple[list[tuple[str, str]], list[str]]:
    """The errors that openapi-core finds, and the help that it needed to read the request."""
    aids = []
    errors = _errors(description, operation, request, [])
    if errors and (aids := _decoders_lacked(operation, request)):
        errors = _errors(description, operation, request, aids)
    bodies = [description.resolve(media.get("schema", {})) for media in operation.content.values()]
    return errors, aids + [DISCRIMINATOR] * any(BROKEN_DISCRIMINATOR in body for body in bodies)


def _decoders_lacked(operation: Operation, request: Request) -> list[str]:
    """Why openapi-core cannot read this request unaided."""
    encodings = operation.content.get(request.media_type, {}).get("encoding", {})
    styles = [how.get("style") for how in [*operation.parameters, *encodings.values()]]
    ranged = "*/*" in operation.content and request.media_type == "application/json"
    return [BRACKETS] * ("deepObject" in styles) + [ANY_TYPE] * ranged


def _errors(
    description: Description, operation: Operation, request: Request, decoders: list[str]
) -> list[tuple[str, str]]:
    """The kind and the text of each error that openapi-core finds, with the help of these decoders."""
    # With one path, openapi-core neither tries hundreds of templates nor picks a look-alike.
    raw = {key: value for key, value in operation.raw.items() if key != "servers"}
    only = {"parameters": operation.parameters, operation.method.lower(): raw}
    spec = SchemaPath.from_dict(description.document | {"servers": [{"url": HOST}], "paths": {operation.path: only}})
    json_types = JSON_TYPES + ["*/*"] * (ANY_TYPE in decoders)
    validator = V30RequestValidator(
        spec,
        extra_media_type_deserializers=dict.fromkeys(json_types, lambda body, **_: json.loads(body)),
        style_deserializers_factory=_Styles(description) if BRACKETS in decoders else None,
    )
    # openapi-core wants a decoded path, and then parses it as a URL. These two would end it early.
    path = unquote(request.path).replace("?", "_").replace("#", "_")
    seen = MockRequest(
        HOST,
        request.method,
        path,
        args=request.query,
        headers=request.headers,
        cookies=request.cookies,
        data=request.body,
        content_type=request.headers.get("content-type", ""),
    )
    try:
        return [_in_words(error) for error in validator.iter_errors(seen)]
    except Exception as error:
        return [(f"openapi-core raised {type(error).__name__}", str(error))]


def _in_words(error: BaseException) -> tuple[str, str]:
    kind, text = type(error).__name__, str(error)
    if cause := error.__cause__:
        inner = next(iter(getattr(cause, "schema_errors", [])), None)
        kind += f", {type(cause).__name__}" + (f" (`{inner.validator}`)" if inner else "")
        text += f": {inner.json_path}: {inner.message[-150:]}" if inner else f": {cause}"
    return f"openapi-core: {kind}", re.sub(r"\s+", " ", text)


class _Brackets:
    """Stands in for openapi-core's reader of one `deepObject`. The value is then validated as any other."""

    def __init__(self, description: Description, name: str, schema: Any) -> None:
        self._description, self._name, self._schema = description, name, schema

    def deserialize(self, fields: Any) -> Any:
        # The parts of a multipart form are bytes.
        pairs = [
            (key, it if isinstance(it, str) else it.decode(errors="replace")) for key, it in fields.items(multi=True)
        ]
        try:
            value = brackets.read(self._name, pairs)
        except ValueError as cause:
            raise DeserializeError("deepObject", self._name) from cause
        return brackets.typed(value, [self._schema.read_value()], self._description)


class _Styles:
    def __init__(self, description: Description) -> None:
        self._description = description
        self.schema_casters_factory = oas30_write_schema_casters_factory
        self._usual = StyleDeserializersFactory(self.schema_casters_factory, style_deserializers)

    def create(self, spec: Mapping[str, Any], schema: Any, style: str, explode: bool, name: str) -> Any:
        if style == "deepObject":
            return _Brackets(self._description, name, schema)
        return self._usual.create(spec, schema, style, explode, name)
