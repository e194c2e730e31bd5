"""The team gateway: a read from afar, and its rate beside a plain proxy's."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count

import gateway
import nginx
import plugin
from bench import Bench
from distance import away
from gateway import Gateway
from home import Home
from load import Load
from nginx import HOST, Server
from report import Row, compared, rated
from timing import Effort

ROUND_TRIP_SECONDS = 0.020
STORED_ROWS = 1_000_000
READ = {"call": {"trace": "4bf92f3577b34da6a3ce929d0e0e4736", "command": "bench get", "args": {"id": 42}}}

_numbers = count()


def measure(bench: Bench) -> Iterator[Row]:
    yield _from_afar(bench)
    with ExitStack() as stack:
        proxy = stack.enter_context(nginx.plain_proxy(bench.folder / "proxy", bench.server))
        ours = stack.enter_context(with_plugin(bench))
        for connections, least in ((1, "0.6"), (64, "0.3")):
            reads, proxied = _reads(ours, connections), Load(f"{proxy}/items/42", nginx.TOKEN, connections)
            took = bench.time(reads, proxied)
            work = f"gateway reads, {connections} connection{'s' * (connections > 1)}"
            yield rated(work, 1 / took[reads], "nginx as a proxy", 1 / took[proxied], least)
    with with_plugin(bench) as full:
        full.store_audit_rows(STORED_ROWS)
        reads, fresh = _reads(full, 64), _OnFreshGateway(bench)
        took = bench.time(reads, fresh)
        yield rated("gateway reads, a million audit rows stored", 1 / took[reads], "empty", 1 / took[fresh], "0.9")


def _from_afar(bench: Bench) -> Row:
    with ExitStack() as stack:
        ours = stack.enter_context(with_plugin(bench, tls=True))
        port, system_port = (
            stack.enter_context(away(near, ROUND_TRIP_SECONDS))
            for near in (int(ours.url.rsplit(":", 1)[1]), bench.server.tls_port)
        )
        read = signed_in(bench, ours, "reader", f"https://{HOST}:{port}").read()
        curl = bench.peers.curl("/items/42", tls=True)
        curl = replace(curl, argv=[*curl.argv[:-1], f"https://{HOST}:{system_port}/items/42"])
        took = bench.time(read, curl)
    return compared("a read through a TLS gateway 20 ms away", took[read], "curl", took[curl], "0.45")


class _OnFreshGateway:
    """A turn leaves tens of thousands of rows, so each has a new gateway."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench

    def turn(self, server: Server, effort: Effort) -> list[float]:
        with with_plugin(self._bench) as ours:
            return _reads(ours, 64).turn(server, effort)


@contextmanager
def with_plugin(bench: Bench, tls: bool = False) -> Iterator[Gateway]:
    with gateway.serve(bench.folder / f"gateway{next(_numbers)}", bench.default, bench.server, tls) as ours:
        root = signed_in(bench, ours, "root", ours.url)
        plugin.write(root.cwd / "bench", 10)
        root.call("plugin", "publish", "./bench", "--confirm")
        root.read().verify()
        root.call("logout")
        yield ours


def signed_in(bench: Bench, ours: Gateway, user: str, url: str) -> Home:
    home = bench.bare_home()
    home.env["ENACT_KEYRING"] = "file"
    trust = ["--ca-file", str(bench.server.ca_file)]
    home.call("login", "--gateway", url, "--token-stdin", *trust, stdin=ours.operate("token", "create", user))
    return home


def _reads(ours: Gateway, connections: int) -> Load:
    return Load(f"{ours.url}/api/v1", ours.operate("token", "create", "reader"), connections, READ, ours.audited_reads)
