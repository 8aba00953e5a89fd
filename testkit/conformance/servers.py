"""Scores the suite's example server directly and through the gateway, and fails where the two differ.

`run` starts this. Each scenario is compared check by check, the unscored ones too. exceptions.toml has the differences
that are meant, and one that is no longer seen also fails.
"""
import contextlib
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

REVISIONS = ("2025-11-25", "2026-07-28")
EXAMPLE_PORT = 3001  # each `offline` has a loopback of its own, so it is free
EXAMPLE_URL = f"http://127.0.0.1:{EXAMPLE_PORT}/mcp"
CACHE, LONGLEASH = Path(os.environ["CONFORMANCE_CACHE"]), os.environ["LONGLEASH"]
EXCEPTIONS = tomllib.loads(Path(__file__).with_name("exceptions.toml").read_text())

Checks = list[dict[str, Any]]


@contextlib.contextmanager
def running(command: list[str], env: dict[str, str], log: Path, is_ready: Callable[[], bool]) -> Iterator[None]:
    with open(log, "w") as output:
        process = subprocess.Popen(command, env=env, stdout=output, stderr=output)
    try:
        while not is_ready():
            if process.poll() is not None:
                sys.exit(f"{command[0]} exited:\n{log.read_text()}")
            time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


def example_is_listening() -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", EXAMPLE_PORT)) == 0


def start_relay(port: int, token: str) -> int:
    """The suite can't send a token. This adds one to each request, and leaves every other byte as it is."""
    listener = socket.create_server(("127.0.0.1", 0))

    def copy(source: socket.socket, sink: socket.socket, header: str) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                sink.sendall(data.replace(b" HTTP/1.1\r\n", f" HTTP/1.1\r\n{header}".encode()))
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

    def accept() -> None:
        while True:
            suite, daemon = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            for way in (suite, daemon, f"Authorization: Bearer {token}\r\n"), (daemon, suite, ""):
                way[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=copy, args=way, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    return int(listener.getsockname()[1])


@contextlib.contextmanager
def gateway(home: Path) -> Iterator[str]:
    home.mkdir()
    # The suite calls a `confirm_delete`, which would wait for a person.
    (home / "config.toml").write_text(f'[mcp.example]\nurl = "{EXAMPLE_URL}"\ntools = {{ "*" = "allow" }}\n')
    # No SHELL or PATH in which the daemon would find this computer's agents.
    env, address = {"HOME": str(home.parent), "PATH": str(home), "LONGLEASH_HOME": str(home)}, home / "daemon.json"
    with running([LONGLEASH, "serve", "--listen", "127.0.0.1:0"], env, home / "output.log", address.exists):
        token = subprocess.check_output([LONGLEASH, "token", "create", "--scope", "mcp:example", "--name", "suite"], env=env, text=True)
        port = urlsplit(json.loads(address.read_text())["url"]).port
        yield f"http://127.0.0.1:{start_relay(port, token.strip())}/mcp/example"


def score(url: str, revision: str) -> dict[str, Checks]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["conformance", "server", "--url", url, "--requirements", revision, "--output-dir", folder]
        subprocess.run(command, stdout=subprocess.DEVNULL)
        return {re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", file.parent.name): json.loads(file.read_text())
                for file in sorted(Path(folder).glob("*/checks.json"))}


def scored_scenarios(revision: str) -> list[str]:
    listing = CACHE / f"node_modules/@modelcontextprotocol/conformance/requirements/{revision}.yaml"
    return re.findall(r"^  - (\S+)", listing.read_text().split("\nserver:\n")[1].split("\nclient:")[0], re.M)


def statuses(checks: Checks, id: str) -> list[str]:
    return sorted(check["status"] for check in checks if check["id"] == id and check["status"] != "INFO")


def passes(checks: Checks) -> bool:
    return bool(checks) and all(check["status"] != "FAILURE" for check in checks)


def compare(revision: str, direct: dict[str, Checks], gated: dict[str, Checks]) -> Iterator[str]:
    """Prints the scores, and gives the faults."""
    scored, meant = scored_scenarios(revision), EXCEPTIONS.get(revision, {})
    for name, scenarios in ("scored", scored), ("unscored", sorted(direct.keys() - scored)):
        counts = (sum(passes(run.get(scenario, [])) for scenario in scenarios) for run in (direct, gated))
        print("{}  {:<9} of {:>2}: {:>2} pass directly, {:>2} through the gateway".format(revision, name, len(scenarios), *counts))
    yield from (f"{scenario} fails even directly" for scenario in scored if not passes(direct.get(scenario, [])))
    for scenario in sorted(direct.keys() | meant.keys()):
        before, after = direct.get(scenario, []), gated.get(scenario, [])
        excepted = meant.get(scenario, {}).get("checks", [])
        for id in sorted({check["id"] for check in before + after} | set(excepted)):
            was, now = statuses(before, id), statuses(after, id)
            if was == now and id in excepted:
                yield f"{scenario}, {id}: it no longer differs, so remove its exception"
            elif was != now and id not in excepted:
                errors = [check["errorMessage"] for check in after if check["id"] == id and check.get("errorMessage")]
                yield f"{scenario}, {id}: {was} directly, {now} through the gateway. {' '.join(errors)}"
        if excepted:
            print(f"  except {scenario}: {meant[scenario]['reason']}")


def main() -> None:
    example = [sys.executable, "-m", "mcp_everything_server", "--port", str(EXAMPLE_PORT)]
    with (tempfile.TemporaryDirectory() as root,
          running(example, {"PYTHONPATH": str(CACHE / "example")}, Path(root, "example.log"), example_is_listening),
          gateway(Path(root, "longleash")) as url):
        faults = [f"{revision}  {fault}" for revision in REVISIONS
                  for fault in compare(revision, score(EXAMPLE_URL, revision), score(url, revision))]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
