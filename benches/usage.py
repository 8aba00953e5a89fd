"""What a process takes of the computer. Linux only."""
import os
import time
from pathlib import Path


def memory_mib(pid: int, kind: str = "Rss") -> float:
    """`Pss` counts a page that is shared only in part."""
    words = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(words[words.index(f"{kind}:") + 1]) / 1024


def cpu_ms(pid: int) -> float:
    # The id of a process's CPU clock, which counts nanoseconds where /proc counts ticks.
    return time.clock_gettime(~pid << 3 | 2) * 1000


def threads(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/task"))


def open_files(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))
