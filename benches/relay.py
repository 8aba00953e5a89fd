#!/usr/bin/env python3
"""What idle daemons cost a relay, and what the relay adds to an approval.

usage: LONGLEASH=target/release/longleash benches/relay.py [--daemons N] [--approvals N]

Memory is the growth of the relay's resident set, at its highest over four heartbeats of idle_daemons.py: longer than
the relay keeps a silent daemon. While they stay, one real daemon's approvals are timed, from sending the answer to
receiving the agent's next chunk. Those through the relay take turns with those on the daemon's own LAN listener, each
over kept TLS connections on loopback. Fails if either target is missed.
"""
import argparse
import contextlib
import json
import socket
import ssl
import subprocess
import sys
import time
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from statistics import median, quantiles
from typing import IO
from urllib.parse import urlsplit

from daemon import PATIENCE_SECONDS, Api, Json, chosen_binary, isolated_environment, serving, throwaway_folder
from scripted import AGENT_SETTINGS, ASK, script, wait_for

REPOSITORY = Path(__file__).resolve().parent.parent
DOMAIN = "relay.test"
HEARTBEATS = 4
WARM_UP = 20
TARGET_KIB = 100
TARGET_RATIO = 2


@contextlib.contextmanager
def running(*command: object, stderr: int | None = None) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


def next_line(output: IO[str] | None, whose: str) -> str:
    return (output and output.readline()) or sys.exit(f"{whose} ended")


def listening_port(relay: subprocess.Popen[str]) -> int:
    while "listens on" not in (line := next_line(relay.stderr, "The relay")):
        print(line, end="", file=sys.stderr)
    return int(line.rpartition(":")[2].rstrip(".\n"))


def resident_kib(process: subprocess.Popen[str]) -> int:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)]))


class Phone:
    """Follows a session of its own, whose agent asks again and again."""

    def __init__(self, api: Api, url: str, port: int, tls: ssl.SSLContext, folder: Path, approvals: int) -> None:
        self.url, self.port, self.tls = urlsplit(url), port, tls
        self.token = api.post("/tokens", {"scope": "device", "name": "Bench"})["token"]
        self.times: list[float] = []
        session = api.post("/sessions", {"agent": "script", "cwd": str(folder)})["id"]
        api.post(f"/sessions/{session}/prompts", {"text": script(*[ASK] * (approvals + 1))})
        self.connection = self.connect()
        self.stream = self.request(self.connect(), "GET", f"/stream?after=0&session={session}")
        self.asked = wait_for(self.stream, "approval_requested")

    def connect(self) -> HTTPConnection:
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE_SECONDS)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = HTTPConnection(self.url.netloc)
        connection.sock, connection.auto_open = self.tls.wrap_socket(plain, server_hostname=self.url.hostname), False
        return connection

    def request(self, connection: HTTPConnection, method: str, path: str, body: bytes | None = None) -> HTTPResponse:
        connection.request(method, f"/v1{path}", body, {"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"})
        response = connection.getresponse()
        if response.status != 200:
            sys.exit(f"{method} {path} answered {response.status}: {response.read().decode()}")
        return response

    def approve(self) -> None:
        sent = time.perf_counter()
        self.request(self.connection, "POST", f"/approvals/{self.asked['approvalId']}", b'{"decision": "allow"}').read()
        chunk = wait_for(self.stream, "update")
        self.times.append(time.perf_counter() - sent)
        if chunk["update"]["content"]["text"] != "[allow_once]":
            sys.exit(f"The agent was not allowed: {chunk}")
        # So that the daemon is at rest when the other phone answers.
        self.asked = wait_for(self.stream, "approval_requested")


def time_approvals(api: Api, port: int, root: str, folder: Path, approvals: int) -> tuple[list[float], list[float]]:
    """Gives the seconds for each direct one, and for each through the relay."""
    info = api.post("/daemon/lan", {})
    lan = next(address["url"] for address in info["addresses"] if address["fingerprint"])
    self_signed = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    self_signed.check_hostname, self_signed.verify_mode = False, ssl.CERT_NONE
    direct = Phone(api, lan, urlsplit(lan).port, self_signed, folder, WARM_UP + approvals)
    relayed = Phone(api, info["tunnel"]["url"], port, ssl.create_default_context(cafile=root), folder, WARM_UP + approvals)
    for _ in range(WARM_UP + approvals):
        direct.approve()
        relayed.approve()
    return direct.times[WARM_UP:], relayed.times[WARM_UP:]


def settings(port: int, authority: Json) -> str:
    return f"""
        [server]
        lan_port = 0
        [relay]
        address = "127.0.0.1:{port}"
        acme_directory = {json.dumps(authority["directory"])}
        acme_root = {json.dumps(authority["root"])}
        {AGENT_SETTINGS}
    """


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--daemons", type=int, default=1000)
    parser.add_argument("--approvals", type=int, default=500)
    args = parser.parse_args()
    if args.daemons < 1 or args.approvals < 2:
        parser.error("it needs at least one daemon and two approvals")
    binary = chosen_binary()

    with contextlib.ExitStack() as stack:
        root = stack.enter_context(throwaway_folder())
        (root / "project").mkdir()
        # Here they all have one address.
        relay = stack.enter_context(running(binary, "relay", "--domain", DOMAIN, "--listen", "127.0.0.1:0",
                                            "--max-per-address", 2 * args.daemons + 64, stderr=subprocess.PIPE))
        port = listening_port(relay)
        acme = stack.enter_context(running(sys.executable, REPOSITORY / "testkit/mock_acme.py", root / "acme", "--validate", f"127.0.0.1:{port}"))
        authority = json.loads(next_line(acme.stdout, "The certificate authority"))
        api = stack.enter_context(serving(binary, root / "longleash", isolated_environment(root), settings(port, authority)))
        api.post("/daemon/remote", {"tunnel": "relay", "relay": f"{DOMAIN}:{port}"})

        before = after = resident_kib(relay)
        idle = stack.enter_context(running(sys.executable, REPOSITORY / "benches/idle_daemons.py", port, DOMAIN, args.daemons))
        for _ in range(HEARTBEATS):
            next_line(idle.stdout, "The idle daemons")
            after = max(after, resident_kib(relay))
        direct, relayed = time_approvals(api, port, authority["root"], root / "project", args.approvals)
        next_line(idle.stdout, "The idle daemons")

    each, ratio = (after - before) / args.daemons, median(relayed) / median(direct)
    print(f"{args.daemons:,} idle daemons took the relay from {before / 1024:.1f} to {after / 1024:.1f} MiB: {each:.1f} KiB each.")
    print(f"{f'{args.approvals} approvals':<20}{'median':>10}{'p95':>10}")
    for way, times in (("Direct", direct), ("Through the relay", relayed)):
        print(f"{way:<20}{median(times) * 1000:>7.2f} ms{quantiles(times, n=20)[-1] * 1000:>7.2f} ms")
    print(f"The medians' ratio is {ratio:.2f}x.")
    targets = {f"{TARGET_KIB} KiB": each <= TARGET_KIB, f"{TARGET_RATIO}x": ratio <= TARGET_RATIO}
    for target, met in targets.items():
        print(f"The target of {target} is {'met' if met else 'missed'}.")
    sys.exit(not all(targets.values()))


if __name__ == "__main__":
    main()
