"""The system that Enact and its peers all call: nginx on loopback, plain and TLS."""

import http.client
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from processes import Failure, run

HOST = "127.0.0.1"
TOKEN = "benchmark-token"
PROJECT = "p5000"

_TEMPORARY = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "fastcgi", "proxy", "scgi", "uwsgi"))
_PROCESS = "daemon off; master_process off; pid nginx.pid; events {}"
_HTTP = f"{_TEMPORARY} access_log off; keepalive_requests 100000000;"

# Anything else is refused, so a timed command that succeeds made the right request.
ROUTES = {
    "/items/42": "GET",
    "/items": "POST",
    f"/projects/{PROJECT}/items/42": "GET",
    "/releases": "POST",
}


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _item() -> dict[str, Any]:
    labels = [{"id": number, "name": f"label-{number}", "color": "00aabb", "default": False} for number in range(10)]
    item = {"id": 42, "title": "Checkout fails", "state": "open", "user": {"id": 7}, "labels": labels, "body": ""}
    return {**item, "body": "x" * (1024 - len(_compact(item)))}


# Every route's reply: 1,024 bytes of JSON.
ITEM = _item()


@dataclass(frozen=True)
class Server:
    port: int
    tls_port: int
    ca_file: Path
    # What is here is served under /files/, and a PUT there is stored here.
    files: Path

    def url(self, path: str = "", tls: bool = False) -> str:
        return f"https://{HOST}:{self.tls_port}{path}" if tls else f"http://{HOST}:{self.port}{path}"

    @contextmanager
    def expecting(self, requests: int, what: str) -> Iterator[None]:
        """Fails unless exactly so many requests arrive: a cached or replayed answer is not the work."""
        before = self.requests_served()
        yield
        arrived = self.requests_served() - before - 1
        if arrived != requests:
            raise Failure(f"{what} made {arrived} requests, not {requests}")

    def requests_served(self) -> int:
        """This one included."""
        with closing(http.client.HTTPConnection(HOST, self.port, timeout=10)) as connection:
            connection.request("GET", "/status")
            return int(connection.getresponse().read().splitlines()[2].split()[2])


@contextmanager
def plain_proxy(folder: Path, server: Server) -> Iterator[str]:
    """A second nginx before the first, with warm connections and no log. Yields its address."""
    folder.mkdir(parents=True)
    (port,) = _free_ports(1)
    (folder / "nginx.conf").write_text(f"""
        {_PROCESS}
        http {{
          {_HTTP}
          upstream system {{ server {HOST}:{server.port}; keepalive 128; keepalive_requests 100000000; }}
          server {{
            listen {HOST}:{port};
            location / {{ proxy_pass http://system; proxy_http_version 1.1; proxy_set_header Connection ""; }}
          }}
        }}
    """)
    with _running(folder, replace(server, port=port)):
        yield f"http://{HOST}:{port}"


@contextmanager
def serve(folder: Path) -> Iterator[Server]:
    (folder / "files").mkdir(parents=True)
    port, tls_port = _free_ports(2)
    server = Server(port, tls_port, _issue_certificate(folder), folder / "files")
    (folder / "nginx.conf").write_text(_settings(server))
    with _running(folder, server):
        yield server


@contextmanager
def _running(folder: Path, server: Server) -> Iterator[None]:
    argv = ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(argv, stdin=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            _await(server, process)
            yield
        finally:
            process.kill()


def _await(server: Server, process: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + 10
    while process.poll() is None and time.monotonic() < deadline:
        try:
            server.requests_served()
            return
        except ConnectionError:
            time.sleep(0.02)
    raise Failure("nginx did not start")


def _free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def _issue_certificate(folder: Path) -> Path:
    """Returns the file of the CA that signed it."""

    def issue(name: str, *more: str) -> None:
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", f"{name}.key"]
        run(["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *more], cwd=folder)

    issue("ca")
    extensions = ["-addext", f"subjectAltName=IP:{HOST}", "-addext", "basicConstraints=CA:FALSE"]
    issue("server", "-CA", "ca.pem", "-CAkey", "ca.key", *extensions)
    return folder / "ca.pem"


def _settings(server: Server) -> str:
    routes = "".join(
        f"""
            location = {path} {{
              if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}
              if ($request_method != {method}) {{ return 405; }}
              return 200 '{_compact(ITEM)}';
            }}"""
        for path, method in ROUTES.items()
    )
    return f"""
        {_PROCESS}
        http {{
          {_HTTP}
          default_type application/json;
          server {{
            listen {HOST}:{server.port};
            listen {HOST}:{server.tls_port} ssl;
            ssl_protocols TLSv1.2 TLSv1.3;
            ssl_certificate server.pem;
            ssl_certificate_key server.key;
            location = /status {{ stub_status; }}
            location / {{ return 404; }}
            location /files/ {{
              if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }}
              root .;
              types {{ application/json json; application/octet-stream bin; }}
              sendfile on;
              dav_methods PUT;
              client_max_body_size 0;
            }}
            {routes}
          }}
        }}
    """
