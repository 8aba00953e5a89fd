#!/usr/bin/env python3
"""Idle daemons as a relay sees them: each proves a key of its own, then every 15 s sends a heartbeat and shakes hands anew.

usage: idle_daemons.py PORT DOMAIN COUNT

It prints a line each time that all have had one more heartbeat echoed. It fails if one is refused or dropped.
"""
import asyncio
import base64
import hashlib
import resource
import ssl
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

HEARTBEAT_SECONDS = 15
ED25519_KEY_INFO = bytes.fromhex("302a300506032b6570032100")
# yamux: version, type, flags, stream, and a length or a ping's number.
FRAME = struct.Struct(">BBHII")
DATA, PING = 0, 2
SYN, ACK = 1, 2
HEARTBEAT_STREAM = 1


class Daemon:
    def __init__(self, port: int, domain: str, file: Path) -> None:
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=daemon",
                        "-keyout", file.with_suffix(".key"), "-out", file], capture_output=True, check=True)
        certificate = ssl.PEM_cert_to_DER_cert(file.read_text())
        key_info = ED25519_KEY_INFO + certificate.partition(ED25519_KEY_INFO)[2][:32]
        self.port, self.name = port, f"{base64.b32encode(hashlib.sha256(key_info).digest())[:26].decode().lower()}.{domain}"
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.tls.check_hostname, self.tls.verify_mode = False, ssl.CERT_NONE
        self.tls.set_alpn_protocols(["longleash-relay/1"])
        self.tls.load_cert_chain(file, file.with_suffix(".key"))
        self.beats = 0

    async def dial(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        return await asyncio.open_connection("127.0.0.1", self.port, ssl=self.tls, server_hostname=self.name)

    async def beat(self) -> None:
        if self.beats == 0:
            self.reader, self.writer = await self.dial()
            self.writer.write(bytes(32))
            if (answer := await self.reader.readexactly(1)) != b"\0":
                raise ConnectionError(f"The relay refused {self.name} with {answer!r}")
        else:
            _, probe = await self.dial()
            probe.close()
        self.writer.write(FRAME.pack(0, DATA, 0 if self.beats else SYN, HEARTBEAT_STREAM, 1) + b"\0")
        await self.read_echo()
        self.beats += 1

    async def read_echo(self) -> None:
        while True:
            _, type, flags, stream, length = FRAME.unpack(await self.reader.readexactly(FRAME.size))
            if type == PING and flags & SYN:
                self.writer.write(FRAME.pack(0, PING, ACK, 0, length))
            if type == DATA and await self.reader.readexactly(length) and stream == HEARTBEAT_STREAM:
                return


async def keep(daemons: list[Daemon]) -> None:
    """Spread over the 15 s, as real ones are."""
    async def beat(number: int) -> None:
        await asyncio.sleep(HEARTBEAT_SECONDS * (number + 1) / len(daemons))
        await asyncio.wait_for(daemons[number].beat(), HEARTBEAT_SECONDS)

    while True:
        await asyncio.gather(*map(beat, range(len(daemons))))
        print(daemons[0].beats, flush=True)


def main() -> None:
    port, domain, count = int(sys.argv[1]), sys.argv[2], int(sys.argv[3])
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2 * count + 64), hard))
    with tempfile.TemporaryDirectory(prefix="longleash-bench-") as folder:
        daemons = [Daemon(port, domain, Path(folder, f"{number}.pem")) for number in range(count)]
    asyncio.run(keep(daemons))


if __name__ == "__main__":
    main()
