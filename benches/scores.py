"""What peers.py measured: its table, and its targets."""
from collections import defaultdict
from dataclasses import dataclass, field
from statistics import median

from targets import Target, at_most, markdown, number

SESSIONS = 10
START = "Start to first HTTP answer, ms"
PROMPT, APPROVAL = "Prompt to first chunk, ms", "Approval to next chunk, ms"
FLOODS = {chunks: f"Flood of {chunks:,} chunks, ms" for chunks in (10_000, 100_000)}
IDLE_CPU, IDLE_RSS = "Idle CPU, ms per s", "Idle RSS, MiB"
LIVE_CPU = f"Idle CPU with {SESSIONS} live sessions, ms per s"
# RSS would count the pages of the program again for each host.
SESSION_PSS = f"PSS per live session (of {SESSIONS}), MiB"
SIZE = "Installed program, MiB"
OURS = "longleash"


@dataclass
class Samples:
    values: list[float] = field(default_factory=list)
    # What each spoilt one lacked.
    losses: list[str] = field(default_factory=list)

    @property
    def median(self) -> float:
        return median(self.values)

    def beside(self, ours: "Samples | None") -> str:
        cell, count = number(self.median), len(self.values)
        if self.losses:
            return f"incomplete in {len(self.losses)} of {count} ({self.losses[0]}); {cell}"
        if count > 100:
            cell += f" (p99 {number(sorted(self.values)[count * 99 // 100])})"
        if ours and ours is not self and ours.median >= 0.005 and not ours.losses:
            cell += f" ×{number(self.median / ours.median)}"
        return cell


class Scores:
    def __init__(self) -> None:
        self.figures: dict[str, dict[str, Samples]] = defaultdict(dict)

    def add(self, figure: str, contestant: str, value: float, loss: str | None = None) -> None:
        samples = self.figures[figure].setdefault(contestant, Samples())
        samples.values.append(value)
        samples.losses += [loss] if loss else []

    def table(self, names: list[str]) -> str:
        return markdown(["", *names], *([figure, *(row[name].beside(row.get(OURS)) if name in row else "–" for name in names)]
                                        for figure, row in self.figures.items()))

    def judge(self, figure: str, source: str, rival: str | None = None, times: float = 1, plus: float = 0) -> list[Target]:
        """Gives nothing if a contestant that it needs was left out."""
        row = self.figures[figure]
        if OURS not in row or (rival and rival not in row):
            return []
        if row[OURS].losses:
            return [Target(figure, False, row[OURS].beside(None))]
        return [at_most(figure, row[OURS].median, (row[rival].median * times if rival else 0) + plus, source)]

    def targets(self, fsync_ms: float) -> list[Target]:
        targets = []
        for figure in START, IDLE_RSS, SIZE:
            targets += self.judge(figure, "sandbox-agent's", "sandbox-agent")
        for figure in IDLE_CPU, LIVE_CPU:
            targets += self.judge(figure, "no polling", plus=0.1)
        targets += self.judge(SESSION_PSS, "with its host", plus=3)
        targets += self.judge(PROMPT, "1.25× the last release's", "released", times=1.25)
        for figure in PROMPT, APPROVAL:
            targets += self.judge(figure, "sandbox-agent's plus one fsync", "sandbox-agent", plus=fsync_ms)
            targets += self.judge(figure, "1/50 of HAPI's", "hapi", times=1 / 50)
        return targets + self.judge(FLOODS[100_000], "3× the pipe's, with every byte", "pipe", times=3)
