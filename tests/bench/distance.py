"""A relay that puts a server some milliseconds away. It delays data, and not the TCP handshake, which favours curl."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import SimpleQueue

from nginx import HOST


@contextmanager
def away(port: int, round_trip_seconds: float) -> Iterator[int]:
    """Yields the port that leads to `port`."""

    def accept(listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection((HOST, port))
                for source, target in (ends, ends[::-1]):
                    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    _relay(source, target, round_trip_seconds / 2)

    with socket.create_server((HOST, 0)) as listener:
        threading.Thread(target=accept, args=[listener], daemon=True).start()
        yield listener.getsockname()[1]


def _relay(source: socket.socket, target: socket.socket, seconds: float) -> None:
    under_way: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

    def take() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 16):
                under_way.put((time.monotonic() + seconds, data))
        under_way.put((0, b""))

    def give() -> None:
        with suppress(OSError):
            for due, data in iter(under_way.get, (0, b"")):
                time.sleep(max(0, due - time.monotonic()))
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    for work in (take, give):
        threading.Thread(target=work, daemon=True).start()
