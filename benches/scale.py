#!/usr/bin/env python3
"""How cost grows with live sessions, viewers and the size of the store. Linux only.

usage: LONGLEASH=target/release/longleash benches/scale.py [--live N] [--viewers N] [--stored N]

Each figure is taken at a small size and at a large one, by turns, so that a busy spell slows both. Fails if a large store
costs more than 1.5 times a small one. A start after kill -9 checks the whole database, so it is shown but not judged.
"""
import argparse
import contextlib
import json
import os
import random
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from time import perf_counter as now
from typing import TypeVar
from urllib.parse import urlsplit

import usage
from big_store import multiply, record_session
from daemon import PATIENCE_SECONDS, Daemon, chosen_binary, isolated_environment, serving, throwaway_folder
from scripted import AGENT_SETTINGS, PAUSE, Session, Step, chunk_text, counted, script
from targets import Target, at_most, conclude, markdown, number
from viewer import Request, gather, watch

TARGET_RATIO = 1.5
# More than fill a page of the list.
SMALL_STORE = 100
FLOOD = 10_000
REST_SECONDS = 1

Side = TypeVar("Side")


@dataclass
class Row:
    name: str
    small: float
    large: float
    is_judged: bool = False

    def cells(self) -> list[str]:
        return [self.name, number(self.small), number(self.large), f"{self.large / self.small:.2f}×" if self.small else "–"]

    def target(self) -> Target:
        return at_most(self.name, self.large, self.small * TARGET_RATIO, f"{TARGET_RATIO}× the small store's")


def by_turns(name: str, sides: Sequence[Side], measure: Callable[[Side], float], rounds: int, is_judged: bool = False) -> Row:
    small, large = zip(*([measure(side) for side in sides] for _ in range(rounds)))
    return Row(name, median(small), median(large), is_judged)


def show(heads: list[str], rows: list[Row]) -> list[Row]:
    print(markdown(["", *heads, "Ratio"], *(row.cells() for row in rows)), end="\n\n", flush=True)
    return rows


class Home:
    def __init__(self, root: Path, live_agents: int = 1) -> None:
        root.mkdir()
        self.root, self.env = root, isolated_environment(root)
        self.config = f"{AGENT_SETTINGS}[limits]\nlive_agents = {live_agents}\n"

    def serving(self) -> contextlib.AbstractContextManager[Daemon]:
        return serving(chosen_binary(), self.root / "longleash", self.env, self.config)


def resting_mib(daemon: Daemon) -> float:
    time.sleep(REST_SECONDS)
    return usage.memory_mib(daemon.process.pid)


class Audience:
    """A session with its viewers."""

    def __init__(self, daemon: Daemon, folder: Path, viewers: int) -> None:
        self.session = Session(daemon, folder)
        self.viewers = [watch(daemon, self.session.live_stream()) for _ in range(viewers)]
        self.time_chunk()

    def time_turn(self, expected: str, *steps: Step) -> float:
        """Gives the ms until the last viewer has the last of the text."""
        request = Request(self.session.api, f"{self.session.path}/prompts", {"text": script(*steps)})
        sent = now()
        request.send()
        heard = [[(arrived, text) for arrived, line in lines if (text := chunk_text(json.loads(line)))]
                 for lines in gather(self.viewers, b'"turn_ended"', PATIENCE_SECONDS)]
        request.finish()
        if any("".join(text for _, text in chunks) != expected for chunks in heard):
            sys.exit("A viewer did not get the whole text")
        return (max(chunks[-1][0] for chunks in heard) - sent) * 1000

    def time_chunk(self) -> float:
        return self.time_turn("ok", ["say", "ok"], PAUSE)

    def time_flood(self) -> float:
        return self.time_turn(counted(FLOOD), ["count", FLOOD])


