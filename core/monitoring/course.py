"""The course of a movement over many dated epochs, in space and time.

An epoch is the common shape, plus a deformation that is a spline in space and in time, plus its own
noise. In every cell the course in time is fitted to all epochs, the baseline among them: that is how
its error, which all differences share, is counted once. The fitted rate then goes through the same
spatial estimation as a difference does.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np

from ..accounting.account import Account
from ..base.arrays import Array
from ..base.confidence import LEVEL, Z95
from ..base.errors import NoOverlap
from ..base.progress import Progress
from ..base.sheets import OfSheets
from ..cells.observations import FEWEST_CELLS, Observations
from ..deformation.change import Change, SheetChange, Terms
from ..deformation.estimation import Differences, estimate_change
from ..deformation.noise import NoiseModel
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..frames.frame import SheetFrame
from ..registration.assumption import Assumption
from ..registration.ceilings import Ceilings
from ..registration.offset import Datum
from ..registration.rigid import RigidModel
from ..splines.grid import ratio
from .brief import NamedArea
from .timeline import Timeline, TimeModel, common_model, linear, select_timeline
from .zones import Zone, find_zones

SECONDS_A_YEAR = 365.25 * 86400
MOST_AREAS = 12
#: An epoch counts in an area's history if it saw at least this share of the area's movement.
SEEN = 0.25


@dataclass(frozen=True, eq=False)
class SheetPair:
    """As much of one sheet's change as a series keeps. `zones` holds each zone's sign in its cells.

    An area's history leaves out the `offset`, and has the `shared` variance that no averaging lowers.
    `stations` is what the errors of the stations add to the `observations`.
    """

    deformation: Array
    lod95: Array
    zones: Array
    observations: Observations
    stations: Array
    noise: NoiseModel
    offset: Array
    shared: Array
    biases: Array
    p_value: float

    @classmethod
    def of(cls, change: SheetChange, zones: list[Zone], assumption: Assumption) -> SheetPair:
        signs = np.zeros(change.frame.grid.shape, dtype=np.int8)
        for zone in (each for each in zones if each.sheet == change.frame.name):
            signs.flat[zone.cells] = zone.sign
        offset, shared = np.zeros_like(change.lod95), change.budget.shared
        # Offsets of unknown size, one for each epoch, would pass for a course of their own.
        if assumption.error is None:
            offset = np.nan_to_num(change.deformation - change.against_rest)
            shared = change.budget.relative
        errors = change.stations * (not assumption.align), change.field.noise, offset, shared, change.budget.scan
        return cls(change.deformation, change.lod95, signs, change.observations, *errors, change.p_value)


@dataclass(frozen=True, eq=False)
class Pair(OfSheets[SheetPair]):
    """Two epochs of a series: the change on each sheet that both show, and the figures of their comparison.

    `datum` is what their stable part showed.
    """

    sheets: dict[str, SheetPair]
    ceilings: Ceilings
    summary: dict[str, Any]
    account: Account
    datum: Datum | None

    @classmethod
    def of(cls, change: Change, zones: list[Zone], summary: dict[str, Any], account: Account) -> Pair:
        sheets = {name: SheetPair.of(each, zones, change.assumption) for name, each in change.sheets.items()}
        return cls(sheets, change.ceilings, summary, account, change.datum)

    @property
    def values(self) -> dict[str, tuple[Array, Array]]:
        """The deformation and the lod95 of each sheet."""
        return {name: (each.deformation, each.lod95) for name, each in self.sheets.items()}

    @property
    def p_value(self) -> float:
        return min(each.p_value for each in self.sheets.values())


@dataclass(frozen=True, eq=False)
class Area:
    """A region that moved: its mean change at each epoch against the baseline with its lod95, and their course."""

    sheet: str
    cells: Array
    area: float
    history: Array
    lod95: Array
    timeline: Timeline


@dataclass(frozen=True, eq=False)
class Campaign:
    """Epochs in order of date. `baseline[k]` compares epoch k + 1 with epoch 0."""

    dates: list[datetime]
    surfaces: list[Surface]
    baseline: list[Pair]
    terms: Terms

    def change(self, model: TimeModel, wanted: Array | None, progress: Progress) -> Change:
        """The map of a combination of the model's coefficients; by default, the mean rate over a cell's epochs."""
        times, pairs, observations, stations, shared = years(self.dates), {}, {}, {}, {}
        for name in self.surfaces[0].sheets:
            epochs = [0, *(k for k, each in enumerate(self.baseline, 1) if name in each.sheets)]
            if len(epochs) > 1:
                surfaces = [self.surfaces[k].sheets[name] for k in epochs]
                changes = [self.baseline[k - 1].sheets[name] for k in epochs[1:]]
                observed, *more = _in_time(surfaces, changes, times[epochs], model, wanted, progress)
                if np.count_nonzero(observed.weight) >= FEWEST_CELLS:
                    pairs[name], observations[name] = (surfaces[0], surfaces[-1]), observed
                    stations[name], shared[name] = more
        if not pairs:
            raise NoOverlap("Too few of the epochs overlap for their course in time to be fitted.")
        # Each epoch has a registration error of its own: half the variance of a pair.
        design, assumption = model.design(times), self.terms.assumption
        shares = (
            np.linalg.pinv(linear(times).design(times) * times[-1]).T @ [-1, 1]
            if wanted is None
            else wanted @ np.linalg.pinv(design)
        )
        lever = float(np.linalg.norm(shares)) / math.sqrt(2)
        ceilings = Ceilings.of_series([each.ceilings for each in self.baseline], lever)
        error = assumption.error and assumption.error * lever
        terms = replace(self.terms, assumption=replace(assumption, error=error))
        rigid = RigidModel.of(pairs, {name: each.measured for name, each in observations.items()})
        rigid = rigid.distorted(pairs, assumption.distortion, ceilings.offset)
        differences = Differences(pairs, observations, stations, shared, rigid, ceilings, (np.eye(4), np.eye(4)))
        return estimate_change(differences, terms, progress)


@dataclass(frozen=True, eq=False)
class Course:
    """The areas that moved, a `model` in time that suits them all, and the mean `rate` under it in metres a year.

    `named` holds the moving parts of each of the client's areas.
    """

    model: TimeModel
    areas: list[Area]
    rate: Change
    named: list[list[Area]]


def years(dates: Sequence[datetime]) -> Array:
    """The time since the first date."""
    return np.array([(each - dates[0]).total_seconds() / SECONDS_A_YEAR for each in dates])


def find_course(campaign: Campaign, named: Sequence[NamedArea], progress: Progress) -> Course:
    """Find what moved and how."""
    first, second = progress.split(1, 1)
    model = linear(years(campaign.dates))
    rate = campaign.change(model, None, first)
    maps = [Pair.of(rate, find_zones(rate), {}, Account()), *campaign.baseline]
    areas = _areas(maps, campaign)
    parts = [_areas(maps, campaign, each) if areas else [] for each in named]
    timelines = [each.timeline for group in (areas, *parts) for each in group]
    if any(each.behaviour != "steady" for each in timelines):
        model = common_model([each.model for each in timelines], years(campaign.dates))
        rate = campaign.change(model, None, second)
    second(1)
    return Course(model, areas, rate, parts)


def _in_time(
    surfaces: list[SheetSurface],
    pairs: list[SheetPair],
    times: Array,
    model: TimeModel,
    wanted: Array | None,
    progress: Progress,
) -> tuple[Observations, Array, Array]:
    """The combination of the model's coefficients in each cell of one sheet, without the errors of the stations.

    Also returns what those add to it, and its variance from biases.
    """
    grid, design = surfaces[0].frame.grid, model.design(times)
    noises = [each.point_variance + 1e-14 for each in surfaces]
    value, weight, stations, shared = np.zeros((4, *grid.shape), dtype=np.float32)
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
        own = np.stack([np.zeros_like(value[rows]), *(each.stations[rows] for each in pairs)], axis=-1)
        value[rows] = known * np.sum(shares * (values - own), axis=-1)
        weight[rows] = ratio(1.0, known * np.sum(solved * combination, axis=-1))
        even = slope if wanted is None else wanted @ np.linalg.pinv(design)
        stations[rows], shared[rows] = np.sum(even * own, axis=-1), np.sum(even**2 * common, axis=-1)
    lever = 1 / times[-1] if wanted is None else np.linalg.norm(wanted @ np.linalg.pinv(design)) / math.sqrt(2)
    last = pairs[-1].observations
    shape, noise = last.shape * np.float32(lever), last.point_noise * float(lever)
    steps, roughness, joints = (
        each * float(lever) ** 2 for each in (last.step_variance, last.roughness, last.joint_variance)
    )
    return Observations(grid, value, weight, measured, shape, noise, steps, roughness, joints), stations, shared


def _epochs_in(
    rows: slice, surfaces: list[SheetSurface], noises: list[float], pairs: list[SheetPair]
) -> tuple[Array, Array, Array, Array]:
    """Indexed [row, column, epoch]: heights above the baseline's, own weights, coverage and variance from biases."""

    def stacked(arrays: list[Array]) -> Array:
        return np.stack([each[rows] for each in arrays], axis=-1).astype(float)

    own = np.array(noises) / np.maximum(stacked([each.cells.count for each in surfaces]), 1)
    baseline_share = own[..., :1] / (own[..., :1] + own[..., 1:])
    paired = stacked([each.observations.weight for each in pairs]) / [each.noise.nugget for each in pairs]
    first = ratio(np.sum(paired / baseline_share, axis=-1), np.count_nonzero(paired, axis=-1))
    seen, common = (
        stacked([each.observations.measured for each in pairs]),
        stacked([each.biases for each in pairs]) / 2,
    )
    parts = (
        (np.zeros_like(first), stacked([each.observations.value for each in pairs])),
        (first, paired / (1 - baseline_share)),
        (seen.max(axis=-1), seen),
        (common.mean(axis=-1), common),
    )
    values, weights, seen, common = (np.concatenate([head[..., None], tail], axis=-1) for head, tail in parts)
    return values, weights, seen, common


