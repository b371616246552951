"""Many dated epochs: each against the baseline and its predecessor, and all together in space and time.

An epoch is the common shape, plus a deformation that is a spline in space and in time, plus its own
noise. In every cell the course in time is fitted to all epochs, the baseline among them: that is how
its error, which all differences share, is counted once. The fitted rate then goes through the same
spatial estimation as a difference does.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import Points, Raster
from ..base.progress import Progress
from ..deformation.comparison import Comparison, Terms, judge
from ..deformation.noise import NoiseModel
from ..deformation.observations import Observations
from ..epochs.shape import Surface
from ..sites.frame import Frame
from ..splines.grid import ratio
from .record import Record
from .timeline import Timeline, TimeModel, linear, select_timeline
from .zones import Limits, connected

SECONDS_A_YEAR = 365.25 * 86400
MOST_AREAS = 12
#: An epoch counts in an area's history if it saw at least this share of the area's movement.
SEEN = 0.25


@dataclass(frozen=True, eq=False)
class Pair:
    """As much of a comparison as a series keeps. `zones` holds each zone's sign in its cells."""

    deformation: Array
    lod95: Array
    zones: Array
    observations: Observations
    noise: NoiseModel
    shared: Array
    p_value: float
    summary: dict[str, Any]

    @classmethod
    def of(cls, result: Comparison, summary: dict[str, Any]) -> Pair:
        zones = np.zeros(result.frame.grid.shape, dtype=np.int8)
        for zone in result.zones:
            zones.flat[zone.cells] = np.sign(zone.peak)
        noise = result.field.noise
        return cls(
            result.deformation,
            result.lod95,
            zones,
            result.observations,
            noise,
            result.datum_variance,
            result.p_value,
            summary,
        )


@dataclass(frozen=True, eq=False)
class Area:
    """A region that moved: its mean change at each epoch against the baseline with its lod95, and their course."""

    cells: Array
    history: Array
    lod95: Array
    timeline: Timeline


@dataclass(frozen=True, eq=False)
class Series:
    """A monitoring campaign. `baseline[k]` and `previous[k]` compare epoch k + 1 with epoch 0 and with epoch k.

    A `previous` pair that does not overlap is None. `rate` is a comparison whose deformation is the
    mean rate, in metres a year.
    """

    dates: list[datetime]
    surfaces: list[Surface]
    baseline: list[Pair]
    previous: list[Pair | None]
    terms: Terms
    settings: dict[str, Any]
    model: TimeModel
    areas: list[Area]
    rate: Comparison

    @property
    def frame(self) -> Frame:
        return self.surfaces[0].frame

    @property
    def behaviour(self) -> str:
        """That of the area that moved most: none, steady, accelerating, slowing, step or irregular."""
        return self.areas[0].timeline.behaviour if self.areas else "none"

    @cached_property
    def bands(self) -> dict[str, Array]:
        return self.rate.map.bands("rate", self.rate.deformation, self.rate.lod95)

    @cached_property
    def raster(self) -> Raster:
        return self.rate.map.raster(self.bands)

    @property
    def points(self) -> Points:
        return self.rate.map.points(self.bands)

    def raster_of(self, pair: Pair | None) -> Raster:
        value, lod95 = (pair.deformation, pair.lod95) if pair else np.full((2, *self.frame.grid.shape), np.nan)
        return self.rate.map.raster(self.rate.map.bands("deformation", value, lod95))

    @property
    def record(self) -> Record:
        names, splines = [each.source.name for each in self.surfaces], [each.spline for each in self.surfaces]
        changes = np.array([(each.deformation, each.lod95) for each in self.baseline])
        return Record(
            self.frame, names, self.dates, splines, changes, np.array([self.rate.deformation, self.rate.lod95])
        )

    def at(self, date: datetime) -> Comparison:
        """The modelled change from the baseline to any date of the campaign, drawing on all epochs."""
        if not self.dates[0] < date <= self.dates[-1]:
            raise SplineDeformError(f"{date} is not after the first epoch and up to the last; nothing is extrapolated.")
        start, end = self.model.design(years([self.dates[0], date]))
        return _estimated(
            self.surfaces, self.baseline, years(self.dates), self.model, end - start, self.terms, Progress()
        )


def years(dates: Sequence[datetime]) -> Array:
    """The time since the first date."""
    return np.array([(each - dates[0]).total_seconds() / SECONDS_A_YEAR for each in dates])


def build_series(
    dates: list[datetime],
    surfaces: list[Surface],
    baseline: list[Pair],
    previous: list[Pair | None],
    terms: Terms,
    settings: dict[str, Any],
    progress: Progress,
) -> Series:
    """Find what moved and how, from epochs in order of date and their comparisons."""
    first, second = progress.split(1, 1)
    times = years(dates)
    model = linear(times)
    rate = _estimated(surfaces, baseline, times, model, None, terms, first)
    # Every map is one more chance of a false finding, so each is held to a stricter level.
    maps = [Pair.of(rate, {}), *baseline]
    areas = _areas(
        [each for each in maps if each.p_value < 0.05 / len(maps)], baseline, times, surfaces[0].frame, terms
    )
    if areas and areas[0].timeline.behaviour != "steady":
        model = areas[0].timeline.model
        rate = _estimated(surfaces, baseline, times, model, None, terms, second)
    second(1)
    return Series(dates, surfaces, baseline, previous, terms, settings, model, areas, rate)


