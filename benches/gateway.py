#!/usr/bin/env python3
"""What a tool call costs directly, through the gateway, and through the mcp-proxy crate.

usage: LONGLEASH=target/release/longleash MCP_PROXY=PATH benches/gateway.py [--calls N]

Each way has its own copy of testkit/script_mcp.py on stdio, in the old era, which is all that mcp-proxy dials. A client of
each era calls `echo` on one kept connection, and is timed until it has the result. Both proxies check a bearer token; the
gateway also decides the call and stores it in the audit before making it. Fails if the gateway's median is more than 1.5
times the proxy's in either era.
"""
import argparse
import contextlib
import itertools
import json
import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from urllib.parse import urlsplit

from daemon import TESTKIT, Json, chosen_binary, free_port, isolated_environment, python_command, serving, throwaway_folder

OLD, NEW = "2025-11-25", "2026-07-28"
SERVER = [sys.executable, str(TESTKIT / "script_mcp.py"), os.devnull]
COMMAND = python_command("script_mcp.py", os.devnull)
PROXY_TOKEN = "a-token-for-the-benchmark"
INFO = {"name": "bench", "version": "1"}
NEW_META = {"io.modelcontextprotocol/protocolVersion": NEW, "io.modelcontextprotocol/clientCapabilities": {},
            "io.modelcontextprotocol/clientInfo": INFO}
WARM_UP = 100
TARGET_RATIO = 1.5


class Client:
    revision, tool = OLD, "echo"
    ids = itertools.count()

    def exchange(self, message: Json) -> tuple[Json, float]:
        """Gives the answer, and the seconds until it came."""
        raise NotImplementedError

    def request(self, method: str, params: Json) -> tuple[Json, float]:
        meta = {"_meta": NEW_META} if self.revision == NEW else {}
        return self.exchange({"jsonrpc": "2.0", "id": next(self.ids), "method": method, "params": params | meta})

    def open(self) -> None:
        if self.revision == OLD:
            self.request("initialize", {"protocolVersion": OLD, "capabilities": {}, "clientInfo": INFO})
            self.exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
        self.request("tools/list", {})

    def time_call(self, number: int) -> float:
        answer, seconds = self.request("tools/call", {"name": self.tool, "arguments": {"n": number}})
        if answer.get("result", {}).get("content") != [{"type": "text", "text": f'echo {{"n": {number}}}'}]:
            sys.exit(f"A call went wrong: {answer}")
        return seconds


class StdioClient(Client):
    def __init__(self, server: subprocess.Popen[bytes]) -> None:
        assert server.stdin and server.stdout
        self.input, self.output = server.stdin, server.stdout

    def exchange(self, message: Json) -> tuple[Json, float]:
        line, began = json.dumps(message).encode() + b"\n", time.perf_counter()
        self.input.write(line)
        self.input.flush()
        answer = self.output.readline() if "id" in message else b"{}"
        seconds = time.perf_counter() - began
        return json.loads(answer), seconds


class HttpClient(Client):
    def __init__(self, url: str, token: str, revision: str, tool: str) -> None:
        self.connection, self.path = HTTPConnection(urlsplit(url).netloc, timeout=60), urlsplit(url).path
        self.revision, self.tool = revision, tool
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json",
                        "Accept": "application/json, text/event-stream", "MCP-Protocol-Version": revision}

    def exchange(self, message: Json) -> tuple[Json, float]:
        headers = dict(self.headers)
        if self.revision == NEW:
            headers |= {"Mcp-Method": message["method"], **({"Mcp-Name": self.tool} if "name" in message["params"] else {})}
        body, began = json.dumps(message).encode(), time.perf_counter()
        self.connection.request("POST", self.path, body, headers)
        response = self.connection.getresponse()
        # Plain JSON or an event. The end of a stream is not waited for, as a client has its result by then.
        answer = next((line for line in response if line.startswith((b"{", b"data: {"))), b"{}")
        seconds = time.perf_counter() - began
        rest = response.read()
        if response.status >= 400:
            sys.exit(f"{message['method']} got {response.status}: {(answer + rest).decode()}")
        if session := response.getheader("Mcp-Session-Id"):
            self.headers["Mcp-Session-Id"] = session
        return json.loads(answer.removeprefix(b"data: ")), seconds

    def close(self) -> None:
        if "Mcp-Session-Id" in self.headers:
            self.connection.request("DELETE", self.path, headers=self.headers)
            self.connection.getresponse().read()
        self.connection.close()


