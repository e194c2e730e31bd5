"""Narrowing a reply."""

from collections.abc import Iterator

from bench import Bench
from home import answers
from nginx import ITEM
from report import Row, compared

EXPRESSION = "{id, labels: [.labels[].name]}"


def measure(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    kept = {"id": ITEM["id"], "title": ITEM["title"]}
    reshaped = {"id": ITEM["id"], "labels": [label["name"] for label in ITEM["labels"]]}
    read = ("bench", "get", "--id", "42")
    fields = home.command(*read, "--fields", ",".join(kept), check=answers(lambda data: data == kept))
    jq = home.command(*read, "--jq", EXPRESSION, check=answers(lambda data: data == reshaped))
    plain, piped = home.read(), bench.peers.curl_jq("/items/42", EXPRESSION, reshaped)
    took = bench.time(fields, plain, jq, piped)
    yield compared("a read with `--fields`", took[fields], "a plain read", took[plain], "1.1")
    yield compared("a read with `--jq`", took[jq], "`curl | jq`", took[piped], "1/2")
