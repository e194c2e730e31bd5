"""Importing a large API description, and finding one command among thousands."""

import json
from collections.abc import Iterator
from dataclasses import replace

import openapi
from bench import Bench
from home import answers
from processes import Failure
from report import Row, compared

OPERATIONS = 1200
COMMANDS = 5000


def measure(bench: Bench) -> Iterator[Row]:
    yield from _search(bench)
    yield from _import(bench)


def _search(bench: Bench) -> Iterator[Row]:
    # Nearly every command has "things" and "kind", so nearly all of them are ranked.
    words = ("update", "things", "of", "kind", "517")
    is_first = answers(lambda data: "thing517 update" in data["items"][0]["command"])
    search = bench.home(COMMANDS).command("search", *words, check=is_first, requests=0)
    curl = bench.peers.curl("/items/42")
    took = bench.time(search, curl)
    yield compared(f"`search` over {COMMANDS:,} commands", took[search], "curl", took[curl], "1")


def _import(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    file, folder = home.cwd / "openapi.json", home.cwd / "big"
    file.write_text(json.dumps(openapi.describe(OPERATIONS), indent=2))
    is_written = answers(lambda _: (folder / "plugin.yaml").is_file())
    words = ("plugin", "import", file.name, "--name", "big", "--dir", folder.name)
    importing = replace(home.command(*words, check=is_written, requests=0), prepare=["rm", "-rf", folder])
    jq = bench.peers.jq_empty(file)
    took = bench.time(importing, jq)
    home.call("plugin", "install", "./big")
    imported = len(home.call("describe", "big")["data"]["commands"])
    if imported != OPERATIONS:
        raise Failure(f"{imported} operations were imported, not {OPERATIONS}")
    work = f"importing {OPERATIONS:,} operations in {file.stat().st_size / 1e6:.1f} MB"
    yield compared(work, took[importing], "`jq empty`", took[jq], "3")