def live_sessions(root: Path, most: int) -> list[Row]:
    sizes, crowds, each_kib = (most // 10, most), [], []
    with contextlib.ExitStack() as stack:
        for size in sizes:
            home = Home(root / f"live-{size}", size)
            daemon = stack.enter_context(home.serving())
            idle = resting_mib(daemon)
            crowds.append([Audience(daemon, home.root, 1) for _ in range(size)])
            each_kib.append((resting_mib(daemon) - idle) * 1024 / size)
        chunk = by_turns("Prompt to first chunk, ms", crowds, lambda crowd: random.choice(crowd).time_chunk(), 100)
    return show([f"{size} live sessions" for size in sizes], [Row("RSS per session, KiB", each_kib[0], each_kib[1]), chunk])


def viewers(root: Path, most: int) -> list[Row]:
    sizes, home = (most // 10, most), Home(root / "viewers", 2)
    with home.serving() as daemon:
        audiences = [Audience(daemon, home.root, size) for size in sizes]
        return show([f"{size} viewers" for size in sizes], [
            by_turns("Prompt until the last has a chunk, ms", audiences, Audience.time_chunk, 100),
            by_turns(f"Until the last has a flood of {FLOOD:,} chunks, ms", audiences, Audience.time_flood, 3)])


class Store(Home):
    def __init__(self, root: Path, sessions: int) -> None:
        super().__init__(root)
        with self.serving() as daemon:
            record_session(daemon, root)
        self.ids, self.events = multiply(root / "longleash/longleash.db", sessions)
        os.sync()
        # A database that was changed from outside is checked whole, once.
        self.time_start()

    def time_start(self) -> float:
        with self.serving() as daemon:
            return daemon.start_seconds * 1000

    def time_start_after_kill(self) -> float:
        with self.serving() as daemon:
            daemon.process.kill()
        return self.time_start()

    def idle_mib(self) -> float:
        with self.serving() as daemon:
            return resting_mib(daemon)

    @contextlib.contextmanager
    def browsed(self) -> Iterator["Browser"]:
        with self.serving() as daemon:
            yield Browser(daemon, self.ids)


class Browser:
    def __init__(self, daemon: Daemon, ids: list[str]) -> None:
        self.connection, self.ids = HTTPConnection(urlsplit(daemon.url).netloc, timeout=PATIENCE_SECONDS), ids
        self.headers = {"Authorization": f"Bearer {daemon.token}"}

    def time_gets(self, *paths: str) -> float:
        began = now()
        for path in paths:
            self.connection.request("GET", f"/v1{path}", headers=self.headers)
            response = self.connection.getresponse()
            body = response.read()
            if response.status != 200:
                sys.exit(f"{path} answered {response.status}: {body.decode()}")
        return (now() - began) * 1000

    def time_list(self) -> float:
        return self.time_gets("/sessions")

    def time_opening(self) -> float:
        # Any of them, as the same one again would come from the cache.
        id = random.choice(self.ids)
        return self.time_gets(f"/sessions/{id}", f"/sessions/{id}/transcript")


def stored_sessions(root: Path, most: int) -> list[Row]:
    stores = [Store(root / "small", SMALL_STORE), Store(root / "large", most)]
    rows = [by_turns("Start to first answer, ms", stores, Store.time_start, 15, is_judged=True),
            by_turns("The same after kill -9 (not judged), ms", stores, Store.time_start_after_kill, 1),
            by_turns("Idle RSS, MiB", stores, Store.idle_mib, 3, is_judged=True)]
    with stores[0].browsed() as small, stores[1].browsed() as large:
        rows += [by_turns("The session list's first page, ms", (small, large), Browser.time_list, 200, is_judged=True),
                 by_turns("Opening a session, ms", (small, large), Browser.time_opening, 200, is_judged=True)]
    return show([f"{len(store.ids):,} sessions, {store.events:,} events" for store in stores], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--live", type=int, default=100, help="beside a tenth as many")
    parser.add_argument("--viewers", type=int, default=50, help="beside a tenth as many")
    parser.add_argument("--stored", type=int, default=10_000, help=f"sessions of about 100 events, beside {SMALL_STORE}")
    args = parser.parse_args()
    if min(args.live, args.viewers) < 10 or args.stored < SMALL_STORE:
        parser.error(f"it needs at least 10 live sessions, 10 viewers and {SMALL_STORE} stored sessions")

    with throwaway_folder() as root:
        rows = [*live_sessions(root, args.live), *viewers(root, args.viewers), *stored_sessions(root, args.stored)]
    print(f"Medians. {os.cpu_count()} cores.")
    conclude([row.target() for row in rows if row.is_judged])


if __name__ == "__main__":
    main()
