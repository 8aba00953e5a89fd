"""Requests and streams on bare sockets, so that little of a timing is the client's own work."""
import json
import os
import select
import socket
from collections.abc import Sequence
from time import perf_counter as now
from typing import IO
from urllib.parse import urlsplit

from daemon import Api, Json

WAIT_SECONDS = 20

# When it arrived, and what it says.
Line = tuple[float, bytes]


class Viewer:
    """One session's stream. Reads are stamped as they arrive, and parsed only after the clock stops."""

    def __init__(self, source: socket.socket | IO[bytes], is_chunked: bool = False) -> None:
        self.source, self.is_chunked = source, is_chunked
        self.reads: list[Line] = []
        self.framing, self.left_of_chunk, self.unfinished = b"", 0, b""

    def fileno(self) -> int:
        return self.source.fileno()

    def read(self) -> bytes:
        if not (data := os.read(self.fileno(), 1 << 18)):
            raise ConnectionError("The stream closed")
        self.reads.append((now(), data))
        return data

    def take_lines(self) -> list[Line]:
        lines: list[Line] = []
        for arrived, data in self.reads:
            *whole, self.unfinished = (self.unfinished + (self.unchunk(data) if self.is_chunked else data)).split(b"\n")
            lines += [(arrived, line.removeprefix(b"data:")) for line in whole if b"{" in line]
        self.reads.clear()
        return lines

    def unchunk(self, data: bytes) -> bytes:
        data, at, parts = self.framing + data, 0, []
        while at < len(data):
            if self.left_of_chunk:
                parts.append(part := data[at:at + self.left_of_chunk])
                at, self.left_of_chunk = at + len(part), self.left_of_chunk - len(part)
            elif (end := data.find(b"\n", at)) < 0:
                break
            else:
                at, self.left_of_chunk = end + 1, int(data[at:end].strip() or b"0", 16)
        self.framing = data[at:]
        return b"".join(parts)

    def upto(self, marker: bytes) -> list[Line]:
        return gather([self], marker)[0]


def gather(viewers: Sequence[Viewer], marker: bytes, seconds: float = WAIT_SECONDS) -> list[list[Line]]:
    """Gives all that arrives for each, until it has a line that holds `marker`."""
    deadline = now() + seconds
    lines: dict[Viewer, list[Line]] = {viewer: [] for viewer in viewers}
    while waiting := [viewer for viewer in viewers if not any(marker in line for _, line in reversed(lines[viewer]))]:
        if now() > deadline:
            raise TimeoutError(f"Waited {seconds} s for {marker!r}, after {lines[waiting[0]][-3:]}")
        # If the framing splits the marker, a second of silence ends this loop.
        while waiting and now() < deadline and (ready := select.select(waiting, [], [], 1)[0]):
            for viewer in ready:
                if marker in viewer.read():
                    waiting.remove(viewer)
        for viewer in viewers:
            lines[viewer] += viewer.take_lines()
    return list(lines.values())


class Request:
    """Connected and encoded beforehand. Its answer is checked afterwards: a stream shows the effect."""

    def __init__(self, api: Api, path: str, body: Json | None = None) -> None:
        url, data = urlsplit(api.url), b"" if body is None else json.dumps(body).encode()
        head = [f"{'GET' if body is None else 'POST'} {api.root}{path} HTTP/1.1", f"Host: {url.netloc}",
                f"Authorization: Bearer {api.token}", "Accept: application/json, text/event-stream",
                "Content-Type: application/json", f"Content-Length: {len(data)}", "", ""]
        self.data = "\r\n".join(head).encode() + data
        self.connection = socket.create_connection((url.hostname, url.port or 80), WAIT_SECONDS)

    def send(self) -> None:
        self.connection.sendall(self.data)

    def head(self) -> bytes:
        head = b""
        while not head.endswith(b"\r\n\r\n") and (byte := self.connection.recv(1)):
            head += byte
        if not head.startswith(b"HTTP/1.1 2"):
            raise ConnectionError(f"{self.data.splitlines()[0]!r} got {head!r}")
        return head

    def finish(self) -> None:
        with self.connection:
            self.head()


def watch(api: Api, path: str) -> Viewer:
    request = Request(api, path)
    request.send()
    return Viewer(request.connection, b"chunked" in request.head().lower())
