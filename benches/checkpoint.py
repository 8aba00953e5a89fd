#!/usr/bin/env python3
"""What a checkpoint costs beside `git status`, in a large repository.

usage: LONGLEASH=target/release/longleash benches/checkpoint.py [--files N] [--rounds N]

A checkpoint is timed as a client sees it, so its figure includes the daemon's own work on the turn:
  nothing changed       from sending a prompt to seeing `turn_started`
  a few files changed   from seeing the agent's last chunk to seeing `turn_ended`
"""
import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from daemon import Api, Json, chosen_binary, isolated_environment, serving, throwaway_folder
from scripted import AGENT_SETTINGS, script

FILES_PER_FOLDER = 25
FOLDERS_PER_PACKAGE = 40
CHANGED_FILES = 5
TARGET_RATIO = 3


class Repository:
    """Committed and packed, as after a clone."""

    def __init__(self, root: Path, env: dict[str, str], files: int) -> None:
        self.root, self.env = root, env
        self.files = [self.add_file(number) for number in range(files)]
        # Git rereads a file that is as new as its index, which would slow `git status` and flatter the ratio.
        time.sleep(1.1)
        self.git("init", "--quiet")
        self.git("add", "--all")
        self.git("-c", "maintenance.auto=false", "-c", "user.name=Bench", "-c", "user.email=bench@example.com",
                 "commit", "--quiet", "--message", "Start")
        self.git("gc", "--quiet")
        os.sync()

    def add_file(self, number: int) -> str:
        folder = number // FILES_PER_FOLDER
        name = f"package{folder // FOLDERS_PER_PACKAGE}/module{folder}/file{number}.txt"
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text("".join(f"Line {line} of file {number}.\n" for line in range(40)))
        return name

    def git(self, *words: str) -> None:
        subprocess.run(["git", *words], cwd=self.root, env=self.env, stdout=subprocess.DEVNULL, check=True)

    def time_status(self) -> float:
        began = time.perf_counter()
        self.git("status")
        return time.perf_counter() - began


class Session:
    def __init__(self, api: Api, folder: Path) -> None:
        self.api = api
        self.id = api.post("/sessions", {"agent": "script", "cwd": str(folder)})["id"]
        self.stream = api.open(f"/stream?after=0&session={self.id}")
        self.wait_until_idle()

    def wait_for(self, type: str) -> Json:
        for line in self.stream:
            if line.startswith(b"data:"):
                event: Json = json.loads(line.removeprefix(b"data:"))
                if event["type"] == "notice":
                    sys.exit(f"{event['code']}: {event['message']}")
                if event["type"] == type:
                    return event
        sys.exit(f"The stream closed before {type}")

    def wait_until_idle(self) -> None:
        while self.wait_for("status")["status"] != "idle":
            pass

    def time_turn(self, changing: list[str]) -> tuple[float, float]:
        """Gives the seconds for the checkpoint before the turn, and for the one after."""
        steps = [*(["sh", f"echo more >> {name}"] for name in changing), ["say", "done"]]
        sent = time.perf_counter()
        self.api.post(f"/sessions/{self.id}/prompts", {"text": script(*steps)})
        started = self.wait_for("turn_started")
        before = time.perf_counter() - sent
        self.wait_for("update")
        answered = time.perf_counter()
        ended = self.wait_for("turn_ended")
        after = time.perf_counter() - answered
        if not started.get("checkpoint") or (ended.get("changes") or {}).get("files", 0) != len(changing):
            sys.exit(f"The checkpoints missed a change to {len(changing)} files:\n{started}\n{ended}")
        self.wait_until_idle()
        return before, after


@dataclass
class Comparison:
    name: str
    status: list[float] = field(default_factory=list)
    checkpoint: list[float] = field(default_factory=list)

    @property
    def ratio(self) -> float:
        return median(self.checkpoint) / median(self.status)

    def __str__(self) -> str:
        return f"{self.name:<18}{median(self.status) * 1000:>9.0f} ms{median(self.checkpoint) * 1000:>9.0f} ms{self.ratio:>7.2f}x"


def compare(repository: Repository, session: Session, rounds: int) -> list[Comparison]:
    """The two take turns, so that a busy spell on this computer slows both."""
    unchanged, changed = Comparison("Nothing changed"), Comparison(f"{CHANGED_FILES} files changed")
    spread = len(repository.files) // CHANGED_FILES
    for round in range(rounds):
        unchanged.status.append(repository.time_status())
        before, after = session.time_turn(repository.files[round % spread::spread][:CHANGED_FILES])
        unchanged.checkpoint.append(before)
        changed.checkpoint.append(after)
        changed.status.append(repository.time_status())
    return [unchanged, changed]


def bytes_on_disk(*folders: Path) -> int:
    return sum(path.lstat().st_blocks * 512 for folder in folders for path in folder.rglob("*"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    binary = chosen_binary()
    if args.files < CHANGED_FILES or args.rounds < 1:
        parser.error(f"it needs at least {CHANGED_FILES} files and one round")

    with throwaway_folder() as root:
        env, home = isolated_environment(root), root / "longleash"
        repository = Repository(root / "project", env, args.files)
        with serving(binary, home, env, AGENT_SETTINGS) as api:
            size_before = bytes_on_disk(home, repository.root / ".git")
            session = Session(api, repository.root)
            first, _ = session.time_turn(changing=[])
            growth = bytes_on_disk(home, repository.root / ".git") - size_before
            comparisons = compare(repository, session, args.rounds)

    print(f"{args.files:,} files, medians of {args.rounds} rounds")
    print(f"{'':<18}{'git status':>12}{'checkpoint':>12}{'ratio':>8}")
    print(*comparisons, sep="\n")
    print(f"The first checkpoint: {first * 1000:.0f} ms, and {growth / 1e6:.1f} MB in Longleash's folder and .git")
    met = all(comparison.ratio <= TARGET_RATIO for comparison in comparisons)
    print(f"The target of {TARGET_RATIO}x is {'met' if met else 'missed'}.")


if __name__ == "__main__":
    main()
