"""The other built-in commands, in a home that is nearly empty and in one that is full."""

from collections.abc import Iterator
from dataclasses import replace

from bench import Bench
from home import answers
from report import Row, compared
from rows.context import APPS, enter_an_app

COMMANDS = 5000
CALLS = 1000
LINES = [
    "help",
    "whoami",
    "app list",
    "run list",
    "trace list",
    "audit list",
    "plugin list",
    "skills show bench",
    "doctor",
]


def measure(bench: Bench) -> Iterator[Row]:
    small, large = bench.home(), bench.home(COMMANDS)
    enter_an_app(large)
    for number in range(CALLS):
        large.call("bench", "create", "--title", str(number), "--confirm")
    for line in LINES:
        few, many = (home.command(*line.split(), check=answers(bool), requests=0) for home in (small, large))
        alone = replace(many, env=large.env | {"ENACT_NO_DAEMON": "1"})
        took = bench.time(few, many, alone)
        work = f"`{line}`, {COMMANDS:,} commands, {APPS:,} apps, {CALLS:,} runs"
        yield compared(work, took[many], "nearly empty", took[few])
        yield compared(f"`{line}`, the same in one process", took[alone], "with the daemon", took[many])
