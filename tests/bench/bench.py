"""What a group of rows works with."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Self

from builds import Build
from home import Home
from nginx import Server
from peers import Peers
from timing import Effort, Timed, medians


@dataclass
class Bench:
    folder: Path
    server: Server
    peers: Peers
    default: Build
    static: Build | None
    effort: Effort
    _homes: ExitStack = field(default_factory=ExitStack)
    _numbers: "count[int]" = field(default_factory=count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._homes.close()

    def home(self, commands: int = 10, build: Build | None = None) -> Home:
        """A new user with so many commands installed. Its daemon stops when the group ends."""
        home = self.bare_home(build)
        home.set_up(self.server, commands)
        return home

    def bare_home(self, build: Build | None = None) -> Home:
        home = Home(self.folder / str(next(self._numbers)), build or self.default)
        self._homes.callback(home.close)
        return home

    def time(self, *contenders: Timed) -> dict[Timed, float]:
        """Median seconds. Compare only figures that came from one call."""
        return medians(contenders, self.server, self.effort)
