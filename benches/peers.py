#!/usr/bin/env python3
"""Longleash beside a bare pipe, its last release and two peers, all driving testkit/script_agent.py. Linux only.

usage: benches/peers.py --install DIR        once: the pinned peers, with npm, and the last release, with cargo
       LONGLEASH=target/release/longleash benches/peers.py --peers DIR [--only pipe,longleash,sandbox-agent]

The run moves to a network namespace with only loopback. Each contestant gets a throwaway home below TMPDIR (keep that on a
real disk), and none of the caller's environment. They take turns sample by sample, so that noise hits all alike; a slow one
gives fewer samples. Fails if a target is missed.
"""
import argparse
import contextlib
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from time import perf_counter as now

import scores as figures
import usage
from contestants import KINDS, Contestant, Longleash, Pipe, Released, Seat
from daemon import TESTKIT, chosen_binary, throwaway_folder
from scores import SESSIONS, Scores
from scripted import ASK, PAUSE, counted, script
from targets import conclude

RELEASE_COMMIT = "48b4481"
IDLE_SECONDS = 3
# After a turn, spare threads take ten seconds to exit.
SETTLE_SECONDS = 15
SECONDS_A_FIGURE = 5

# The ms that it took, and what it lacked.
Sample = tuple[float, str | None]


def hear_out(contestant: Contestant, seat: Seat, expected: str) -> Sample:
    """Reads to the turn's end. It is timed from the last request to the last of its text."""
    lines = seat.viewer.upto(contestant.ends)
    contestant.check_answers()
    said = [(arrived, text) for arrived, line in lines if (text := contestant.text(json.loads(line)))]
    if not said:
        sys.exit(f"{contestant.name} ended a turn with no text: {lines[-3:]}")
    whole = "".join(text for _, text in said)
    return (said[-1][0] - contestant.sent) * 1000, None if whole == expected else f"{len(whole) / len(expected):.0%} of the text"


def first_chunk(contestant: Contestant, seat: Seat) -> Sample:
    contestant.say(seat, script(["say", "ok"], PAUSE))
    return hear_out(contestant, seat, "ok")


def approval(contestant: Contestant, seat: Seat) -> Sample:
    contestant.say(seat, script(ASK, PAUSE))
    contestant.allow(seat, next(json.loads(line) for _, line in seat.viewer.upto(contestant.asks) if contestant.asks in line))
    return hear_out(contestant, seat, "[allow_once]")


def flood(contestant: Contestant, seat: Seat, chunks: int) -> Sample:
    expected = counted(chunks)
    contestant.say(seat, script(["count", chunks]))
    return hear_out(contestant, seat, expected)


def warm_seat(contestant: Contestant) -> Seat:
    first_chunk(contestant, seat := contestant.join())
    return seat


def speed(contestants: list[Contestant], scores: Scores) -> None:
    seats = {contestant: warm_seat(contestant) for contestant in contestants}

    def take_turns(figure: str, measure: Callable[[Contestant, Seat], Sample], most: int) -> None:
        spent = dict.fromkeys(seats, 0.0)
        for _ in range(most):
            for contestant in random.sample(contestants, len(contestants)):
                if spent[contestant] >= SECONDS_A_FIGURE:
                    continue
                began = now()
                try:
                    scores.add(figure, contestant.name, *measure(contestant, seats[contestant]))
                except TimeoutError as error:
                    print(f"{contestant.name}, {figure}: {error}"[:500], file=sys.stderr)
                    scores.add(figure, contestant.name, (now() - began) * 1000, "timed out")
                    contestant.unanswered.clear()
                    seats[contestant] = contestant.join()
                spent[contestant] += now() - began

    take_turns(figures.PROMPT, first_chunk, 150)
    take_turns(figures.APPROVAL, approval, 150)
    for chunks, figure in figures.FLOODS.items():
        take_turns(figure, partial(flood, chunks=chunks), 3)


def cost(contestant: Contestant) -> Counter[str]:
    """That of its processes, which include the hosts, less the agents."""
    total: Counter[str] = Counter()
    for pid in contestant.family():
        with contextlib.suppress(OSError, ValueError):
            if b"script_agent.py" not in Path(f"/proc/{pid}/cmdline").read_bytes():
                total.update({"rss": usage.memory_mib(pid), "pss": usage.memory_mib(pid, "Pss"), "cpu": usage.cpu_ms(pid)})
    return total


