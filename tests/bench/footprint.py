"""Memory and wake-ups, as Linux counts them."""

import statistics
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from processes import Failure, run
from timing import Command

# By thread id: its name, and how often it has been switched out.
Switches = dict[str, tuple[str, int]]


def peak_bytes(command: Command, runs: int = 9) -> float:
    """Through GNU time: a child of this process would count Python's pages from before its exec."""

    def once() -> int:
        if command.prepare:
            run(command.prepare, command.env, command.cwd)
        with tempfile.NamedTemporaryFile() as figure:
            run(["/usr/bin/time", "-f", "%M", "-o", figure.name, *command.argv], command.env, command.cwd)
            return int(Path(figure.name).read_text()) * 1024

    return statistics.median(once() for _ in range(runs))


def resident_bytes(pid: int, at_peak: bool = False) -> int:
    try:
        return int(_status(Path(f"/proc/{pid}"))["VmHWM" if at_peak else "VmRSS"].split()[0]) * 1024
    except (OSError, KeyError) as cause:
        raise Failure(f"process {pid} has ended") from cause


def own_bytes(pid: int) -> int:
    """The rest is the program's code, of which the kernel maps more or less, by how its page cache holds the file."""
    return int(_status(Path(f"/proc/{pid}"))["RssAnon"].split()[0]) * 1024


def switches(pid: int) -> Switches:
    found: Switches = {}
    for thread in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):
            status = _status(thread)
            total = int(status["voluntary_ctxt_switches"]) + int(status["nonvoluntary_ctxt_switches"])
            found[thread.name] = status["Name"].strip(), total
    return found


def wake_ups(before: Switches, after: Switches) -> Counter[str]:
    """By thread name. A thread that has ended woke at least once."""
    woken = Counter(name for thread, (name, _) in before.items() if thread not in after)
    for thread, (name, total) in after.items():
        woken[name] += total - before.get(thread, (name, 0))[1]
    return +woken


def _status(task: Path) -> dict[str, str]:
    return dict(line.split(":", 1) for line in (task / "status").read_text().splitlines())