def _estimated(
    surfaces: list[Surface],
    pairs: list[Pair],
    times: Array,
    model: TimeModel,
    wanted: Array | None,
    terms: Terms,
    progress: Progress,
) -> Comparison:
    """The map of a combination of the model's coefficients; by default, the mean rate over a cell's epochs."""
    grid, design = surfaces[0].frame.grid, model.design(times)
    noises = [each.point_variance + 1e-14 for each in surfaces]
    value, weight, shared = np.zeros((3, *grid.shape), dtype=np.float32)
    measured = np.any([each.observations.measured for each in pairs], axis=0)
    step = max(1, 2_000_000 // (grid.shape[1] * max(len(times), design.shape[1] ** 2)))
    for start in range(0, grid.shape[0], step):
        progress(0, "Fitting the course in time")
        rows = slice(start, start + step)
        values, weights, seen, common = _epochs_in(rows, surfaces, noises, pairs)
        lever = seen * (times - ratio(seen @ times, seen.sum(axis=-1))[..., None])
        slope = ratio(lever, np.sum(lever**2, axis=-1, keepdims=True))
        combination = slope @ design if wanted is None else np.broadcast_to(wanted, (*seen.shape[:2], len(wanted)))
        normal = np.einsum("ijk,kp,kq->ijpq", weights, design, design, optimize=True)
        ridge = (1e-10 * weights.sum(axis=-1) + 1e-30)[..., None, None] * np.eye(design.shape[1])
        solved = np.linalg.solve(normal + ridge, combination[..., None])[..., 0]
        shares = weights * (solved @ design.T)
        # Where too few epochs have points in a cell, the shares cannot add up to the combination.
        known = np.all(
            np.abs(shares @ design - combination) <= 1e-3 * np.abs(combination).max(axis=-1, keepdims=True), axis=-1
        )
        # Epochs that all lie on one side of a step say nothing of it.
        measured[rows] &= np.abs(combination).max(axis=-1) > 1e-9 / max(times[-1], 1)
        known &= measured[rows]
        value[rows] = known * np.sum(shares * values, axis=-1)
        weight[rows] = ratio(1.0, known * np.sum(solved * combination, axis=-1))
        even = slope if wanted is None else wanted @ np.linalg.pinv(design)
        shared[rows] = np.sum(even**2 * common, axis=-1)
    observations = Observations(grid, value, weight, measured)
    return judge(surfaces[0], surfaces[-1], observations, replace(terms, datum=None, limits=Limits()), progress, shared)


def _epochs_in(
    rows: slice, surfaces: list[Surface], noises: list[float], pairs: list[Pair]
) -> tuple[Array, Array, Array, Array]:
    """Indexed [row, column, epoch]: heights above the baseline's, own weights, coverage and datum variance."""

    def stacked(arrays: list[Array]) -> Array:
        return np.stack([each[rows] for each in arrays], axis=-1).astype(float)

    own = np.array(noises) / np.maximum(stacked([each.cells.count for each in surfaces]), 1)
    baseline_share = own[..., :1] / (own[..., :1] + own[..., 1:])
    paired = stacked([each.observations.weight for each in pairs]) / [each.noise.nugget for each in pairs]
    first = ratio(np.sum(paired / baseline_share, axis=-1), np.count_nonzero(paired, axis=-1))
    seen, common = stacked([each.observations.measured for each in pairs]), stacked([each.shared for each in pairs]) / 2
    parts = (
        (np.zeros_like(first), stacked([each.observations.value for each in pairs])),
        (first, paired / (1 - baseline_share)),
        (seen.max(axis=-1), seen),
        (common.mean(axis=-1), common),
    )
    values, weights, seen, common = (np.concatenate([head[..., None], tail], axis=-1) for head, tail in parts)
    return values, weights, seen, common


def _areas(maps: list[Pair], pairs: list[Pair], times: Array, frame: Frame, terms: Terms) -> list[Area]:
    """The regions that are a zone in any of the maps, with the one that moved most first."""
    regions = []
    for sign in (1, -1) if maps else ():
        labels = connected(np.any([each.zones == sign for each in maps], axis=0), frame.grid).ravel()
        sizes = np.bincount(labels)
        regions += [np.flatnonzero(labels == each) for each in 1 + np.argsort(-sizes[1:])[:MOST_AREAS] if sizes[each]]
    areas = (_area(cells, maps, pairs, times, terms) for cells in regions)
    moving = (each for each in areas if each and each.timeline.behaviour != "none")
    return sorted(moving, key=lambda each: -len(each.cells) * np.nanmax(np.abs(each.history)))[:MOST_AREAS]


def _area(cells: Array, maps: list[Pair], pairs: list[Pair], times: Array, terms: Terms) -> Area | None:
    clearest = max(maps, key=lambda each: abs(np.nansum(each.deformation.take(cells) / each.lod95.take(cells))))
    cells = cells[np.isfinite(clearest.deformation.take(cells))]
    pattern = clearest.deformation.take(cells) / clearest.deformation.take(cells).mean()
    history, variance = np.full((2, len(times)), np.nan)
    for epoch, pair in enumerate(pairs, 1):
        weight, seen = pair.observations.weight.take(cells).astype(float), pair.observations.measured.take(cells)
        if weight.any() and pattern @ seen > SEEN * len(cells):
            # Scaling by the pattern makes up for the part that this epoch missed or saw thinly.
            strength = weight @ pattern / weight.sum()
            history[epoch] = weight @ pair.observations.value.take(cells) / weight.sum() / strength
            variance[epoch] = (
                pair.noise.of_mean(weight.sum(), seen.sum()) + pair.shared.take(cells).mean()
            ) / strength**2
    used = np.isfinite(variance)
    if not used.any():
        return None
    common = min(np.median(variance[used]) / 2, 0.8 * variance[used].min())
    own, history[0], used[0] = variance - common, 0, True
    own[0], variance[0] = common, 0
    timeline = select_timeline(times[used], history[used], own[used], len(cells) * int(used.sum()), terms.criterion)
    return Area(cells, history, 1.96 * np.sqrt(variance), timeline)
