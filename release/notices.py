"""Prints the licences of all that the release's programs hold of other people's work."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

PREFACE = """\
Third-party software in Enact

The programs hold Rust's standard library (MIT OR Apache-2.0), SQLite (public domain), GCC's runtime library
(GPL-3.0-or-later WITH GCC-exception-3.1) and the GNU C Library (LGPL-2.1-or-later, https://www.gnu.org/software/libc/).
To link them with another C library, build Enact from its source.

They also hold these crates, unchanged. The source of each is on crates.io, under its name and version.
Their own licence files follow the list. For a crate that has none, the list names its authors.
"""
NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
# Neither glibc nor the crates under the MPL bring their licence's text.
COMMON = [Path("/usr/share/common-licenses", name) for name in ("LGPL-2.1", "MPL-2.0")]


def cargo(line: str) -> str:
    return subprocess.run(["cargo", *line.split(), "--locked"], check=True, stdout=subprocess.PIPE, text=True).stdout


def licence_files(crate: Path) -> list[Path]:
    """At any depth, since a crate may hold a C library or another's code."""
    files = (file for file in sorted(crate.rglob("*")) if file.is_file() and file.suffix != ".rs")
    return [file for file in files if any(NOTICE.match(part) for part in file.relative_to(crate).parts)]


def main() -> None:
    # The metadata alone would also name what only the tests, the macros or an unused feature need.
    tree = cargo("tree --package enact --edges normal,no-proc-macro --prefix none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    holders: dict[str, list[str]] = defaultdict(list)
    print(PREFACE)
    for crate in json.loads(cargo("metadata --format-version 1 --filter-platform host-tuple"))["packages"]:
        if crate["source"] and (crate["name"], f"v{crate['version']}") in linked:
            name = f"{crate['name']} {crate['version']}"
            files = licence_files(Path(crate["manifest_path"]).parent)
            authors = "" if files else f", by {', '.join(crate['authors']) or 'its contributors'}"
            print(f"{name}: {crate['license']}{authors}")
            for file in files:
                holders[file.read_text("utf-8", "replace").strip()].append(name)
    for file in COMMON:
        text = file.read_text() if file.exists() else f"https://spdx.org/licenses/{file.name}.html"
        holders[text].append(f"All that is under {file.name}")
    for text, names in holders.items():
        print("", "=" * 80, *dict.fromkeys(names), "", text, sep="\n")


if __name__ == "__main__":
    main()
