"""The table, and the conditions that it was measured under."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from fractions import Fraction
from pathlib import Path

import tools
from builds import Build
from scratch import file_system
from timing import Effort


@dataclass(frozen=True)
class Row:
    work: str
    enact: str
    peer: str
    ratio: str
    target: str
    result: str


def compared(work: str, seconds: float, peer: str, peer_seconds: float, most: str | None = None) -> Row:
    """`most` is the highest ratio that meets the target, as it is to be shown: "1/3" or "1.1"."""
    ratio = seconds / peer_seconds
    target = "" if most is None else f"≤ {most}" if "/" in most else f"≤ {most}×"
    result = "" if most is None else _result(ratio <= Fraction(most))
    shown = f"{ratio:.4f}" if ratio < 0.1 else f"{ratio:.3f}" if ratio < 1 else f"{ratio:.2f}"
    return Row(work, _time(seconds), f"{peer}: {_time(peer_seconds)}", shown, target, result)


def rated(work: str, rate: float, peer: str, peer_rate: float, least: str) -> Row:
    """Rates are a second, and `least` is the lowest ratio that meets the target."""
    ratio = rate / peer_rate
    return Row(
        work,
        f"{rate:,.0f}/s",
        f"{peer}: {peer_rate:,.0f}/s",
        f"{ratio:.3f}",
        f"≥ {least}",
        _result(ratio >= float(least)),
    )


def sized(work: str, size: float, most_mb: int | None = None) -> Row:
    """`size` is in bytes, and a megabyte is a million of them."""
    if most_mb is None:
        return Row(work, f"{size / 1e6:.2f} MB", "", "", "", "")
    return Row(work, f"{size / 1e6:.2f} MB", "", "", f"≤ {most_mb} MB", _result(size <= most_mb * 1e6))


def none_of(work: str, count: int) -> Row:
    return Row(work, str(count), "", "", "0", _result(count == 0))


def table(rows: Iterable[Row]) -> str:
    def line(row: Row) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in astuple(row)) + " |"

    head = line(Row("Work", "Enact", "Peer", "Ratio", "Target", "Result"))
    return "\n".join([head, "|---|--:|---|--:|---|---|", *map(line, rows)])


def conditions(folder: Path, installed: Path, static: Build | None, effort: Effort) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    machine = [
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}",
        f"{memory:.0f} GiB",
        platform.freedesktop_os_release()["PRETTY_NAME"],
        f"Linux {platform.release().split('-')[0]}",
        f"`ENACT_HOME` on {file_system(folder)}",
    ]
    method = f"Medians over {effort.rounds} interleaved rounds of {effort.fewest_runs} to {effort.most_runs} runs each."
    left_out = "" if static else " The static client was not measured."
    return f"{', '.join(machine)}; {', '.join(tools.versions(installed))}. {method}{left_out}"


def _time(seconds: float) -> str:
    milliseconds = seconds * 1000
    return f"{milliseconds:.{2 if milliseconds < 10 else 1 if milliseconds < 100 else 0}f} ms"


def _result(met: bool) -> str:
    return "met" if met else "**missed**"
