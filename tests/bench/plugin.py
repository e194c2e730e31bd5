"""The plugin `bench`: the commands that are timed, and as many others as a row wants."""

import json
from pathlib import Path
from typing import Any

_ID = {"id": {"type": "integer", "required": True}}
_TITLE = {"title": {"type": "string", "required": True}}
_NAME = {"name": {"type": "string", "required": True}}
_PROJECT = {"project": {"type": "string", "from": ".app.bindings.bench"}}

TIMED: dict[str, dict[str, Any]] = {
    "get": {"summary": "Read an item", "args": _ID, "request": "GET /items/{id}"},
    "get-tls": {"summary": "Read an item over TLS", "system": "tls", "args": _ID, "request": "GET /items/{id}"},
    "get-own": {
        "summary": "Read an item of this app",
        "args": _PROJECT | _ID,
        "request": "GET /projects/{project}/items/{id}",
    },
    "create": {"summary": "Create an item", "args": _TITLE, "request": "POST /items"},
    "publish": {"summary": "Publish an item", "args": _TITLE, "request": "POST /releases", "risk": "high"},
    "show": {"summary": "Read a JSON file", "args": _NAME, "request": "GET /files/{name}"},
    "download": {"summary": "Download a file", "args": _NAME, "request": "GET /files/{name}", "download": True},
    "upload": {
        "summary": "Upload a file",
        "args": _NAME | {"file": {"type": "file", "required": True}},
        "request": "PUT /files/{name}",
        "encoding": "raw",
        "body": ".args.file",
    },
}

_OPERATIONS = [
    ("list", "GET", ""),
    ("get", "GET", "/{id}"),
    ("create", "POST", ""),
    ("update", "PATCH", "/{id}"),
    ("delete", "DELETE", "/{id}"),
]


def write(folder: Path, commands: int) -> None:
    listed = TIMED | dict(map(_filler, range(commands - len(TIMED))))
    manifest = {"name": "bench", "version": "1.0.0", "summary": "Call the benchmark's server", "system": "plain"}
    folder.mkdir()
    # JSON is YAML.
    (folder / "plugin.yaml").write_text(json.dumps({**manifest, "commands": listed}, indent=1))
    (folder / "SKILL.md").write_text("---\nname: bench\ndescription: Use when measuring Enact.\n---\n\n# Bench\n")


def _filler(number: int) -> tuple[str, dict[str, Any]]:
    """Shaped like an imported operation: a few described arguments, and an API of its own."""
    resource, operation = divmod(number, len(_OPERATIONS))
    verb, method, member = _OPERATIONS[operation]
    args: dict[str, Any] = {
        "owner": {"type": "string", "required": True, "description": "The account that it belongs to"},
        "state": {"type": "string", "enum": ["open", "closed", "all"], "description": "Its state"},
        "label": {"type": "string", "pattern": "^[a-z-]+$", "description": "One of its labels"},
        "weight": {"type": "integer", "minimum": 0, "description": "Its place in the order"},
    }
    return f"thing{resource} {verb}", {
        "summary": f"{verb.capitalize()} things of kind {resource}",
        "args": args | _ID if member else args,
        "request": f"{method} /owners/{{owner}}/things{resource}{member}",
    }
