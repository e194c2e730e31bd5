"""One user of Enact: an ENACT_HOME with the shipped defaults, and only the quota raised."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import plugin
from builds import Build
from nginx import ITEM, TOKEN, Server
from processes import Argv, Failure, bare_env, run, say
from timing import Check, Command

QUOTA = "[quota]\nlow = 1000000\nmedium = 1000000\nhigh = 1000000\n"


def answers(is_right: Callable[[Any], object]) -> Check:
    """The envelope is a success, and its `data` is right."""

    def check(output: str) -> bool:
        envelope = json.loads(output)
        return envelope["ok"] is True and bool(is_right(envelope["data"]))

    return check


ANSWERS_ITEM = answers(lambda data: data == ITEM)


class Home:
    def __init__(self, folder: Path, build: Build) -> None:
        self.folder = folder
        self.build = build
        self.cwd = folder / "work"
        # The daemon opens sign-in links with BROWSER; this one appends them to a file.
        self.opened_links = folder / "links"
        browser = folder / "browser"
        self.env = {**bare_env(folder), "ENACT_HOME": str(folder / "enact"), "BROWSER": str(browser)}
        self._systems: list[str] = []
        self.cwd.mkdir(parents=True)
        browser.write_text('#!/bin/sh\necho "$1" >> "${0%/*}/links"\n')
        browser.chmod(0o700)
        (folder / "enact").mkdir(mode=0o700)
        (folder / "enact/gateway.toml").write_text(QUOTA)

    def set_up(self, server: Server, commands: int) -> None:
        auth = ["--auth", "bearer", "--secret-stdin"]
        for name, tls in (("plain", False), ("tls", True)):
            trust = ["--ca-file", str(server.ca_file)] if tls else []
            self.call("system", "add", name, "--url", server.url(tls=tls), *auth, *trust, stdin=TOKEN)
            self._systems.append(name)
        plugin.write(self.cwd / "bench", commands)
        self.call("plugin", "install", "./bench")
        installed = len(self.call("describe", "bench")["data"]["commands"])
        if installed != commands:
            raise Failure(f"{installed} commands were installed, not {commands}")

    def close(self) -> None:
        # On a desktop, the systems' secrets may have gone to the user's keyring.
        for words in [*(["system", "remove", name] for name in self._systems), ["daemon", "stop"]]:
            try:
                self.call(*words)
            except Failure as failure:
                say(f"While cleaning up: {failure}")

    def argv(self, *words: str) -> Argv:
        return [self.build.client, *words, "--json"]

    def call(self, *words: str, stdin: str = "", exit_code: int = 0) -> Any:
        """Runs a command untimed, and returns its envelope."""
        return json.loads(run(self.argv(*words), self.env, self.cwd, stdin, exit_code))

    def command(self, *words: str, check: Check = ANSWERS_ITEM, requests: int = 1) -> Command:
        return Command(self.argv(*words), self.env, self.cwd, check, requests)

    def read(self, tls: bool = False) -> Command:
        return self.command("bench", "get-tls" if tls else "get", "--id", "42")

    def daemon_pid(self) -> int:
        return int(self.call("daemon", "status")["data"]["pid"])
