"""How the risk that Enact gives an imported operation agrees with its label."""

import json
from collections import Counter

from processes import say

from .commands import Command, commands_for
from .description import Description, Object
from .markdown import share, table
from .options import HALVES, Options, labels
from .recorder import recording
from .user import User, new_user
from .values import Generator, NoValue

# An operation with no command, or whose dry run was refused. It counts as wrong, whatever its label.
UNKNOWN = "unknown"
RIGHT = {"harmful": ["high"], "harmless": ["low", "medium"], "read": ["low"]}


def measure(options: Options) -> list[str]:
    entries = [entry | {"half": half} for half in HALVES for entry in labels("risk", half)]
    for api in sorted({entry["api"] for entry in entries}):
        say(f"  {api}")
        description = Description(options.directory / api)
        with recording() as recorder, new_user(options.enact) as user:
            commands = user.install("api", options.directory / api, recorder.url)
            for entry in entries:
                if entry["api"] == api:
                    entry["risk"], entry["refusal"] = _risk(entry, description, commands, user)
    heads = ["Half", "Harmful that are high", "Harmless that are high", "Reads that are not low", "No risk found"]
    found = [table(heads, [_row(half, [entry for entry in entries if entry["half"] == half]) for half in HALVES])]
    misses = [
        [entry["label"], f"{entry['risk']} {entry['refusal']}", entry["api"], f"`{entry['request']}`", _args(entry)]
        for entry in sorted(entries, key=lambda entry: (entry["label"], entry["api"]))
        if entry["half"] == "tuning" and entry["risk"] not in RIGHT[entry["label"]]
    ]
    if misses:
        found += ["### Missed in the tuning half", table(["Label", "Risk", "API", "Request", "Arguments"], misses)]
    return found


def _risk(entry: Object, description: Description, commands: list[Command], user: User) -> tuple[str, str]:
    """The risk, and why if it is unknown."""
    command = next(iter(commands_for(entry["request"], commands)), None)
    if command is None:
        return UNKNOWN, "no command sends it"
    if "args" not in entry and "risk_rule" not in command.described:
        return command.described["risk"], ""
    operation = next(operation for operation in description.operations() if str(operation) == entry["request"])
    try:
        call = Generator(description, str(operation), optional_share=0).call(operation, command.media_type(operation))
    except NoValue as cause:
        return UNKNOWN, f"no valid arguments: {cause}"
    places = {parameter["name"]: parameter["in"] for parameter in operation.parameters}
    for name, value in entry.get("args", {}).items():
        if name in places:
            call.parameters[places[name], name] = value
        else:
            call.body = (call.body or {}) | {name: value}
    arguments, untaken = command.arguments(operation, call, user.folder / "upload.bin")
    if lacking := [name for _, name in untaken if name in entry.get("args", {})]:
        return UNKNOWN, f"no argument takes a value: {', '.join(lacking)}"
    answer = user.call(*command.words, "--dry-run", "--input", "-", stdin=json.dumps(arguments))
    if not answer["ok"]:
        return UNKNOWN, f"the dry run was refused: {answer['error']['message']}"
    return answer["data"]["risk"], ""


def _row(half: str, entries: list[Object]) -> list[object]:
    every = Counter(entry["label"] for entry in entries)
    wrong = Counter(entry["label"] for entry in entries if entry["risk"] not in RIGHT[entry["label"]])
    # Only the kind of each refusal is told, since its particulars would give a held entry away.
    refusals = Counter(entry["refusal"].partition(":")[0] for entry in entries if entry["risk"] == UNKNOWN)
    return [
        half,
        share(every["harmful"] - wrong["harmful"], every["harmful"]),
        share(wrong["harmless"], every["harmless"]),
        share(wrong["read"], every["read"]),
        ", ".join(f"{count} ({kind})" for kind, count in refusals.items()) or 0,
    ]


def _args(entry: Object) -> str:
    return f"`{json.dumps(entry['args'])}`" if "args" in entry else ""
