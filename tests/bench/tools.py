"""The programs that the benchmark needs."""

import json
import os
import re
from pathlib import Path

from processes import run, run_aloud

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]


def install() -> Path:
    """Puts them on PATH, and returns the installer's folder."""
    script = '. .ci/install bench >&2 && echo "$ENACT_TOOLS"'
    folder = Path(run_aloud(["bash", "-c", script], CHECKOUT).strip())
    # Debian keeps nginx off an ordinary user's PATH.
    os.environ["PATH"] = os.pathsep.join([str(folder / "bin"), os.environ["PATH"], "/usr/sbin"])
    return folder


def node_modules(installed: Path) -> Path:
    return installed / "node/node_modules"


def versions(installed: Path) -> list[str]:
    def version(program: str) -> str:
        # nginx has no long option, and answers on stderr.
        said = run(["sh", "-c", "nginx -v 2>&1"] if program == "nginx" else [program, "--version"])
        number = re.search(r"\d+(\.\d+)+", said)
        return f"{program} {number[0] if number else '(version unknown)'}"

    oclif = json.loads((node_modules(installed) / "@oclif/core/package.json").read_text())["version"]
    return [*map(version, ["rustc", "hyperfine", "nginx", "curl", "xh", "jq", "node"]), f"oclif {oclif}"]
