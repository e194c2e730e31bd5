# mypy: disable-error-code="import-not-found, import-untyped"
"""An installed plugin's commands, and which of their arguments takes each value of a call."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from .description import Object, Operation
from .values import FILE_BYTES, FORM, MULTIPART, Call

PLACEHOLDER = re.compile(r"\{([^}]*)\}")


@dataclass(frozen=True)
class Command:
    words: list[str]
    # Its entry in plugin.yaml, in which every scalar is a string.
    manifest: Object
    # Its entry in `enact describe --full`.
    described: Object

    @property
    def step(self) -> Object:
        """The keys of its first request."""
        return dict(self.manifest.get("steps", [self.manifest])[0])

    @property
    def request(self) -> str:
        return str(self.step.get("request", "")).partition("?")[0]

    def media_type(self, operation: Operation) -> str | None:
        """Which of the operation's bodies it sends. If it names none of them, the first."""
        by_encoding = {"json": "application/json", "form": FORM, "multipart": MULTIPART}
        named = self.step.get("content_type") or by_encoding.get(self.step.get("encoding", "json"))
        return named if named in operation.content else next(iter(operation.content), None)

    def arguments(self, operation: Operation, call: Call, file: Path) -> tuple[Object, list[tuple[str, str]]]:
        """The call as this command's arguments, and the place and name of each value that none of them takes."""
        given: Object = {}
        untaken = []
        in_path = dict(zip(PLACEHOLDER.findall(operation.path), PLACEHOLDER.findall(self.request), strict=False))
        for (place, name), value in call.parameters.items():
            if not self._give(place, in_path.get(name, name) if place == "path" else name, value, given):
                untaken.append((place, name))
        if call.body is not None:
            untaken += [("body", name) for name in self._give_body(call.body, given)]
        if any(_is_file(value) for value in given.values()):
            file.write_bytes(FILE_BYTES)
        return {name: self._with_path(name, value, file) for name, value in given.items()}, untaken

    def _give(self, place: str, name: str, value: Any, given: Object) -> bool:
        """Adds a value to `given`, whole or with an argument for each member. False if that cannot be done."""
        if argument := self._argument(place, name, given):
            given[argument] = value
            return True
        members = value.items() if isinstance(value, dict) else []
        return bool(members) and all(self._give(place, f"{name}[{key}]", member, given) for key, member in members)

    def _give_body(self, body: Any, given: Object) -> list[str]:
        """Adds the body to `given`, and returns the names of the members that no argument takes."""
        unplaced = {name for name, keys in self._declared.items() if keys.get("in") == "none"} - set(given)
        files = [name for name in self._declared if self._schemas[name].get("file")]
        whole = next((name for name in ("body", "body_body") if name in unplaced), None)
        if not isinstance(body, dict):
            taker = files[0] if files and (_is_file(body) or not whole) else whole
            if taker:
                given[taker] = body
            return [] if taker else ["(the whole body)"]
        rest = {name: value for name, value in body.items() if not self._give("body", name, value, given)}
        taker = whole or next((name for name in ("extra", "body_extra") if name in unplaced), None)
        if taker and (rest or not body):
            given[taker] = rest
        return [] if taker else list(rest)

    def _argument(self, place: str, name: str, taken: Object) -> str | None:
        """The argument that the manifest sends there under that name, or else one that an expression may."""
        usual = "query" if self.request.split()[0] in ("GET", "HEAD", "DELETE", "OPTIONS") else "body"
        for wanted in (place, "none"):
            for argument, keys in self._declared.items():
                goes = keys.get("in", "path" if f"{{{argument}}}" in self.request else usual)
                if goes == wanted and keys.get("as", argument) == name and argument not in taken:
                    return argument
        return None

    def _with_path(self, argument: str, value: Any, file: Path) -> Any:
        """A file is given by its path, as a user would, whether or not the argument is known to be one."""
        if not _is_file(value):
            return value
        takes_several = self._schemas[argument].get("type") == "array"
        return [str(file)] if takes_several and isinstance(value, list) else str(file)

    @property
    def _declared(self) -> Object:
        return dict(self.manifest.get("args", {}))

    @property
    def _schemas(self) -> Object:
        return dict(self.described["args"]["properties"])


def _is_file(value: Any) -> bool:
    return value in (FILE_BYTES, [FILE_BYTES])


def read_commands(plugin: str, manifest: Path, described: list[Object]) -> list[Command]:
    # Any other loader would read a flag named `on` or `no` as a boolean.
    entries = yaml.load(manifest.read_text(), yaml.CBaseLoader)["commands"]
    by_name = {command["name"]: command for command in described}
    return [Command([plugin, *name.split()], entry, by_name[name]) for name, entry in entries.items()]


def commands_for(request: str, commands: list[Command]) -> list[Command]:
    """Those that send `METHOD /path`. The import may have renamed the path's parameters."""
    request = request.partition("#")[0]
    exact = [command for command in commands if command.request == request]
    shape = PLACEHOLDER.sub("{}", request)
    return exact or [command for command in commands if PLACEHOLDER.sub("{}", command.request) == shape]
