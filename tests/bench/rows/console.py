"""The console's pages with a million calls stored, beside the same pages with a thousand."""

import http.client
import json
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass

from bench import Bench
from gateway import Gateway
from nginx import Server
from processes import Failure, run
from report import Row, compared
from rows.team import with_plugin
from timing import Effort

MANY, FEW = 1_000_000, 1_000
USERS, A_REPORT, MONTH_MS = 20, 200, 30 * 24 * 3_600_000
PASSWORD = "bench-pass-1"
LAST_TRACE = "f" * 32
PAGES = (
    "/dashboard",
    "/dashboard?period=month",
    "/traces",
    "/traces?error=any",
    "/traces?user=user3&skill=bench",
    f"/traces/{LAST_TRACE}",
    "/catalog/bench?period=month",
    "/audit",
)


@dataclass(frozen=True, eq=False)
class _Page:
    gateway: Gateway
    cookie: str
    path: str

    def turn(self, server: Server, effort: Effort) -> list[float]:
        with closing(_connect(self.gateway)) as connection:
            return [self._load(connection) for _ in range(10)]

    def _load(self, connection: http.client.HTTPConnection) -> float:
        started = time.perf_counter()
        connection.request("GET", self.path, headers={"Cookie": self.cookie})
        reply = connection.getresponse()
        if b"<tbody>" not in reply.read():
            raise Failure(f"{self.path} answered {reply.status}, with no table")
        return time.perf_counter() - started


def measure(bench: Bench) -> Iterator[Row]:
    with ExitStack() as stack:
        full, light = (stack.enter_context(with_plugin(bench)) for _ in range(2))
        cookies = [_fill(gateway, calls) for gateway, calls in ((full, MANY), (light, FEW))]
        for path in PAGES:
            many, few = _Page(full, cookies[0], path), _Page(light, cookies[1], path)
            took = bench.time(many, few)
            work = f"`{path.replace(LAST_TRACE, 'ID')}`, a million calls stored"
            yield compared(work, took[many], "with a thousand", took[few], "3")


def _connect(gateway: Gateway) -> http.client.HTTPConnection:
    return http.client.HTTPConnection(gateway.url.removeprefix("http://"))


def _fill(gateway: Gateway, calls: int) -> str:
    """Reports a month of calls as daemons do, in conversations of fifty. Returns an admin's cookie."""
    chance, now, tokens = random.Random(1), int(time.time() * 1000), []
    for user in range(USERS):
        gateway.operate("user", "add", f"user{user}")
        tokens.append(gateway.operate("token", "create", f"user{user}"))
    size = min(A_REPORT, calls // USERS)
    with closing(_connect(gateway)) as connection:
        for first in range(0, calls, size):
            traces = [_trace(chance, number, calls, now) for number in range(first, first + size)]
            bearer = {"Authorization": f"Bearer {tokens[first // size % USERS]}"}
            connection.request("POST", "/api/v1", json.dumps({"report": traces}), bearer)
            if (said := connection.getresponse().read()) != b'"done"':
                raise Failure(f"a report was refused: {said!r}")
        gateway.store_audit_rows(calls)
        argv = [str(gateway.program), "user", "set", "root", "--password-stdin", "--data", str(gateway.folder)]
        run(argv, gateway.env, stdin=PASSWORD)
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        connection.request("POST", "/sign-in", f"username=root&password={PASSWORD}", form)
        return connection.getresponse().getheader("Set-Cookie", "").split(";")[0]


def _trace(chance: random.Random, number: int, calls: int, now: int) -> object:
    failed = chance.random() < 0.1
    request = {"api": "plain GET /items/{id}", "status": 404 if failed else 200, "micros": 900}
    trace = {
        "id": LAST_TRACE if number == calls - 1 else f"{chance.getrandbits(128):032x}",
        "at": now - MONTH_MS * (calls - 1 - number) // calls,
        "command": f"bench get{chance.randrange(10)}",
        "skill": "bench",
        "host": chance.choice(["claude", "codex", "cursor"]),
        "conversation": f"c{number // 50}",
        "error": {"code": "not_found", "layer": "system"} if failed else None,
        "micros": 1500,
        "spent": {"micros": 1100, "requests": [request]},
    }
    return {"trace": trace}
