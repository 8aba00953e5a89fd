#!/usr/bin/env python3
"""What `longleash claude` and its like add to the time from a key to its echo.

usage: testkit/real-agents/offline LONGLEASH=target/release/longleash benches/echo.py [--keys N] [--agents ID...]

Each real interface is open twice, in two pseudo-terminals of this script: by itself, and under Longleash. They take
turns at getting a key, which is timed until the character is drawn. `cat` stands in for an interface that takes no time
at all. Fails if Longleash adds more than 1 ms to a median.
"""

import argparse
import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shutil
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median, quantiles

from daemon import Json, chosen_binary, serving, throwaway_folder
from fence import real_agent

TARGET_MS, WARM_UP_KEYS, PATIENCE_SECONDS = 1, 50, 90
# No interface draws this character by itself.
KEY, BACKSPACE = "ß".encode(), b"\x7f"
# The queries that an interface waits for an answer to: the cursor's place, and the terminal's kind.
ANSWERS = {rb"\x1b\[6n": b"\x1b[1;1R", rb"\x1b\[0?c": b"\x1b[?62c"}


class Terminal:
    def __init__(self, master: int) -> None:
        self.master, self.latest = master, b""

    def read(self, seconds: float) -> bytes:
        try:
            output = os.read(self.master, 1 << 16) if select.select([self.master], [], [], seconds)[0] else b""
        except OSError:
            sys.exit(f"The program has ended. It last printed {self.latest!r}")
        self.latest = (self.latest + output)[-1000:]
        for query, answer in ANSWERS.items():
            if re.search(query, output):
                os.write(self.master, answer)
        return output

    def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self.read(left)

    def echo(self, patience: float) -> float | None:
        """Types a key and takes it back. Gives the milliseconds until it was drawn."""
        began, drawn = time.perf_counter(), b""
        os.write(self.master, KEY)
        while KEY not in drawn:
            if time.perf_counter() - began > patience:
                return None
            drawn += self.read(patience)
        took = time.perf_counter() - began
        self.drain(0.04)
        os.write(self.master, BACKSPACE)
        self.drain(0.04)
        return took * 1000


@contextlib.contextmanager
def opened(command: list[str], env: Json, folder: Path) -> Iterator[Terminal]:
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
    setsid = shutil.which("setsid") or sys.exit("`setsid` is missing")
    with subprocess.Popen([setsid, "--ctty", *command], stdin=slave, stdout=slave, stderr=slave, env=env, cwd=folder):
        os.close(slave)
        try:
            terminal = Terminal(master)
            terminal.drain(10)
            if not any(terminal.echo(1) for _ in range(PATIENCE_SECONDS)):
                sys.exit(f"{command} draws no key. It last printed {terminal.latest!r}")
            yield terminal
        finally:
            os.close(master)


def skip_first_run(home: Path, project: Path) -> None:
    """Answers the questions that an interface asks in a new home."""
    claude = {
        "hasCompletedOnboarding": True,
        "hasSeenAutoDefaultNotice": True,
        "hasSeenAutoDefaultNudge": True,
        "customApiKeyResponses": {"approved": ["dummy-key-for-the-mock"[-20:]]},
        "projects": {str(project): {"hasTrustDialogAccepted": True}},
    }
    (home / ".claude.json").write_text(json.dumps(claude))
    if (codex := home / ".codex/config.toml").exists():
        trust = f'[projects."{project}"]\ntrust_level = "trusted"\n'
        notices = '[notice.model_migrations]\n"gpt-5.5" = "gpt-6-sol"\n[tui]\nscreen_reader_detection_done = true\n'
        codex.write_text(f"check_for_update_on_startup = false\n{codex.read_text()}{trust}{notices}")


def compare(binary: Path, agent: str, keys: int) -> bool:
    """Prints a row of the table, and says whether the target is met."""
    program = "claude" if agent == "cat" else agent
    with throwaway_folder() as root, real_agent(program, root) as env, serving(binary, root / "home", env, ""):
        env |= {"TERM": "xterm-256color", "LANG": "C.UTF-8", "LONGLEASH_HOME": str(root / "home")}
        (project := root / "project").mkdir()
        skip_first_run(root / "user", project)
        if agent == "cat":
            (link := root / "user/bin/claude").unlink()
            link.write_text("#!/bin/sh\n/bin/stty raw -echo\nexec /bin/cat\n")
            link.chmod(0o755)
        # Codex would otherwise leave its background server running.
        alone = [program, "--no-daemon"] if agent == "codex" else [program]
        with opened(alone, env, project) as plain, opened([str(binary), program], env, project) as ours:
            times: dict[Terminal, list[float]] = {plain: [], ours: []}
            for number in range(WARM_UP_KEYS + keys):
                for terminal in (plain, ours) if number % 2 else (ours, plain):
                    times[terminal].append(terminal.echo(PATIENCE_SECONDS) or sys.exit(f"{agent} lost a key"))
    without, within = (times[terminal][WARM_UP_KEYS:] for terminal in (plain, ours))
    added = median(within) - median(without)
    cells = (f"{median(it):.2f} ({quantiles(it, n=20)[-1]:.2f})" for it in (without, within))
    outcome = "met" if added <= TARGET_MS else "**missed**"
    print(f"| `{agent}` | {' | '.join(cells)} | {added:+.2f} | {TARGET_MS} ms: {outcome} |", flush=True)
    return added <= TARGET_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keys", type=int, default=300)
    parser.add_argument("--agents", nargs="+", default=["cat", "claude", "codex", "opencode"])
    args, binary = parser.parse_args(), chosen_binary()
    print("| | Without Longleash, ms | With it, ms | Added, ms | Target |\n|---|---|---|---|---|")
    results = [compare(binary, agent, args.keys) for agent in args.agents]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
