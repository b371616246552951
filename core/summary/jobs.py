"""What became of a job that was repeated."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..schema.unions import Summary
from . import limit_words
from .findings import standing_findings
from .headline import headline
from .rows import known

#: The states of a job, the gravest first. One that failed may hide any other.
ORDER = (
    "failure forecast",
    "alarm",
    "missing surface",
    "warning",
    "failed",
    "inconclusive",
    "moved",
    "offset",
    "within",
    "no movement",
    "done",
)


@dataclass(frozen=True)
class Outcome:
    """The `state` of the job in a `file`, the `sentences` that lead its `report`, and the `news` since the last one.

    `changed` are the inputs that are not as they were. The sentence of a job that failed is the cause.
    """

    file: Path
    name: str
    state: str
    sentences: list[str]
    changed: list[Path] = field(default_factory=list)
    news: list[str] = field(default_factory=list)
    report: Path | None = None
    depth: float = 0.0

    @property
    def failed(self) -> bool:
        return self.state == "failed"

    @property
    def gravity(self) -> tuple[int, float]:
        """Of one state, that which goes furthest beyond its limit, or has moved most, comes first."""
        return ORDER.index(self.state), -self.depth

    @property
    def changes(self) -> list[str]:
        return [f"The input {each.name} has changed since the job was last run." for each in self.changed] + self.news


def standing_of(summary: Summary) -> tuple[str, list[str], float]:
    """The state of a job with this summary, its sentences and its depth."""
    if "inconclusive" not in summary:
        sentence = limit_words.annex_sentence(summary)
        return (
            summary["present_state"] if sentence and "present_state" in summary else "done",
            [sentence] * bool(sentence),
            0.0,
        )
    state, worst, limited = (
        summary["present_state"],
        limit_words.present_place(summary),
        limit_words.has_limits(summary),
    )
    piles = summary["subject"] == "stockpiles"
    holds = {
        "failure forecast": summary.get("failure_date"),
        "missing surface": any(not each["dismissed"] for each in summary["missing"]),
        state: state != "none",
        "within": limited,
        summary["verdict"]: not (limited or piles),
        "no movement": not piles,
        "done": True,
    }
    peaks = [each["peak_m"] for each in standing_findings(summary)]
    largest = max(map(abs, [*peaks, summary["peak_displacement_m"] if "peak" in summary else 0.0]))
    depth = abs(worst["value_m"]) / known(worst["limit_m"]) if worst else largest
    return next(each for each in ORDER if holds.get(each)), [str(each) for each in headline(summary)[:3]], depth
