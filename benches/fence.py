#!/usr/bin/env python3
"""What the long leash costs: a real agent's start, and a download through the fence's proxy.

usage: testkit/real-agents/offline LONGLEASH=target/release/longleash benches/fence.py [--rounds N] [--agents [ID...]]

A start is timed from the request for a session with a new worktree until its agent is ready. A download is one file
from a server in this process, saved by curl in a job. A short and a long leash take turns. Fails if the fence adds more
than 10% to the median start of any agent, or if a download takes more than 1.5 times as long.
"""

import argparse
import contextlib
import json
import os
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from daemon import (
    TESTKIT,
    Daemon,
    Json,
    chosen_binary,
    isolated_environment,
    python_command,
    serving,
    throwaway_folder,
    until,
)

# The kit's name for each way to run an agent, and its preset.
AGENTS = {"claude": "claude", "claude-acp": "claude", "codex": "codex", "gemini": "gemini", "opencode": "opencode"}
START_RATIO, DOWNLOAD_RATIO = 1.1, 1.5
# This address is reserved for examples, and is routed to the namespace's loopback. The proxy takes it for public.
SERVER = "203.0.113.5"
MEBIBYTE, DOWNLOAD_MIB = os.urandom(1 << 20), 256
LEASHES = ("short", "long")


class Download(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(DOWNLOAD_MIB * len(MEBIBYTE)))
        self.end_headers()
        for _ in range(DOWNLOAD_MIB):
            self.wfile.write(MEBIBYTE)

    def log_message(self, format: str, *args: object) -> None:
        pass


def make_project(root: Path) -> Path:
    """A repository that holds the server's certificate, so that each worktree has it."""
    project = root / "project"
    project.mkdir()
    script = f"""openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=bench -addext subjectAltName=IP:{SERVER} \
                     -keyout ../key -out cert
                 git init -q && git add -A && git -c user.name=Me -c user.email=me@example.com commit -qm first"""
    subprocess.run(["sh", "-ec", script], cwd=project, check=True, capture_output=True)
    return project


def start(daemon: Daemon, agent: str, project: Path, leash: str) -> tuple[str, float]:
    """Gives the session's path in the API, and the seconds until its agent was ready."""
    began = time.time()
    session = (
        "/sessions/"
        + daemon.post("/sessions", {"agent": agent, "cwd": str(project), "worktree": True, "leash": leash})["id"]
    )
    until(lambda: daemon.get(session)["status"] != "starting", "the agent's start")
    events = daemon.get(f"{session}/events")["events"]
    ready = next((event for event in events if event["type"] == "run_started"), None) or sys.exit(
        f"{agent} did not start: {events}"
    )
    return session, datetime.fromisoformat(ready["at"]).timestamp() - began


def time_start(daemon: Daemon, agent: str, project: Path, leash: str) -> float:
    session, seconds = start(daemon, agent, project, leash)
    daemon.post(f"{session}/stop")
    until(lambda: daemon.get(session)["status"] == "asleep", "the agent's end")
    return seconds


def time_download(daemon: Daemon, sessions: dict[str, str], url: str, leash: str) -> float:
    line = f"curl -sSf --cacert cert -o saved -w '%{{size_download}} %{{time_total}}' {url} && rm saved"
    job = (
        f"{sessions[leash]}/jobs/" + daemon.post(f"{sessions[leash]}/jobs", {"kind": "command", "command": line})["id"]
    )
    until(lambda: daemon.get(job)["job"]["state"] != "running", "the download")
    output = daemon.get(job)["output"]
    if not output.startswith(f"{DOWNLOAD_MIB << 20} "):
        sys.exit(f"A download went wrong: {output}")
    return float(output.split()[1])


def compare(name: str, sample: Callable[[str], float], rounds: int, target: float) -> bool:
    """Prints a row of the table, and says whether the target is met. The first round only warms up."""
    samples = [
        {leash: sample(leash) for leash in (LEASHES if number % 2 else LEASHES[::-1])} for number in range(rounds + 1)
    ]
    short, long = (median(times[leash] for times in samples[1:]) for leash in LEASHES)
    is_met = long <= short * target
    outcome = "met" if is_met else "**missed**"
    print(
        f"| {name} | {short * 1000:,.0f} | {long * 1000:,.0f} | {long / short:.2f}× | {target}×: {outcome} |",
        flush=True,
    )
    return is_met


@contextlib.contextmanager
def real_agent(kit_id: str, root: Path) -> Iterator[Json]:
    """The environment in which only this agent is installed, and signed in to the mock model."""
    command = [sys.executable, str(TESTKIT / "real-agents/agents.py"), kit_id, str(root / "user")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as kit:
        assert kit.stdout
        env = json.loads(kit.stdout.readline() or sys.exit(f"{kit_id} can't be set up"))
        yield env | {"PATH": f"{env['PATH']}:{isolated_environment(root, ('git', 'bwrap'))['PATH']}"}


def compare_starts(binary: Path, kit_id: str, rounds: int) -> bool:
    with throwaway_folder() as root, real_agent(kit_id, root) as env, serving(binary, root / "home", env, "") as daemon:
        return compare(
            f"Starting `{kit_id}`", partial(time_start, daemon, AGENTS[kit_id], make_project(root)), rounds, START_RATIO
        )


def compare_downloads(binary: Path, rounds: int) -> list[bool]:
    subprocess.run(
        ["ip", "route", "add", "local", SERVER, "dev", "lo"], env={"PATH": f"{os.defpath}:/usr/sbin:/sbin"}, check=True
    )
    config = "[agents.script]\n" + python_command("script_agent.py", f"--journal={os.devnull}")
    config += f'[[policy.rules]]\nhost = "{SERVER}"\naction = "allow"\n'
    with throwaway_folder() as root:
        project, env = make_project(root), isolated_environment(root, ("git", "sh", "bwrap", "curl", "rm"))
        servers = {scheme: ThreadingHTTPServer((SERVER, 0), Download) for scheme in ("https", "http")}
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(project / "cert", root / "key")
        servers["https"].socket = tls.wrap_socket(servers["https"].socket, server_side=True)
        with serving(binary, root / "home", env, config) as daemon:
            sessions, results = {leash: start(daemon, "script", project, leash)[0] for leash in LEASHES}, []
            for scheme, server in servers.items():
                threading.Thread(target=server.serve_forever, daemon=True).start()
                sample = partial(time_download, daemon, sessions, f"{scheme}://{SERVER}:{server.server_port}/")
                results.append(
                    compare(f"Downloading {DOWNLOAD_MIB} MiB by {scheme.upper()}", sample, rounds, DOWNLOAD_RATIO)
                )
            return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--agents", nargs="*", choices=AGENTS, default=list(AGENTS))
    args, binary = parser.parse_args(), chosen_binary()
    if Path("/proc/net/route").read_text().splitlines()[1:] or "REAL_AGENTS_CACHE" not in os.environ:
        parser.error("run this under testkit/real-agents/offline, with REAL_AGENTS_CACHE set")
    print("| | Short leash, ms | Long leash, ms | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    results = [compare_starts(binary, kit_id, args.rounds) for kit_id in args.agents] + compare_downloads(
        binary, args.rounds
    )
    if not all(results):
        sys.exit("A target was missed.")


if __name__ == "__main__":
    main()
