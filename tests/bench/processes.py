"""Running a program, and saying why it failed."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

Argv = Sequence[str | Path]
Env = Mapping[str, str]

PATIENCE_SECONDS = 300


class Failure(Exception):
    """Something did not work, so its figure would mean nothing."""


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def command_line(argv: Argv) -> str:
    return shlex.join(map(str, argv))


def bare_env(home: Path) -> dict[str, str]:
    """No proxy, CA bundle, dotfile or ENACT_* setting of the user's may reach what is timed."""
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8"}


def run(argv: Argv, env: Env | None = None, cwd: Path | None = None, stdin: str = "", exit_code: int = 0) -> str:
    """Returns what it printed."""
    try:
        ended = subprocess.run(
            argv, env=env, cwd=cwd, input=stdin, text=True, capture_output=True, timeout=PATIENCE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as cause:
        raise Failure(f"{command_line(argv)}: {cause}") from cause
    if ended.returncode != exit_code:
        said = (ended.stdout + ended.stderr).strip()[-2000:]
        raise Failure(f"{command_line(argv)} exited {ended.returncode}, not {exit_code}:\n{said}")
    return ended.stdout


def run_aloud(argv: Argv, cwd: Path) -> str:
    """For installs and builds: no time limit, and their progress is shown."""
    try:
        return subprocess.run(argv, cwd=cwd, text=True, stdout=subprocess.PIPE, check=True).stdout
    except (OSError, subprocess.CalledProcessError) as cause:
        raise Failure(f"{command_line(argv)}: {cause}") from cause