def _areas(maps: list[Pair], campaign: Campaign, within: NamedArea | None = None) -> list[Area]:
    """The regions that are a zone in any of the maps, or their parts `within` an area, by the volume that moved."""
    areas = []
    for name, frame in campaign.surfaces[0].site.sheets.items():
        # Every map is one more chance of a false finding, so each is held to a stricter level.
        own = [each.sheets[name] for each in maps if name in each.sheets]
        own = [each for each in own if each.p_value < LEVEL / len(maps)]
        inside = np.full(frame.grid.shape, within is None)
        inside.flat[within.mostly_inside(name) if within else []] = True
        for sign in (1, -1) if own and inside.any() else ():
            labels = frame.grid.connected(np.any([each.zones == sign for each in own], axis=0) & inside).ravel()
            # A small area that has moved far must not give way to large ones that have hardly moved.
            sizes = np.bincount(
                labels, np.nan_to_num(np.fmax.reduce([each.deformation**2 for each in own])).ravel() ** 2
            )
            largest = (each for each in 1 + np.argsort(-sizes[1:])[:MOST_AREAS] if sizes[each])
            areas += [_area(frame, np.flatnonzero(labels == each), own, campaign) for each in largest]
    moving = (each for each in areas if each and each.timeline.behaviour != "none")
    return sorted(moving, key=lambda each: -each.area * np.nanmax(np.abs(each.history)))


