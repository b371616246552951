"""How some cells stand against the limits. Every limit state of a map comes from here."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..frames.frame import SheetFrame
from .brief import Brief
from .counted import Counted
from .limits import DISMISSED, INCONCLUSIVE, NOT_MEASURED, STATES, Limits, ranks

#: A place is inconclusive if less than the first share of it was measured, or if the error bars reach a limit on more
#: than the second share of that.
LEAST_MEASURED, MOST_OPEN = 0.5, 0.25
#: The reasons for that state.
UNMEASURED, WIDE_BARS, NEAR_A_LIMIT, SHIFTED = "largely unmeasured", "wide error bars", "near a limit", "site shifted"


@dataclass(frozen=True)
class Reading:
    """What counts in one `cell` of a `sheet`, and the `limits` there. Only a finding has a value `against_rest`."""

    sheet: str
    cell: int
    value: float
    lod95: float
    against_rest: float | None
    limits: Limits

    @property
    def size(self) -> float:
        """The figure that decides which limit it reaches."""
        rest = self.against_rest or 0.0
        return (
            rest
            if STATES.index(self.limits.reached(rest)) > STATES.index(self.limits.reached(self.value))
            else self.value
        )

    @property
    def reached(self) -> str:
        return self.limits.reached(self.size)

    @property
    def limit(self) -> float:
        """The one that it reaches, or else the next."""
        return self.limits.given.get(self.reached, self.limits.lowest)

    @property
    def offset_decides(self) -> bool:
        """Whether it would reach another limit without the offset between the scans."""
        return self.limits.reached(self.value) != self.limits.reached(self.against_rest or 0.0)

    @property
    def gravity(self) -> tuple[int, bool, bool, bool, float]:
        """Of one state, a movement that reaches it by itself comes first, and an offset last."""
        by_itself, as_mapped = (self.limits.reached(x) == self.reached for x in (self.against_rest or 0.0, self.value))
        share = abs(self.size) / (self.limit if math.isfinite(self.limit) else 1)
        return STATES.index(self.reached), by_itself, as_mapped, self.against_rest is not None, share


@dataclass(frozen=True)
class Judgement:
    """The `peak` is the largest value that counts, and the `worst` goes furthest into its limits, if any does.

    Of the `measured` area, the error bars reach a limit on the `open` one, and the findings on the `dismissed` one were
    set aside. The `share` is the part of the place's `extent` that was measured. A finding whose bar reaches a limit is
    `near` it.
    """

    limited: bool = False
    peak: Reading | None = None
    worst: Reading | None = None
    near: Reading | None = None
    measured: float = 0.0
    open: float = 0.0
    dismissed: float = 0.0
    share: float = 1.0
    extent: float = 0.0

    @classmethod
    def joined(cls, parts: Iterable[Judgement], share: float = 1.0) -> Judgement:
        parts = list(parts)
        return cls(
            any(each.limited for each in parts),
            max(filter(None, (each.peak for each in parts)), key=_size, default=None),
            max(filter(None, (each.worst for each in parts)), key=lambda each: each.gravity, default=None),
            max(filter(None, (each.near for each in parts)), key=lambda each: each.gravity, default=None),
            sum(each.measured for each in parts),
            sum(each.open for each in parts),
            sum(each.dismissed for each in parts),
            share,
        )

    @property
    def reached(self) -> str:
        """The highest limit that is reached, or "none"."""
        return self.worst.reached if self.worst else "none"

    @property
    def doubt(self) -> str | None:
        """Why it is inconclusive, if it is."""
        reasons = {
            UNMEASURED: self.share < LEAST_MEASURED,
            NEAR_A_LIMIT: self.near,
            WIDE_BARS: self.open > MOST_OPEN * self.measured,
        }
        return next(
            (name for name, holds in reasons.items() if holds and self.limited and self.reached == "none"), None
        )

    @property
    def unseen(self) -> bool:
        """Whether too little was measured to speak for the place."""
        return self.share < LEAST_MEASURED and self.reached == "none"

    @property
    def state(self) -> str:
        if not self.measured:
            return DISMISSED if self.dismissed else NOT_MEASURED
        return INCONCLUSIVE if self.doubt else self.reached


def _size(reading: Reading) -> float:
    return abs(reading.value)


def judge(
    maps: Mapping[str, Counted],
    frames: Mapping[str, SheetFrame],
    cells: Mapping[str, Array],
    limits: Brief | Limits,
    share: float = 1.0,
) -> Judgement:
    """That of these cells of each sheet, against some `limits` or against those that a brief has for each cell."""
    parts = (_on_sheet(maps[name], frames[name], own, limits) for name, own in cells.items() if name in maps)
    limited = bool(limits.given) if isinstance(limits, Limits) else limits.has_limits
    return replace(Judgement.joined(parts, share), limited=limited)


def state_at(limits: Limits, value: float, lod95: float, counted: float, against_rest: float) -> str:
    """That of one place, from the four layers of `Counted` there."""
    if math.isnan(counted):
        return NOT_MEASURED if math.isnan(value) else DISMISSED
    return limits.state(float(np.fmax(abs(counted), abs(against_rest))), value, lod95)


def judge_all(maps: Mapping[str, Counted], frames: Mapping[str, SheetFrame], limits: Brief | Limits) -> Judgement:
    return judge(maps, frames, everywhere(maps), limits)


def everywhere(maps: Mapping[str, Counted]) -> dict[str, Array]:
    """The measured cells."""
    return {name: np.flatnonzero(np.isfinite(each.value)) for name, each in maps.items()}


def judge_path(frame: SheetFrame, uv: Array, layers: Array, brief: Brief) -> Judgement:
    """That of the four `layers` of `Counted` at even steps along a path. The cell of a reading is the step's number."""
    steps = np.flatnonzero(np.isfinite(layers[2]))
    sizes = [_sizes(brief, name, frame, frame.grid.cell(*uv[:, steps])) for name in STATES[1:]]
    judged = _judged(frame.name, steps, layers[:, steps], np.ones(len(steps)), sizes, np.zeros(len(steps), bool))
    return replace(judged, limited=brief.has_limits, dismissed=float(np.isfinite(layers[0]).sum() - len(steps)))


