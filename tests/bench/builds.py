"""The binaries under test."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from processes import Failure, run_aloud, say
from tools import CHECKOUT

# As in release/build.
STATIC = ["-C", "target-feature=+crt-static", "-C", "link-arg=-Wl,-z,pack-relative-relocs", "-C", "panic=abort"]


@dataclass(frozen=True)
class Build:
    client: Path
    static: bool

    def label(self, work: str) -> str:
        return f"{work}, static client" if self.static else work


def gather(folder: Path, ready: Path | None, ready_static: Path | None) -> tuple[Build, Build | None]:
    """What `cargo install` gives, and the static client unless only the former was named."""
    static = None
    if ready_static:
        static = _copy(ready_static / "enact", folder / "static")
        _copy(ready_static / "enactd", folder / "static")
    elif not ready:
        # First, so that target/release is left holding the ordinary client.
        static = _copy(_cargo("rustc", "--bin", "enact", "--", *STATIC) / "enact", folder / "static")
    source = ready or _cargo("build")
    client = _copy(source / "enact", folder / "bin")
    daemon = _copy(source / "enactd", folder / "bin")
    _copy(source / "enact-gateway", folder / "bin")
    if static and not ready_static:
        _copy(daemon, static.parent)
    if static and _names_a_loader(static):
        raise Failure("the static client is dynamically linked")
    return Build(client, static=False), Build(static, static=True) if static else None


def _cargo(verb: str, *more: str) -> Path:
    """Returns the folder that the binaries went to."""
    say(f"Building: cargo {verb} --release --locked {' '.join(more)}")
    flags = ["--release", "--locked", "--package", "enact", "--message-format", "json-render-diagnostics"]
    messages = map(json.loads, run_aloud(["cargo", verb, *flags, *more], CHECKOUT).splitlines())
    return next(Path(message["executable"]).parent for message in messages if message.get("executable"))


def _copy(program: Path, folder: Path) -> Path:
    """A build that ends in mid-run must not change what is measured."""
    if not program.is_file():
        raise Failure(f"{program} is missing")
    folder.mkdir(exist_ok=True)
    return Path(shutil.copy2(program, folder))


def _names_a_loader(program: Path) -> bool:
    with program.open("rb") as file:
        return b"/ld-" in file.read(4096)
