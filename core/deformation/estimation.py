"""From the differences of two epochs to their change: estimated on each sheet, and tested over the whole site."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.confidence import SIGNIFICANCE, Z95
from ..base.executors import run_jobs
from ..base.progress import Progress, in_threads
from ..cells.observations import Observations
from ..epochs.shape import SheetSurface
from ..registration.alignment import Alignment
from ..registration.assumption import Assumption, Mode
from ..registration.ceilings import Ceilings
from ..registration.offset import Datum, Offset, best_fit
from ..registration.rigid import RigidModel
from ..registration.squares import Squares
from ..selection.criteria import Criterion
from .budget import Budget
from .change import Change, SheetChange, Terms
from .field import Field, estimate_field
from .findings import SheetTest, movement
from .significance import smallest_detectable
from .volumes import SharedErrors


@dataclass(frozen=True, eq=False)
class Differences:
    """What two epochs, or a combination of several, show on each sheet before anything is estimated from it.

    The `observations` are free of the stations' errors, and `stations` holds what those add to each cell. `biases` is
    the variance from coarse coordinates and clutter. `poses` are the matrices by which the earlier and the later
    cloud have been moved already.
    """

    pairs: Mapping[str, tuple[SheetSurface, SheetSurface]]
    observations: Mapping[str, Observations]
    stations: Mapping[str, Array]
    biases: Mapping[str, Array]
    model: RigidModel
    ceilings: Ceilings
    poses: tuple[Array, Array]

    @property
    def pose(self) -> Array:
        """The amounts of the motion between the two clouds that those have undone."""
        moved = not np.array_equal(*self.poses)
        return moved * self.model.amounts_undone_by(self.poses[1] @ np.linalg.inv(self.poses[0]))


def estimate_change(found: Differences, terms: Terms, progress: Progress, executor: Executor | None = None) -> Change:
    """Estimate the offset, then the deformation against it, and test that against the budget.

    On relief a mere shift looks like rough change, so the field is estimated without the rigid motion. That is then
    added again, except for what the user asked to have aligned.
    """
    registering, estimating, testing = progress.split(1, 8, 1)
    registering(0, "Checking the registration")
    model, assumption, observations = found.model, terms.assumption, found.observations
    squares, offset = Squares.of(observations, model.responses), None
    registering(0.5)
    if assumption.mode is not Mode.STATED:
        offset = Offset.of(observations, model, squares, assumption, found.ceilings, found.pose)
    motion = offset.motion.amounts if offset else np.zeros(squares.terms)
    carried = offset.onward.amounts if offset and offset.rigid else motion
    registering(1)

    counts = {name: int(each.measured.sum()) for name, each in observations.items()}
    jobs = [each.minus(model.effect(carried, name)) for name, each in observations.items()]
    estimated = run_jobs(partial(_estimated, terms.criterion), jobs, executor, estimating, list(counts.values()))
    fields = {name: each.plus(model.effect(carried - motion, name)) for name, each in zip(observations, estimated)}
    del jobs, estimated

    testing(0, "Testing")
    tests, misfits = {}, _misfits(found, offset, fields)
    for name, field in fields.items():
        # Half of the test's level is shared out by size and half evenly (a weighted Bonferroni correction).
        share = (counts[name] / sum(counts.values()) + 1 / len(counts)) / 2
        extreme = offset.ceilings.extreme(misfits[name]) if offset else 0.0
        budget = _budget(found, offset, assumption, name, field, misfits[name])
        tests[name] = SheetTest(observations[name].minus(model.effect(motion, name)), field, budget, extreme**2, share)
    chances = movement(tests, model, offset, testing.polling)
    whole = best_fit(squares, found.ceilings).motion
    rigid = replace(whole, amounts=whole.amounts - assumption.align * motion)

    def delivered(name: str) -> SheetChange:
        return _sheet_change(found, name, tests[name], chances[name], offset, rigid.amounts, carried, terms)

    sheets = dict(zip(tests, in_threads(delivered, list(tests), testing, unread=len(tests))))
    shared = np.concatenate([each.budget.shared[each.observations.measured] for each in sheets.values()])
    datum = _datum(found, squares, offset, sheets, assumption.align) if offset else None
    ceilings = offset.ceilings if offset else found.ceilings
    areas = {name: each.frame.cell_areas * each.observations.measured for name, each in sheets.items()}
    described = model.described(rigid, math.sqrt(shared.mean(dtype=float)))
    return Change(sheets, described, datum, assumption, ceilings, SharedErrors.of(model, offset, areas))


def _estimated(criterion: Criterion, observations: Observations, progress: Progress) -> Field:
    return estimate_field(observations, criterion, progress)


def _misfits(found: Differences, offset: Offset | None, fields: Mapping[str, Field]) -> dict[str, float]:
    """A misfit is smooth, so the detail of the field has no part in it."""
    if offset is None:
        return dict.fromkeys(fields, 0.0)
    needed = {
        name: (each.smooth.value / Z95) ** 2 - each.smooth.variance - found.biases[name] - found.ceilings.adjusted**2
        for name, each in fields.items()
    }
    return offset.misfits(needed, found.observations)


def _budget(
    found: Differences, offset: Offset | None, assumption: Assumption, name: str, field: Field, misfit: float
) -> Budget:
    """The one place where the components of the error are put together."""
    stated, kept = (assumption.error or 0.0) ** 2, found.stations[name]
    budget = Budget(field.variance, found.biases[name], found.ceilings.adjusted**2, offset=stated, stated=stated)
    if offset:
        variance = found.model.variance(offset.motion, name)
        budget = replace(budget, misfit=misfit**2, offset=variance)
        kept = kept + found.model.effect(offset.motion.amounts * _excused(offset, assumption), name)
    return budget if assumption.align else replace(budget, kept=kept)


def _excused(offset: Offset, assumption: Assumption) -> float:
    """The share of the offset that the error bars allow for, if it stays in the map."""
    if assumption.mode is Mode.DRAWN:
        return 1.0
    return 0.0 if assumption.error else offset.ceilings.plausible / max(offset.size, offset.ceilings.plausible)


def _sheet_change(
    found: Differences,
    name: str,
    test: SheetTest,
    chance: Array,
    offset: Offset | None,
    rigid: Array,
    carried: Array,
    terms: Terms,
) -> SheetChange:
    """`rigid` holds the amounts of the rigid motion of the delivered map, and `carried` those of the offset."""
    field, budget, assumption = test.field, test.budget, terms.assumption
    kept, fitted = found.stations[name], np.zeros_like(field.variance)
    if offset:
        kept, fitted = kept + found.model.effect(offset.motion.amounts, name), found.model.variance(offset.fitted, name)
    kept = kept * (not assumption.align)
    observed, value = test.observed.minus(-kept), field.value + kept
    if offset and assumption.error is not None:
        # A cell has moved against the stable part, or by more than the stated error. Each test has half of the level.
        beyond = test.beyond_budget(value, np.maximum(budget.offset, budget.stated))
        chance = np.minimum(2 * np.minimum(chance, beyond), 1)
    deformation, lod95, against_rest, relative_lod95, distortion = (
        np.where(observed.measured, each, np.nan).astype(np.float32)
        for each in (value, budget.lod95, field.value, budget.relative_lod95, value - found.model.effect(rigid, name))
    )
    typical = float(budget.shared[observed.measured].mean(dtype=float))
    differs = float(np.min(chance) if np.min(chance) < SIGNIFICANCE else np.min(test.beyond_noise(value, fitted)))
    whole = np.zeros_like(deformation)
    if offset and differs < SIGNIFICANCE:
        loose = found.model.effect(carried - offset.motion.amounts, name)
        whole += kept + loose + (0 if np.min(chance) < SIGNIFICANCE else _sure_misfit(field, budget, loose))
        whole *= observed.step_variance == 0  # on a steep step, a shift looks many times as large as it is
    return SheetChange(
        *found.pairs[name],
        observed,
        found.stations[name],
        field,
        budget,
        deformation,
        lod95,
        against_rest,
        relative_lod95,
        distortion,
        whole,
        chance,
        differs,
        smallest_detectable(observed, field, typical, terms.criterion),
    )


def _sure_misfit(field: Field, budget: Budget, rigid: Array) -> Array:
    """What the smooth part of a sheet that has not moved has beyond a rigid motion, less its own error bar."""
    left = field.smooth.value - rigid
    return np.sign(left) * np.maximum(np.abs(left) - Z95 * np.sqrt(field.smooth.variance + budget.scan), 0)


def _datum(
    found: Differences, squares: Squares, offset: Offset, sheets: Mapping[str, SheetChange], aligned: bool
) -> Datum:
    counts = [np.count_nonzero(each.observations.measured) for each in sheets.values()]
    value, added = (
        np.concatenate([each[cells] for each, cells in zip(values, offset.stable.values())], dtype=float)
        for values in zip(*((each.deformation, each.budget.shared) for each in sheets.values()))
    )
    bias, spread, error = (value.mean(), value.std(), np.sqrt(added.mean())) if len(value) else (0, 0, 0)
    stable = sum(np.count_nonzero(each) * sheets[name].frame.cell ** 2 for name, each in offset.stable.items())
    removed = found.pose + aligned * offset.motion.amounts
    across, displacement = float(squares.sizes(removed).max()), float(np.linalg.norm(removed[:6]))
    return Datum(
        offset.stable,
        float(stable / sum(each.observations.area for each in sheets.values())),
        found.model.described(offset.motion),
        _alignment(found, offset) if aligned else None,
        offset.size,
        found.ceilings.stations,
        math.sqrt(np.average([each.budget.misfit for each in sheets.values()], weights=counts)),
        float(bias),
        float(spread),
        float(error),
        max(across, displacement),
        across > found.ceilings.plausible or found.ceilings.rule_out(displacement),
        offset.unfixed,
    )


def _alignment(found: Differences, offset: Offset) -> Alignment:
    """Stations that disagree leave it open where their scan as a whole lies."""
    step = found.model.alignment(offset.motion, found.ceilings.stations / 2)
    return replace(step, before=found.poses[1], after=np.linalg.inv(found.poses[0]))
