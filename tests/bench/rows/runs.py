"""From a person's click to the exit of the client that waits for the run."""

import os
import select
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from bench import Bench
from browser import Browser
from home import Home, answers
from nginx import ITEM, Server
from processes import Failure
from report import Row, compared
from timing import Effort

EXIT_OPEN = 8
# Long enough for `run wait` to start and fall asleep, as it has by the time a person clicks.
PAUSE_SECONDS = 0.1
PATIENCE_SECONDS = 20
SUCCEEDED = answers(lambda data: data["state"] == "succeeded" and data["result"] == ITEM)


def measure(bench: Bench) -> Iterator[Row]:
    home = bench.home()
    first = _publish(home)
    link = _opened_link(home)
    with closing(Browser(link)) as browser:
        browser.submit(browser.open_form(link))
        browser.receive()
        home.call("run", "cancel", first["meta"]["run"])
        click = Click(home, browser)
        curl = bench.peers.curl("/releases", body={"title": "Checkout"})
        took = bench.time(click, curl)
    # The system's time is left in: nginx answers at once.
    yield compared("from the click to the waiting client's exit", took[click], "curl", took[curl], "10")


@dataclass(frozen=True)
class Click:
    """Timed here and not by hyperfine, since it starts in the middle of a process's life."""

    home: Home
    browser: Browser

    def turn(self, server: Server, effort: Effort) -> list[float]:
        runs = effort.runs(PAUSE_SECONDS)
        with server.expecting(runs, "confirming"):
            return [self._once() for _ in range(runs)]

    def _once(self) -> float:
        opened = _publish(self.home)
        form = self.browser.open_form(opened["data"]["confirm_url"])
        argv = self.home.argv("run", "wait", opened["meta"]["run"])
        with subprocess.Popen(
            argv, env=self.home.env, cwd=self.home.cwd, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ) as waiter:
            # Popen.wait polls when it has a time limit, which would round the figure up.
            exited = os.pidfd_open(waiter.pid)
            try:
                if select.select([exited], [], [], PAUSE_SECONDS)[0]:
                    raise Failure(f"`run wait` ended before the click:\n{waiter.communicate()[0]}")
                start = time.perf_counter()
                self.browser.submit(form, decision="confirm")
                select.select([exited], [], [], PATIENCE_SECONDS)
                seconds = time.perf_counter() - start
                self.browser.receive()
            finally:
                os.close(exited)
                waiter.kill()
            output = waiter.communicate()[0]
        if waiter.returncode != 0 or not SUCCEEDED(output):
            raise Failure(f"`run wait` exited {waiter.returncode}, {seconds:.1f} s after the click:\n{output}")
        return seconds


def _publish(home: Home) -> Any:
    return home.call("bench", "publish", "--title", "Checkout", exit_code=EXIT_OPEN)


def _opened_link(home: Home) -> str:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        if home.opened_links.exists() and (links := home.opened_links.read_text().split()):
            return links[0]
        time.sleep(0.02)
    raise Failure("the daemon did not open a sign-in link with BROWSER")
