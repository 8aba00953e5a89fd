#!/usr/bin/env python3
"""Whether the daemon's memory, threads and open files stay flat under a long, light load. Linux only.

usage: LONGLEASH=target/release/longleash benches/soak.py [--minutes N]

The first quarter of the run is a warm-up, in which caches fill. Fails if the median of the last quarter is above that of
the second by more than a little. A sample is taken each minute, or more often in a short run, at rest between two rounds.
"""
import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import median

import usage
from daemon import Api, Daemon, chosen_binary, isolated_environment, serving, throwaway_folder
from gateway import COMMAND, NEW, OLD, HttpClient
from scripted import AGENT_SETTINGS, ASK, Session, wait_for
from targets import at_most, conclude

ROUND_SECONDS = 5
ROUNDS_A_MINUTE = 60 // ROUND_SECONDS
FEWEST_SAMPLES = 12
CHUNKS = 20
# How each is read, and how far it may rise. The allocator and the pool of threads wander by about that much.
GAUGES: dict[str, tuple[Callable[[int], float], int]] = {
    "RSS, MiB": (usage.memory_mib, 1),
    # Under pressure the system drops pages of the program, which would hide a leak from RSS.
    "Own, MiB": (lambda pid: usage.memory_mib(pid, "Anonymous"), 1),
    "Threads": (usage.threads, 2),
    "Open files": (usage.open_files, 2),
}


class Load:
    def __init__(self, api: Api, project: Path, plain: Path) -> None:
        self.api, self.project = api, project
        self.done: Counter[str] = Counter()
        self.in_git, self.crashing = Session(api, project), Session(api, plain)
        self.token = api.post("/tokens", {"scope": "mcp:script", "name": "soak"})["token"]

    def run_round(self, number: int) -> None:
        """Starting an agent costs the most, so few rounds do. Each minute is like the last."""
        self.watched_turn(number)
        self.call_tool(number)
        if number % 4 == 0:
            self.whole_life()
        if number % 6 == 1:
            self.crash()

    def watched_turn(self, number: int) -> None:
        with self.api.open(self.in_git.live_stream()) as viewer, self.api.open(f"/stream?after={self.api.get('/daemon')['seq']}"):
            ended = self.in_git.turn(["count", CHUNKS, 0.005], ASK, ["sh", f"echo {number} > notes.txt"])
            # One hangs up in mid-turn, and the other with nothing read.
            wait_for(viewer, "update")
        if not ended.get("changes", {}).get("files"):
            sys.exit(f"The checkpoints missed a change: {ended}")
        self.done.update({"turns": 1, "chunks": CHUNKS, "approvals": 1, "viewers": 3, "turns with checkpoints": 1})

    def call_tool(self, number: int) -> None:
        for revision in OLD, NEW:
            client = HttpClient(f"{self.api.url}/mcp/script", self.token, revision, "echo")
            client.open()
            client.time_call(number)
            client.close()
            self.done["gateway calls"] += 1

    def whole_life(self) -> None:
        session = Session(self.api, self.project)
        session.turn(["count", CHUNKS])
        session.stop()
        session.turn(ASK)
        self.api.call("DELETE", session.path)
        self.done.update({"turns": 2, "chunks": CHUNKS, "approvals": 1, "viewers": 2, "turns with checkpoints": 2,
                          "sessions created, stopped, woken and deleted": 1})

    def crash(self) -> None:
        self.crashing.turn(["count", CHUNKS], ["exit", 1], ending="error")
        self.done.update({"turns": 1, "chunks": CHUNKS, "viewers": 1, "crashes": 1})


def soak(daemon: Daemon, load: Load, rounds: int) -> list[dict[str, float]]:
    samples, began = [], time.monotonic()
    rounds_a_sample = min(ROUNDS_A_MINUTE, rounds // FEWEST_SAMPLES)
    print(f"{'Minute':>8}", *(f"{name:>12}" for name in GAUGES))
    for number in range(1, rounds + 1):
        load.run_round(number)
        time.sleep(max(1, began + number * ROUND_SECONDS - time.monotonic()))
        if number % rounds_a_sample == 0:
            samples.append({name: read(daemon.process.pid) for name, (read, _) in GAUGES.items()})
            print(f"{(time.monotonic() - began) / 60:>8.1f}", *(f"{value:>12.4g}" for value in samples[-1].values()), flush=True)
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=int, default=60)
    minutes = parser.parse_args().minutes
    if minutes < 1:
        parser.error("it needs at least a minute")

    with throwaway_folder() as root:
        env = isolated_environment(root)
        subprocess.run(["git", "init", "--quiet", root / "project"], env=env, check=True)
        (root / "plain").mkdir()
        with serving(chosen_binary(), root / "longleash", env, f"{AGENT_SETTINGS}[mcp.script]\n{COMMAND}") as daemon:
            load = Load(daemon, root / "project", root / "plain")
            samples = soak(daemon, load, minutes * ROUNDS_A_MINUTE)

    print(f"\nIn {minutes} min:", ", ".join(f"{count:,} {what}" for what, count in load.done.items()) + ".")
    print(f"The daemon, its children and this script took {sum(os.times()[:4]) / (minutes * 60):.1%} of a core.")
    quarter, targets = len(samples) // 4, []
    for name, (_, slack) in GAUGES.items():
        early, late = (median(sample[name] for sample in part) for part in (samples[quarter:2 * quarter], samples[-quarter:]))
        targets.append(at_most(f"{name}, late", late, early + slack, f"{early:.4g} early, plus {slack}"))
    conclude(targets)


if __name__ == "__main__":
    main()
