"""A read over MCP, on an open connection, beside the same read through the client."""

import http.client
import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from bench import Bench
from home import ANSWERS_ITEM, Home
from nginx import Server
from processes import Failure
from report import Row, compared
from rows.team import signed_in, with_plugin
from timing import Effort

VERSION = "2025-11-25"
HELLO = {"protocolVersion": VERSION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
READ = {"name": "read", "arguments": {"command": "bench get", "args": {"id": 42}}}


def _message(method: str, params: object) -> bytes:
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"


@dataclass(frozen=True, eq=False)
class _Reads:
    exchange: Callable[[bytes], bytes]

    def turn(self, server: Server, effort: Effort) -> list[float]:
        times, message = [], _message("tools/call", READ)
        with server.expecting(effort.most_runs, "a read over MCP"):
            for _ in range(effort.most_runs):
                start = time.perf_counter()
                reply = self.exchange(message)
                times.append(time.perf_counter() - start)
                if not ANSWERS_ITEM(json.loads(reply)["result"]["content"][0]["text"]):
                    raise Failure(f"a read over MCP gave a wrong answer: {reply[:2000]!r}")
        return times


@contextmanager
def _on_stdio(home: Home) -> Iterator[_Reads]:
    pipe = subprocess.PIPE
    with subprocess.Popen([home.build.client, "mcp"], env=home.env, cwd=home.cwd, stdin=pipe, stdout=pipe) as server:
        asks, answers = server.stdin, server.stdout
        assert asks and answers

        def exchange(message: bytes) -> bytes:
            asks.write(message)
            asks.flush()
            return answers.readline()

        exchange(_message("initialize", HELLO))
        asks.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        yield _Reads(exchange)


@contextmanager
def _over_http(url: str, token: str) -> Iterator[_Reads]:
    headers = {
        "authorization": f"Bearer {token}",
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
        "mcp-protocol-version": VERSION,
    }
    with closing(http.client.HTTPConnection(url.removeprefix("http://"))) as connection:

        def exchange(message: bytes) -> bytes:
            connection.request("POST", "/mcp", message, headers)
            return connection.getresponse().read()

        yield _Reads(exchange)


def _row(bench: Bench, work: str, reads: _Reads, home: Home) -> Row:
    read = home.read()
    took = bench.time(reads, read)
    return compared(f"an MCP read, {work}", took[reads], "through the client", took[read], "1")


def measure(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    with _on_stdio(home) as reads:
        yield _row(bench, "on stdio, standalone", reads, home)
    with with_plugin(bench) as ours:
        home = signed_in(bench, ours, "reader", ours.url)
        with _on_stdio(home) as reads:
            yield _row(bench, "on stdio, through a team gateway", reads, home)
        with _over_http(ours.url, ours.operate("token", "create", "reader")) as reads:
            yield _row(bench, "over HTTP", reads, home)