def _area(frame: SheetFrame, cells: Array, maps: list[SheetPair], campaign: Campaign) -> Area | None:
    times, criterion = years(campaign.dates), campaign.terms.criterion
    pairs = {k: each.sheets[frame.name] for k, each in enumerate(campaign.baseline, 1) if frame.name in each.sheets}
    clearest = max(maps, key=lambda each: abs(np.nansum(each.deformation.take(cells) / each.lod95.take(cells))))
    cells = cells[np.isfinite(clearest.deformation.take(cells))]
    pattern = clearest.deformation.take(cells) - clearest.offset.take(cells)
    pattern /= pattern.mean()
    history, variance = np.full((2, len(times)), np.nan)
    for epoch, pair in pairs.items():
        weight, seen = pair.observations.weight.take(cells).astype(float), pair.observations.measured.take(cells)
        if weight.any() and pattern @ seen > SEEN * len(cells):
            # Scaling by the pattern makes up for the part that this epoch missed or saw thinly.
            strength = weight @ pattern / weight.sum()
            value = pair.observations.value.take(cells) - pair.offset.take(cells)
            history[epoch] = weight @ value / weight.sum() / strength
            variance[epoch] = (
                pair.noise.of_mean(weight.sum(), seen.sum()) + pair.shared.take(cells).mean()
            ) / strength**2
    used = np.isfinite(variance)
    if not used.any():
        return None
    common = min(np.median(variance[used]) / 2, 0.8 * variance[used].min())
    own, history[0], used[0] = variance - common, 0, True
    own[0], variance[0] = common, 0
    timeline = select_timeline(times[used], history[used], own[used], len(cells) * int(used.sum()), criterion)
    return Area(
        frame.name,
        cells,
        float(frame.cell_areas.take(cells).sum(dtype=float)),
        history,
        Z95 * np.sqrt(variance),
        timeline,
    )