@contextlib.contextmanager
def proxying(binary: str, root: Path, env: dict[str, str]) -> Iterator[str]:
    port = free_port()
    (root / "proxy.toml").write_text(
        f'[proxy]\nname = "bench"\nseparator = "_"\nlisten = {{ host = "127.0.0.1", port = {port} }}\n'
        f'[auth]\ntype = "bearer"\ntokens = ["{PROXY_TOKEN}"]\n[observability]\nlog_level = "error"\n'
        f'[[backends]]\nname = "script"\ntransport = "stdio"\n{COMMAND}')
    proxy = subprocess.Popen([binary, "--config", root / "proxy.toml"], env=env)
    try:
        while not is_listening(port):
            if proxy.poll() is not None:
                sys.exit("mcp-proxy exited")
            time.sleep(0.02)
        yield f"http://127.0.0.1:{port}/"
    finally:
        proxy.kill()
        proxy.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def measure(clients: dict[str, Client], calls: int) -> dict[str, list[float]]:
    """They take turns in a shuffled order, so that neither a busy spell nor what another leaves to do falls on one."""
    seconds: dict[str, list[float]] = {name: [] for name in clients}
    for client in clients.values():
        client.open()
    for number in range(WARM_UP + calls):
        for name in random.sample(list(clients), len(clients)):
            seconds[name].append(clients[name].time_call(number))
    return {name: times[WARM_UP:] for name, times in seconds.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--calls", type=int, default=2000)
    calls = parser.parse_args().calls
    if not os.environ.get("LONGLEASH") or not os.environ.get("MCP_PROXY"):
        parser.error("set LONGLEASH and MCP_PROXY to the binaries to measure")
    if calls < 100:
        parser.error("a 99th percentile needs at least 100 calls")

    with throwaway_folder() as root:
        env = isolated_environment(root)
        with (subprocess.Popen(SERVER, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
              serving(chosen_binary(), root / "longleash", env, f"[mcp.script]\n{COMMAND}") as api,
              proxying(os.environ["MCP_PROXY"], root, env) as proxy):
            token = api.post("/tokens", {"scope": "mcp:script", "name": "bench"})["token"]
            clients: dict[str, Client] = {"Directly, on stdio": StdioClient(server)}
            for revision in OLD, NEW:
                clients[f"Longleash, {revision}"] = HttpClient(f"{api.url}/mcp/script", token, revision, "echo")
                clients[f"mcp-proxy, {revision}"] = HttpClient(proxy, PROXY_TOKEN, revision, "script_echo")
            seconds = measure(clients, calls)

    print(f"{f'{calls:,} calls each':<24}{'median':>10}{'p99':>10}")
    for name, times in seconds.items():
        print(f"{name:<24}{median(times) * 1000:>7.3f} ms{quantiles(times, n=100)[98] * 1000:>7.3f} ms")
    ratios = {it: median(seconds[f"Longleash, {it}"]) / median(seconds[f"mcp-proxy, {it}"]) for it in (OLD, NEW)}
    for revision, ratio in ratios.items():
        print(f"{f'Ratio, {revision}':<24}{ratio:>9.2f}×")
    if max(ratios.values()) > TARGET_RATIO:
        sys.exit(f"The gateway misses its target of at most {TARGET_RATIO}× mcp-proxy's median.")


if __name__ == "__main__":
    main()
