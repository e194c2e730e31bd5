"""What Enact is compared with, each at its best and making the same request."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import tools
from builds import STATIC
from nginx import ITEM, TOKEN, Server
from processes import Argv, bare_env, command_line, run
from timing import Check, Command, is_silent, prints

AUTHORIZATION = f"Authorization: Bearer {TOKEN}"


class Peers:
    def __init__(self, folder: Path, server: Server, installed: Path) -> None:
        self._folder = folder
        self._server = server
        shutil.copytree(tools.HERE / "oclif", folder / "oclif")
        (folder / "oclif/node_modules").symlink_to(tools.node_modules(installed))
        for name, flags in (("empty", []), ("empty-static", STATIC)):
            argv: Argv = ["rustc", "-O", "-C", "strip=symbols", *flags, "-o", folder / name, "-"]
            run(argv, cwd=tools.CHECKOUT, stdin="fn main() {}")

    def command(self, argv: Argv, check: Check, requests: int = 1, **env: str) -> Command:
        # One CA: loading the system's bundle would cost a peer more than its request does.
        env = {**bare_env(self._folder), "SSL_CERT_FILE": str(self._server.ca_file), **env}
        return Command(argv, env, self._folder, check, requests)

    def empty(self, static: bool) -> Command:
        program = self._folder / ("empty-static" if static else "empty")
        return self.command([program], is_silent, requests=0)

    def curl(self, path: str, tls: bool = False, body: object = None) -> Command:
        post = [] if body is None else ["--json", json.dumps(body)]
        return self.curl_with(post, path, prints(ITEM), tls)

    def curl_with(self, flags: Argv, path: str, check: Check, tls: bool = False) -> Command:
        return self.command([_find("curl"), "-sSf", "-H", AUTHORIZATION, *flags, self._server.url(path, tls)], check)

    def curl_sha256sum(self, path: str, sha256: str) -> Command:
        curl = self.curl_with(["-o", "saved"], path, is_silent)
        script = f"{command_line(curl.argv)} && {command_line([_find('sha256sum'), 'saved'])}"
        both = self.command([_find("sh"), "-c", script], lambda output: output.split()[0] == sha256)
        return replace(both, prepare=["rm", "-f", "saved"])

    def jq_empty(self, file: Path) -> Command:
        return self.command([_find("jq"), "empty", file], is_silent, requests=0)

    def curl_jq(self, path: str, expression: str, expected: object) -> Command:
        pipeline = f"{command_line(self.curl(path).argv)} | {command_line([_find('jq'), '-c', expression])}"
        return self.command([_find("sh"), "-c", pipeline], prints(expected))

    def xh(self, path: str, tls: bool = False) -> Command:
        return self.command([_find("xh"), "--ignore-stdin", self._server.url(path, tls), AUTHORIZATION], prints(ITEM))

    def oclif(self, path: str, tls: bool = False) -> Command:
        argv: Argv = [
            _find("node"),
            self._folder / "oclif/run.js",
            "get",
            self._server.url(path, tls),
            "--token",
            TOKEN,
        ]
        trust = {"NODE_EXTRA_CA_CERTS": str(self._server.ca_file)} if tls else {}
        return self.command(argv, prints(ITEM), 1, NODE_ENV="production", **trust)


def _find(program: str) -> str:
    """Enact is started by its full path, so no peer pays for a search of PATH either."""
    return shutil.which(program) or program
