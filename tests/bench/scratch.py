"""The folder that holds all of one run's files."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from processes import Failure, run, say


def file_system(folder: Path) -> str:
    return run(["df", "--output=fstype", folder]).split()[-1]


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    if file_system(parent) in ("tmpfs", "ramfs"):
        raise Failure(f"{parent} is in memory, where an fsync is free: give --dir a folder on a real disk")
    with tempfile.TemporaryDirectory(prefix="enact-bench-", dir=parent) as name:
        folder = Path(name).resolve()
        try:
            yield folder
        finally:
            _end_strays(folder)


def _end_strays(folder: Path) -> None:
    """Daemons detach, but each runs from this run's own copy of the binaries."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "exe").readlink().is_relative_to(folder):
                say(f"Process {process.name} did not stop when asked; killing it")
                os.kill(int(process.name), signal.SIGKILL)