def footprint(contestants: list[Contestant], scores: Scores) -> None:
    daemons = [contestant for contestant in contestants if contestant.name != Pipe.name]

    def costs_after(seconds: float) -> list[Counter[str]]:
        time.sleep(seconds)
        return [cost(daemon) for daemon in daemons]

    settled, rested = costs_after(1), costs_after(IDLE_SECONDS)
    seats = [warm_seat(daemon) for daemon in daemons for _ in range(SESSIONS)]
    joined = costs_after(IDLE_SECONDS)
    # The viewers leave, because a stream's heartbeats are not what a session costs.
    del seats
    unwatched, later = costs_after(SETTLE_SECONDS), costs_after(IDLE_SECONDS)
    for daemon, before, idle, live, alone, after in zip(daemons, settled, rested, joined, unwatched, later):
        scores.add(figures.IDLE_CPU, daemon.name, (idle["cpu"] - before["cpu"]) / IDLE_SECONDS)
        scores.add(figures.LIVE_CPU, daemon.name, (after["cpu"] - alone["cpu"]) / IDLE_SECONDS)
        scores.add(figures.IDLE_RSS, daemon.name, idle["rss"])
        scores.add(figures.SESSION_PSS, daemon.name, (live["pss"] - idle["pss"]) / SESSIONS)
        scores.add(figures.SIZE, daemon.name, daemon.binary.stat().st_size / 2**20)


def compete(programs: dict[str, Path]) -> Scores:
    scores = Scores()
    # Five first starts, of which the last two are put to use.
    for phase in None, None, None, speed, footprint:
        with contextlib.ExitStack() as stack:
            contestants = [KINDS[name](program, stack.enter_context(throwaway_folder())) for name, program in programs.items()]
            for contestant in contestants:
                stack.callback(contestant.close)
                if seconds := contestant.start():
                    scores.add(figures.START, contestant.name, seconds * 1000)
            if phase:
                for contestant in contestants:
                    contestant.prepare()
                phase(contestants, scores)
    return scores


def time_fsync() -> float:
    times = []
    with tempfile.TemporaryFile(buffering=0) as file:
        for _ in range(100):
            began = now()
            file.write(b"x" * 200)
            os.fsync(file.fileno())
            times.append((now() - began) * 1000)
    return median(times)


def program_of(kind: type[Contestant], peers: Path | None) -> Path:
    if not kind.program:
        return chosen_binary() if kind is Longleash else Path(sys.executable)
    found = next(peers.resolve().glob(f"node_modules/{kind.program}" if kind.package else kind.program), None) if peers else None
    return found or sys.exit(f"{kind.name} is not installed. Run with `--install DIR`, then with `--peers DIR`.")


def install(folder: Path) -> None:
    peers = [kind for kind in KINDS.values() if kind.package]
    subprocess.run(["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact",
                    *(kind.package for kind in peers)], check=True)
    for kind in peers:
        program_of(kind, folder).chmod(0o755)
    if not (folder / Released.program).exists():
        with tempfile.TemporaryDirectory() as source:
            archive = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=TESTKIT.parent, check=True, stdout=subprocess.PIPE)
            subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
            subprocess.run(["cargo", "install", "--locked", "--path", source, "--root", folder, "--target-dir", f"{source}/target"],
                           check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--install", type=Path, metavar="DIR", help="install the pinned peers, and exit")
    parser.add_argument("--peers", type=Path, metavar="DIR", help="where --install put them")
    parser.add_argument("--only", default=",".join(KINDS), help="a target that needs another is not judged")
    parser.add_argument("--offline", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.install:
        return install(args.install)
    names = args.only.split(",")
    if unknown := set(names) - set(KINDS):
        parser.error(f"no such contestant: {', '.join(unknown)}")
    programs = {name: program_of(KINDS[name], args.peers) for name in names}
    if not args.offline:
        offline = TESTKIT / "real-agents/offline"
        kept = [f"{name}={os.environ[name]}" for name in ("LONGLEASH", "TMPDIR") if name in os.environ]
        os.execv(offline, [offline, *kept, sys.executable, *sys.argv, "--offline"])

    load, fsync_ms = os.getloadavg()[0], time_fsync()
    scores = compete(programs)
    print(scores.table(names))
    print(f"\nMedians; lower is better; × is the ratio to {Longleash.name}. Append and fsync on this disk: {fsync_ms:.2f} ms. "
          f"{os.cpu_count()} cores, load {load:.1f} at the start.")
    conclude(scores.targets(fsync_ms))


if __name__ == "__main__":
    main()
