"""A team's gateway on SQLite, with the shipped defaults and only the quota raised."""

import json
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from builds import Build
from home import QUOTA
from nginx import HOST, TOKEN, Server
from processes import Env, Failure, bare_env, run


@dataclass
class Gateway:
    program: Path
    folder: Path
    env: Env
    url: str = ""

    def operate(self, *words: str) -> str:
        return run([self.program, *words, "--data", self.folder], self.env).strip()

    def audited_reads(self) -> int:
        with closing(sqlite3.connect(self.folder / "gateway.db")) as database:
            return int(database.execute("SELECT MAX(id) FROM audit").fetchone()[0])

    def store_audit_rows(self, count: int) -> None:
        """Copies of the last row, each with a trace of its own, and sealed as any are."""
        with closing(sqlite3.connect(self.folder / "gateway.db", timeout=30)) as database, database:
            database.execute(
                """WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)
                INSERT INTO audit (at, caller, trace, command, run, routine, record)
                SELECT at, caller, lower(hex(randomblob(16))), command, run, routine, record
                FROM copies, (SELECT * FROM audit ORDER BY id DESC LIMIT 1)""",
                [count],
            )
        if json.loads(self.operate("audit", "verify"))["rows"] < count:
            raise Failure("the stored audit rows were not sealed")


@contextmanager
def serve(folder: Path, build: Build, server: Server, tls: bool) -> Iterator[Gateway]:
    """It has the admin `root` and the reader `reader`."""
    folder.mkdir(parents=True)
    gateway = Gateway(build.client.with_name("enact-gateway"), folder, {**bare_env(folder), "TOKEN": TOKEN})
    certified = server.ca_file.parent
    (folder / "gateway.toml").write_text(
        QUOTA
        + f"[systems.plain]\nurl = '{server.url()}'\nproduction = false\nread = ['staff']\n"
        + "auth = { kind = 'bearer', secret = { env = 'TOKEN' } }\n"
        + (f"[tls]\ncertificate = '{certified}/server.pem'\nkey = '{certified}/server.key'\n" if tls else "")
    )
    gateway.operate("user", "add", "root", "--admin")
    gateway.operate("user", "add", "reader", "--group", "staff")
    argv = [str(gateway.program), "serve", "--data", str(folder), "--listen", f"{HOST}:0"]
    with subprocess.Popen(argv, env=gateway.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            gateway.url = process.stdout.readline().removeprefix("listening on ").strip() if process.stdout else ""
            if not gateway.url:
                raise Failure("the gateway did not start")
            yield gateway
        finally:
            process.kill()
