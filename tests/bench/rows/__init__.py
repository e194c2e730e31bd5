"""The groups of rows, by the name that --rows takes.

A group is a function that yields rows. It takes a user from `bench.home()` and a peer from `bench.peers`,
times them together with `bench.time`, and words the outcome with `report.compared`.
A new request also needs a command in `plugin.TIMED` and a route in `nginx.ROUTES`.
"""

from collections.abc import Callable, Iterator

from bench import Bench
from report import Row
from rows import console, context, core, features, files, importing, mcp, runs, team

GROUPS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "core": core.measure,
    "context": context.measure,
    "runs": runs.measure,
    "import": importing.measure,
    "files": files.measure,
    "team": team.measure,
    "console": console.measure,
    "mcp": mcp.measure,
    "features": features.measure,
}
