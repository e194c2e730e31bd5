"""Whole-process wall time, from hyperfine, with the contenders taking turns."""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from nginx import Server
from processes import Argv, Env, Failure, command_line, run

# Whether a command's output is right.
Check = Callable[[str], bool]


@dataclass(frozen=True)
class Effort:
    rounds: int
    # A turn lasts about so long, within these counts of runs.
    turn_seconds: float
    fewest_runs: int
    most_runs: int
    settle_seconds: int
    idle_seconds: int

    def runs(self, seconds_each: float) -> int:
        return max(self.fewest_runs, min(self.most_runs, round(self.turn_seconds / seconds_each)))


# A daemon rests 10 s after its last call.
FULL = Effort(rounds=10, turn_seconds=0.5, fewest_runs=3, most_runs=100, settle_seconds=12, idle_seconds=15)
QUICK = Effort(rounds=2, turn_seconds=0.05, fewest_runs=2, most_runs=5, settle_seconds=12, idle_seconds=3)


class Timed(Protocol):
    def turn(self, server: Server, effort: Effort) -> list[float]:
        """Does the work a few times, checks it, and returns the seconds that each took."""


@dataclass(frozen=True, eq=False)
class Command:
    argv: Argv
    env: Env
    cwd: Path
    check: Check
    # How many requests one run makes to the server.
    requests: int = 1
    # Runs untimed before each run.
    prepare: Argv = ()

    def verify(self) -> None:
        if self.prepare:
            run(self.prepare, self.env, self.cwd)
        output = run(self.argv, self.env, self.cwd)
        try:
            right = self.check(output)
        except (ValueError, LookupError, TypeError):
            right = False
        if not right:
            raise Failure(f"{command_line(self.argv)} gave a wrong answer:\n{output[:2000]}")

    def turn(self, server: Server, effort: Effort) -> list[float]:
        self.verify()
        # The second run is warm, so it shows how many fit into a turn.
        start = time.perf_counter()
        self.verify()
        runs = effort.runs(time.perf_counter() - start)
        warmup = runs // 10
        with server.expecting((warmup + runs) * self.requests, command_line(self.argv)):
            return self._timed(warmup, runs)

    def once_after(self, pause_seconds: float) -> float:
        return replace(self, prepare=["sleep", str(pause_seconds)])._timed(0, 1)[0]

    def _timed(self, warmup: int, runs: int) -> list[float]:
        with tempfile.NamedTemporaryFile() as export:
            # One hyperfine a command: it has one environment and folder for all, and `env` would be timed too.
            flags = ["-N", "--style=none", f"--warmup={warmup}", f"--runs={runs}", f"--export-json={export.name}"]
            flags += ["--prepare", command_line(self.prepare)] if self.prepare else []
            run(["hyperfine", *flags, command_line(self.argv)], self.env, self.cwd)
            times: list[float] = json.loads(Path(export.name).read_text())["results"][0]["times"]
        return times


def medians(contenders: Sequence[Timed], server: Server, effort: Effort) -> dict[Timed, float]:
    """A machine's speed drifts, so each contender gets a turn in every round, and the order alternates."""
    times: dict[Timed, list[float]] = {contender: [] for contender in contenders}
    for number in range(effort.rounds):
        for contender in reversed(times) if number % 2 else times:
            times[contender] += contender.turn(server, effort)
    return {contender: statistics.median(samples) for contender, samples in times.items()}


def is_silent(output: str) -> bool:
    return not output


def prints(expected: object) -> Check:
    return lambda output: bool(json.loads(output) == expected)
