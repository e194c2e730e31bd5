"""One user of Enact, in a throwaway home with the shipped defaults and only the quota raised."""

import json
import shlex
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from browser import Browser
from home import QUOTA
from processes import PATIENCE_SECONDS, Failure, bare_env

from .commands import Command, read_commands
from .description import Object

SECRET = "dummy-credential"


class User:
    def __init__(self, enact: Path, folder: Path) -> None:
        self.folder = folder
        self._enact = enact
        self._browser: Browser | None = None
        # The daemon opens sign-in links with BROWSER; this one appends them to a file.
        opener = folder / "browser"
        opener.write_text('#!/bin/sh\necho "$1" >> "${0%/*}/links"\n')
        opener.chmod(0o700)
        (folder / "enact").mkdir(mode=0o700)
        (folder / "enact/gateway.toml").write_text(QUOTA)
        self._env = bare_env(folder) | {"ENACT_HOME": str(folder / "enact"), "ENACT_KEYRING": "file"}
        self._env |= {"BROWSER": str(opener), "ENACT_IDLE": "2m"}

    def call(self, *words: str, stdin: str = "") -> Object:
        """The command's envelope, whether or not it succeeded."""
        argv = [str(self._enact), *words, "--json"]
        try:
            ended = subprocess.run(
                argv,
                env=self._env,
                cwd=self.folder,
                input=stdin.encode(),
                capture_output=True,
                timeout=PATIENCE_SECONDS,
            )
            return dict(json.loads(ended.stdout))
        except (OSError, ValueError, subprocess.TimeoutExpired) as cause:
            raise Failure(f"enact {' '.join(words[:3])} gave no envelope: {cause}") from cause

    def data(self, *words: str, stdin: str = "") -> Object:
        """The data of a command that must succeed."""
        answer = self.call(*words, stdin=stdin)
        if not answer["ok"]:
            raise Failure(f"enact {' '.join(words[:3])}: {answer['error']['message']}")
        return dict(answer["data"])

    def install(self, name: str, description: Path, url: str) -> list[Command]:
        """Imports a description, adds its system as the report suggests, and installs the plugin."""
        report = self.data("plugin", "import", str(description), "--name", name, "--system", name)
        self.data("system", "add", name, "--url", url, *shlex.split(report["auth"]), stdin=SECRET)
        if "confirm_url" in self.data("plugin", "install", f"./{name}"):
            raise Failure(f"installing {name} as imported needs a person's click")
        described = self.data("describe", name, "--full")["commands"]
        return read_commands(name, self.folder / name / "plugin.yaml", described)

    def confirm(self, url: str) -> None:
        """Clicks Confirm on a run's page."""
        if self._browser is None:
            link = self._sign_in_link()
            self._browser = Browser(link)
            self._browser.submit(self._browser.open_form(link))
            self._browser.receive()
        # The daemon may have dropped the idle connection. The next request opens another, with the same cookies.
        self._browser.close()
        self._browser.submit(self._browser.open_form(url), decision="confirm")
        self._browser.receive()

    def close(self) -> None:
        if self._browser:
            self._browser.close()
        self.call("daemon", "stop")

    def _sign_in_link(self) -> str:
        links, deadline = self.folder / "links", time.monotonic() + 30
        while time.monotonic() < deadline:
            if links.exists() and (opened := links.read_text().split()):
                return opened[0]
            time.sleep(0.02)
        raise Failure("the daemon did not open a sign-in link with BROWSER")


@contextmanager
def new_user(enact: Path) -> Iterator[User]:
    with tempfile.TemporaryDirectory(prefix="enact-apis-", ignore_cleanup_errors=True) as folder:
        user = User(enact, Path(folder))
        try:
            yield user
        finally:
            user.close()
