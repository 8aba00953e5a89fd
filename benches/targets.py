"""Figures beside their targets, and the exit code that follows."""
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn


@dataclass
class Target:
    name: str
    is_met: bool
    figures: str

    def __str__(self) -> str:
        return f"{'met   ' if self.is_met else 'MISSED'}  {self.name}: {self.figures}"


def at_most(name: str, value: float, limit: float, source: str) -> Target:
    return Target(name, value <= limit, f"{number(value)} against {number(limit)} ({source})")


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def markdown(head: Sequence[str], *rows: Sequence[str]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def conclude(targets: Sequence[Target]) -> NoReturn:
    print("", *targets, sep="\n")
    sys.exit(not all(target.is_met for target in targets))
