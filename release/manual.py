"""Writes the man pages from the help of the `enact` and `enact-gateway` on PATH: manual.py FOLDER VERSION DATE."""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Lines = Iterator[str]
GLYPHS = {"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}


def roff(text: str) -> str:
    """One line of plain text, which no leading dot turns into a request."""
    return r"\&" + "".join(GLYPHS.get(c, c) if c.isascii() else rf"\[u{ord(c):04X}]" for c in " ".join(text.split()))


def row(term: str, meaning: str) -> str:
    return f".TP\n\\fB{roff(term)}\\fR\n{roff(meaning)}"


def help_of(*words: str) -> str:
    return subprocess.run([*words, "--help"], check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def described(*words: str) -> Any:
    run = subprocess.run(["enact", *words, "--help", "--json"], check=True, stdout=subprocess.PIPE)
    return json.loads(run.stdout)["data"]


def rows_under(heading: str, text: str) -> list[tuple[str, str]]:
    """The two columns of one section of a help text."""
    section = text.partition(f"\n{heading}\n")[2].partition("\n\n")[0]
    return re.findall(r"^ +(\S.*\S) {2,}(\S.*)$", section, re.MULTILINE)


def usage_in(text: str) -> str:
    return text.split("Usage: ")[1].splitlines()[0]


def arguments(schema: Any) -> Lines:
    for name, argument in schema["properties"].items():
        kind = argument["type"]
        value = "|".join(argument.get("enum", [])) or {"boolean": "", "integer": "INTEGER"}.get(kind, "TEXT")
        term = name.upper() if argument.get("positional") else f"--{name} {value}"
        notes = " (required)" * (name in schema["required"])
        notes += f" (default {argument['default']})" if "default" in argument else ""
        yield row(term + "..." * (kind == "array"), argument.get("description", "") + notes)


def command(*words: str) -> Lines:
    """A command, or each command of a group."""
    found = described(*words)
    if "commands" in found:
        for inner in found["commands"]:
            yield from command(*words, inner["name"])
        return
    yield f".SS {roff(usage_in(help_of('enact', *words)))}"
    yield roff(f"{found['summary']}. {found.get('description', '')}")
    if found["risk"] != "low":
        yield f".PP\nIts risk is {found['risk']}."
    yield from arguments(found["args"])
    for example in found.get("examples", []):
        yield f".PP\n.RS 4\n{roff('$ ' + example)}\n.RE"


def gateway_command(*words: str) -> Lines:
    text = help_of("enact-gateway", *words)
    inner = [name for name, _ in rows_under("Commands:", text) if name != "help"]
    for name in inner:
        yield from gateway_command(*words, name)
    if not inner:
        yield f".SS {roff(usage_in(text))}\n{roff(text.partition('Usage: ')[0])}"
        rows = rows_under("Arguments:", text) + rows_under("Options:", text)
        yield from (row(term, meaning) for term, meaning in rows if term != "-h, --help")


def pages() -> Iterator[tuple[str, str, list[str]]]:
    """Each page's name, summary and body."""
    listed = []
    for entry in described()["commands"]:
        name = entry["name"]
        inner = [each["name"] for each in described(name).get("commands", [])]
        summary = ", ".join(inner) or entry["summary"]
        listed.append(row(f"enact-{name}(1)", summary))
        yield f"enact-{name}", summary, [".SH DESCRIPTION", *command(name)]

    text = help_of("enact")
    flags = [row(*flag) for flag in rows_under("Flags for every command", text)]
    if not flags:
        sys.exit("release/manual.py: `enact --help` no longer has a section `Flags for every command`")
    body = [".SH SYNOPSIS", roff(usage_in(text)), ".SH OPTIONS", *flags, ".SH COMMANDS", *listed]
    yield "enact", text.splitlines()[0], body

    text = help_of("enact-gateway")
    body = [".SH SYNOPSIS", roff(usage_in(text)), ".SH COMMANDS", *gateway_command()]
    yield "enact-gateway", text.splitlines()[0], body


def main(folder: str, version: str, date: str) -> None:
    for name, summary, body in pages():
        head = [f'.TH {name.upper()} 1 {date} "Enact {version}"', ".nh", ".ad l", ".SH NAME"]
        title = f"{name} \\- {roff(summary)}"
        see_also = [".SH SEE ALSO", ".BR enact\\-gateway (1)" if name == "enact" else ".BR enact (1)"]
        Path(folder, f"{name}.1").write_text("\n".join([*head, title, *body, *see_also, ""]))


if __name__ == "__main__":
    main(*sys.argv[1:])
