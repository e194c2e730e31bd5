"""Reads, writes, the catalog's size, starting up, and memory."""

import json
import statistics
import time
from collections.abc import Iterator
from dataclasses import replace

import footprint
from bench import Bench
from home import Home, answers
from processes import say
from report import Row, compared, none_of, sized

FEW, MANY = 10, 5000


def measure(bench: Bench) -> Iterator[Row]:
    catalogs = {commands: bench.home(commands) for commands in (FEW, MANY)}
    clients = [catalogs[FEW], *([bench.home(FEW, bench.static)] if bench.static else [])]
    yield from _reads(bench, clients, tls=False)
    yield from _reads(bench, clients, tls=True)
    yield from _writes(bench, clients)
    yield from _catalog(bench, catalogs)
    yield from _client_size(clients)
    # Before any restart, so that these are daemons that have worked.
    yield from _idle(bench, catalogs)
    yield from _after_pauses(bench)
    yield from _cold(bench, catalogs)


def _reads(bench: Bench, clients: list[Home], tls: bool) -> Iterator[Row]:
    curl, xh, oclif = (peer("/items/42", tls) for peer in (bench.peers.curl, bench.peers.xh, bench.peers.oclif))
    reads = [home.read(tls) for home in clients]
    floors = [bench.peers.empty(home.build.static) for home in clients]
    took = bench.time(*reads, *floors, xh, curl, oclif)
    for home, read, floor in zip(clients, reads, floors, strict=True):
        work, static = home.build.label(f"a warm read, {'TLS' if tls else 'plain'}"), home.build.static
        yield compared(work, took[read], "curl", took[curl], "1/3")
        yield compared(work, took[read], f"empty {'static ' if static else ''}Rust program", took[floor], "2")
        yield compared(work, took[read], "xh", took[xh], "1/2" if static else None)
        yield compared(work, took[read], "oclif", took[oclif], "1/100")


def _writes(bench: Bench, clients: list[Home]) -> Iterator[Row]:
    curl = bench.peers.curl("/items", body={"title": "Checkout fails"})
    writes = [home.command("bench", "create", "--title", "Checkout fails", "--confirm") for home in clients]
    took = bench.time(*writes, curl)
    for home, write in zip(clients, writes, strict=True):
        yield compared(home.build.label("a `--confirm` write"), took[write], "curl", took[curl], "1/2")


def _catalog(bench: Bench, catalogs: dict[int, Home]) -> Iterator[Row]:
    helps = answers(lambda data: "Read an item" in json.dumps(data))
    homes = catalogs[MANY], catalogs[FEW]
    for work, (many, few) in {
        "a read": [home.read() for home in homes],
        "a command's `--help`": [home.command("bench", "get", "--help", check=helps, requests=0) for home in homes],
    }.items():
        took = bench.time(many, few)
        yield compared(f"{work}, {MANY:,} commands", took[many], f"with {FEW}", took[few], "1.1")


def _client_size(clients: list[Home]) -> Iterator[Row]:
    for home in clients:
        client = "static client" if home.build.static else "client"
        yield sized(f"{client}, peak resident", footprint.peak_bytes(home.read()), 4)
        yield sized(f"{client}, on disk", home.build.client.stat().st_size, 2)


def _idle(bench: Bench, catalogs: dict[int, Home]) -> Iterator[Row]:
    pids = {commands: home.daemon_pid() for commands, home in catalogs.items()}
    yield sized("a daemon that has just worked, resident", footprint.resident_bytes(pids[FEW]))
    time.sleep(bench.effort.settle_seconds)
    before = {pid: footprint.switches(pid) for pid in pids.values()}
    time.sleep(bench.effort.idle_seconds)
    for commands, pid in pids.items():
        work = f"idle daemon, {commands:,} commands"
        woken = footprint.wake_ups(before[pid], footprint.switches(pid))
        if woken:
            say(f"Threads that woke in the {work}: {dict(woken)}")
        yield sized(f"{work}, resident", footprint.resident_bytes(pid))
        yield sized(f"{work}, of which not mapped from files", footprint.own_bytes(pid), 10)
        yield none_of(f"{work}, wake-ups in {bench.effort.idle_seconds} s", woken.total())


def _after_pauses(bench: Bench) -> Iterator[Row]:
    """As an agent calls: the processor has gone cold, and the first time the daemon has also given memory back."""
    reads, curl = [bench.home(FEW).read() for _ in range(bench.effort.rounds + 1)], bench.peers.curl("/items/42")
    for read in reads:
        read.verify()
    time.sleep(bench.effort.settle_seconds)
    for work in ("the first read after the daemon has rested", "the next read, after a pause"):
        ours, theirs = zip(*((read.once_after(0.2), curl.once_after(0.2)) for read in reads), strict=True)
        yield compared(work, statistics.median(ours), "curl, after a pause", statistics.median(theirs))


def _cold(bench: Bench, catalogs: dict[int, Home]) -> Iterator[Row]:
    curl = bench.peers.curl("/items/42")
    for work, env in {"the first call, starting the daemon": {}, "one-process mode": {"ENACT_NO_DAEMON": "1"}}.items():
        reads = {}
        for commands, home in catalogs.items():
            home.call("daemon", "stop")
            prepare = () if env else home.argv("daemon", "stop")
            reads[commands] = replace(home.read(), env=home.env | env, prepare=prepare)
        took = bench.time(*reads.values(), curl)
        for commands, read in reads.items():
            yield compared(f"{work}, {commands:,} commands", took[read], "curl", took[curl], "3")
