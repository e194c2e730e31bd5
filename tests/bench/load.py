"""Requests a second, from wrk."""

import json
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

from nginx import Server
from processes import Failure, run
from timing import Effort


@dataclass(frozen=True, eq=False)
class Load:
    url: str
    token: str
    connections: int
    body: object = None
    # Counts the records that each request must leave.
    records: Callable[[], int] | None = None

    def turn(self, server: Server, effort: Effort) -> list[float]:
        """Returns the seconds a request. A request that did not reach the system, or left no record, is a failure."""
        counters = [server.requests_served, *([self.records] if self.records else [])]
        before = [count() for count in counters]
        with tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
            script.write("" if self.body is None else f'wrk.method = "POST"\nwrk.body = [[{json.dumps(self.body)}]]\n')
            script.flush()
            flags = ["-t1", f"-c{self.connections}", "-d1s", "-s", script.name]
            said = run(["wrk", *flags, "-H", f"Authorization: Bearer {self.token}", self.url])
        made, rate = re.search(r"(\d+) requests in", said), re.search(r"Requests/sec:\s*([\d.]+)", said)
        if not made or not rate or "Non-2xx" in said or "Socket errors" in said:
            raise Failure(f"wrk met errors at {self.url}:\n{said}")
        if any(count() - earlier < int(made[1]) for count, earlier in zip(counters, before, strict=True)):
            raise Failure(f"not every request to {self.url} reached the system and the audit")
        return [1 / float(rate[1])]
