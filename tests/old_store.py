"""A relay in front of PyTorch's store that knows only the requests of torchrun 2.5 to 2.7."""

import socket
import socketserver
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# What follows the byte that names a request: a number of bytes, a text, or a list of texts.
REQUESTS: dict[int, list[int | str]] = {
    0: [4],  # validate
    1: ["text", "text"],  # set
    2: ["text", "text", "text"],  # compare and set
    3: ["text"],  # get
    4: ["text", 8],  # add
    5: ["list"],  # check
    6: ["list"],  # wait
    8: ["text"],  # delete
    9: ["text", "text"],  # append
    10: ["list"],  # get several
    13: [4],  # ping
}


class _Relay(socketserver.StreamRequestHandler):
    def read(self, part: int | str) -> bytes:
        if isinstance(part, int):
            return self.rfile.read(part)
        head = self.rfile.read(8)
        (count,) = struct.unpack("=Q", head)
        if part == "text":
            return head + self.rfile.read(count)
        return head + b"".join(self.read("text") for _ in range(count))

    def pass_answers(self, store: socket.socket) -> None:
        with suppress(OSError):
            while answer := store.recv(65536):
                self.request.sendall(answer)

    def handle(self) -> None:
        """Closes the connection at an unknown request, and at one of 64 KiB, as 2.7's may."""
        assert isinstance(self.server, _Server)
        with socket.create_connection(("127.0.0.1", self.server.store_port)) as store:
            store.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self.pass_answers, args=[store], daemon=True).start()
            while (kind := self.rfile.read(1)) and kind[0] in REQUESTS:
                request = kind + b"".join(map(self.read, REQUESTS[kind[0]]))
                if len(request) >= 65536:
                    break
                store.sendall(request)


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    store_port = 0


@contextmanager
def old_store() -> Iterator[int]:
    """Yields its port on the loopback."""
    from torch._C._distributed_c10d import TCPStore

    store = TCPStore("127.0.0.1", 0, is_master=True, wait_for_workers=False)
    with _Server(("127.0.0.1", 0), _Relay) as server:
        server.store_port = store.port
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
