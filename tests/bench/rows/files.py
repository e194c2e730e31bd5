"""Narrowing a reply, a large reply, and files in both directions."""

import filecmp
import hashlib
import json
import random
from collections.abc import Iterator
from dataclasses import replace

import footprint
from bench import Bench
from home import Home, answers
from nginx import ITEM
from report import Row, compared, sized
from timing import Command, is_silent, prints

EXPRESSION = "{id, labels: [.labels[].name]}"
REPLY_BYTES = 10_000_000
FILE_BYTES = 64 << 20


def measure(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    yield from _narrowed(bench, home)
    yield from _large_reply(bench, home)
    content = random.Random(0).randbytes(FILE_BYTES)
    yield from _download(bench, home, content)
    yield from _upload(bench, home, content)


def _narrowed(bench: Bench, home: Home) -> Iterator[Row]:
    kept = {"id": ITEM["id"], "title": ITEM["title"]}
    reshaped = {"id": ITEM["id"], "labels": [label["name"] for label in ITEM["labels"]]}
    read = ("bench", "get", "--id", "42")
    fields = home.command(*read, "--fields", ",".join(kept), check=answers(lambda data: data == kept))
    jq = home.command(*read, "--jq", EXPRESSION, check=answers(lambda data: data == reshaped))
    plain, piped = home.read(), bench.peers.curl_jq("/items/42", EXPRESSION, reshaped)
    took = bench.time(fields, plain, jq, piped)
    yield compared("a read with `--fields`", took[fields], "a plain read", took[plain], "1.1")
    yield compared("a read with `--jq`", took[jq], "`curl | jq`", took[piped], "1/2")


def _large_reply(bench: Bench, home: Home) -> Iterator[Row]:
    items = [ITEM | {"id": number} for number in range(REPLY_BYTES // 1024)]
    (bench.server.files / "large.json").write_text(json.dumps(items, separators=(",", ":")))
    read = home.command("bench", "show", "--name", "large.json", check=answers(lambda data: data == items))
    curl = bench.peers.curl_with([], "/files/large.json", prints(items))
    took = bench.time(read, curl)
    yield compared("a 10 MB JSON reply", took[read], "curl", took[curl], "3")


def _download(bench: Bench, home: Home, content: bytes) -> Iterator[Row]:
    source, saved = bench.server.files / "large.bin", home.cwd / "large.bin"
    source.write_bytes(content)
    sha256 = hashlib.sha256(content).hexdigest()
    is_saved = answers(lambda data: data["sha256"] == sha256 and filecmp.cmp(source, saved, shallow=False))
    download = home.command("bench", "download", "--name", source.name, check=is_saved)
    download = replace(download, prepare=["rm", "-f", saved])
    curl = bench.peers.curl_sha256sum("/files/large.bin", sha256)
    took = bench.time(download, curl)
    yield compared("a 64 MiB download", took[download], "curl, then `sha256sum`", took[curl], "1")
    yield from _extra_memory(home, "a 64 MiB download", download)


def _extra_memory(home: Home, work: str, command: Command) -> Iterator[Row]:
    # A new daemon, whose peak is not that of earlier work.
    home.call("daemon", "stop")
    home.read().verify()
    pid = home.daemon_pid()
    before, after = (
        {"client": footprint.peak_bytes(each), "daemon": footprint.resident_bytes(pid, at_peak=True)}
        for each in (home.read(), command)
    )
    for process in before:
        yield sized(f"{work}, the {process}'s peak memory over a plain read", after[process] - before[process], 16)


def _upload(bench: Bench, home: Home, content: bytes) -> Iterator[Row]:
    source, stored = home.cwd / "upload.bin", bench.server.files / "upload.bin"
    source.write_bytes(content)

    def storing(command: Command) -> Command:
        def check(output: str) -> bool:
            return command.check(output) and filecmp.cmp(source, stored, shallow=False)

        return replace(command, check=check, prepare=["rm", "-f", stored])

    words = ("bench", "upload", "--name", stored.name, "--file", source.name, "--confirm")
    upload = storing(home.command(*words, check=answers(lambda _: True)))
    # An empty Expect saves curl a round trip.
    curl = storing(bench.peers.curl_with(["-H", "Expect:", "-T", source], "/files/upload.bin", is_silent))
    took = bench.time(upload, curl)
    yield compared("a 64 MiB raw upload", took[upload], "`curl -T`", took[curl])