def _on_sheet(counts: Counted, frame: SheetFrame, cells: Array, limits: Brief | Limits) -> Judgement:
    cells = cells[np.isfinite(counts.value.take(cells))]
    aside = np.isnan(counts.counted.take(cells))
    dismissed, cells = float(frame.cell_areas.take(cells[aside]).sum(dtype=float)), cells[~aside]
    layers = np.array([each.take(cells) for each in (counts.value, counts.lod95, counts.counted, counts.against_rest)])
    sizes, peaks = [_sizes(limits, name, frame, cells) for name in STATES[1:]], np.isin(cells, counts.peaks)
    return replace(_judged(frame.name, cells, layers, frame.cell_areas.take(cells), sizes, peaks), dismissed=dismissed)


def _judged(sheet: str, cells: Array, layers: Array, areas: Array, limits: list[Array], peaks: Array) -> Judgement:
    (value, lod95, counted, rest), (warning, alarm) = layers, limits
    lowest, found = np.minimum(warning, alarm), np.isfinite(rest)
    as_mapped, by_itself = ranks(counted, warning, alarm), ranks(rest, warning, alarm)
    rank = np.maximum(as_mapped, by_itself)

    def reading(among: Array, *keys: Array) -> Reading | None:
        """The cell that is highest in the first key, and of several the one that is highest in the next."""
        chosen = np.flatnonzero(among)
        for key in keys if len(chosen) else ():
            chosen = chosen[key[chosen] == key[chosen].max()]
        if not len(chosen):
            return None
        k = chosen[0]
        own = Limits(*(float(each[k]) if np.isfinite(each[k]) else None for each in (warning, alarm)))
        against = float(rest[k]) if found[k] else None
        return Reading(sheet, int(cells[k]), float(counted[k]), float(lod95[k]), against, own)

    size = np.abs(np.where(by_itself > as_mapped, rest, counted))
    depth = size / np.where(rank == 2, alarm, np.where(np.isfinite(lowest), lowest, 1))
    counts_at_all, is_open = found | (rank > 0) | (np.abs(counted) > lod95), np.abs(value) + lod95 >= lowest
    peaks = peaks | (found & (np.abs(counted) == np.abs(counted[counts_at_all]).max(initial=0)))
    return Judgement(
        peak=reading(counts_at_all, np.abs(counted)),
        worst=reading(counts_at_all, rank, by_itself == rank, as_mapped == rank, found, depth),
        near=reading(peaks & (np.abs(counted) + lod95 >= lowest), depth),
        measured=float(areas.sum(dtype=float)),
        open=float(areas[is_open].sum(dtype=float)),
    )


def _sizes(limits: Brief | Limits, name: str, frame: SheetFrame, cells: Array) -> Array:
    """One limit in each of these cells; infinite where it is not set."""
    if isinstance(limits, Brief) and name in (thresholds := limits.thresholds(frame)):
        return thresholds[name].take(cells)
    return np.full(len(cells), limits.given.get(name, np.inf) if isinstance(limits, Limits) else np.inf)
