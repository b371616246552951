"""From two fitted epochs to their change: estimated on each sheet, and tested over the whole site."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..base.arrays import Array
from ..base.cloud import ALL_POINTS, GROUND_POINTS
from ..base.confidence import Z90, Z95
from ..base.errors import NoOverlap, SplineDeformError
from ..base.executors import run_jobs
from ..base.progress import Progress, side_by_side, together
from ..cells.observations import FEWEST_CELLS, Observations, no_overlap, observe
from ..cells.occlusion import SiteObject, hidden_cells, layered_cells, objects_between
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..registration.offset import Datum, Offset, StationErrors
from ..registration.rigid import RigidModel
from ..selection.criteria import Criterion
from .biases import bias_variance
from .change import EDGE_PLACE, Change, SheetChange, Terms, steep_rises
from .field import Field, estimate_field
from .significance import chances, smallest_detectable

Pairs = Mapping[str, tuple[SheetSurface, SheetSurface]]
#: The misfit of a registration varies over a site as if it were so many independent errors.
MISFIT_PATCHES = 1000
#: The stable area shows the bulk of a misfit and not its extremes, so the test allows for more:
#: the first multiple of it, and up to the second where stations may be hidden.
MISFIT_TAILS = 1.5, 4.0
#: The shape's spline swings for so many cells beside a step.
STEP_REACH = 2


def require_comparable(earlier: Surface, later: Surface) -> None:
    names = f"{earlier.source.name} and {later.source.name}"
    if earlier.site.identity != later.site.identity:
        raise SplineDeformError(
            f"{names} were fitted on different frames. Fit the later cloud again, with the earlier surface's "
            "file as its frame (--frame EARLIER.npz)."
        )
    if {earlier.source.selection, later.source.selection} == {ALL_POINTS, GROUND_POINTS}:
        raise SplineDeformError(
            f"Of {names}, one was fitted to its classified ground and the other to all points, which would show "
            "plants as change. Fit both with the same classes (--classes all)."
        )


def station_offsets(earlier: Surface, later: Surface, name: str) -> Array:
    """What the misfit of the stations adds to the change of each cell of one sheet."""
    nothing = np.zeros(earlier.site.sheets[name].grid.shape, dtype=np.float32)
    return later.stations.offsets.get(name, nothing) - earlier.stations.offsets.get(name, nothing)


def change_between(
    earlier: Surface, later: Surface, terms: Terms, progress: Progress, *, executor: Executor | None = None
) -> tuple[Change, list[SiteObject]]:
    """Difference two epochs on one site. Returns the change, and the objects that stand in only one of them.

    With an `executor`, the estimate of each sheet is one of its jobs.
    """
    require_comparable(earlier, later)
    pairing, estimating = progress.split(1, 7)
    pairing(0, "Differencing the cells")
    scans = [each for each in (earlier, later) if not each.source.exact]
    objects = objects_between(earlier, later) if len(scans) == 2 else []
    pairs = {name: (each, later.sheets[name]) for name, each in earlier.sheets.items() if name in later.sheets}

    def observed(name: str, part: Progress) -> Observations | None:
        try:
            found = observe(
                *pairs[name], hidden_cells(objects, earlier, name) | (terms.masked or {}).get(name, False), part
            )
        except NoOverlap:
            part(1)
            return None
        if len(scans) == 2:
            found = found.without(layered_cells(earlier, later, name, found))
        if terms.assumption.align:
            found = found.minus(station_offsets(earlier, later, name))
        return found if np.count_nonzero(found.weight) >= FEWEST_CELLS else None

    found = side_by_side(observed, list(pairs), pairing) if pairs else []
    observations = {name: each for name, each in zip(pairs, found) if each}
    if not observations:
        raise no_overlap(earlier.source.name, later.source.name)
    stations = StationErrors.of(earlier, later, observations, terms.assumption)
    if len(scans) == 1:
        terms = _against_exact(terms, earlier.source.kind == "form", observations)
        stations = stations if terms.assumption.align else StationErrors(scans[0].stations.misfit)
    pairs = {name: pairs[name] for name in observations}
    return estimate_change(pairs, observations, terms, stations, estimating, executor=executor), objects


def _against_exact(terms: Terms, form: bool, observations: Mapping[str, Observations]) -> Terms:
    """A deviation from a design says nothing of the scan's registration, so that is taken to be as good as one point.

    A form is fitted to the scan itself, and has no such error.
    """
    error = terms.assumption.error
    if error is None and not terms.assumption.area:
        error = 0.0 if form else min(each.point_noise for each in observations.values())
    return replace(terms, assumption=replace(terms.assumption, error=error, comparable=False))


def estimate_change(
    pairs: Pairs,
    observations: Mapping[str, Observations],
    terms: Terms,
    stations: StationErrors,
    progress: Progress,
    biases: Mapping[str, Array] | None = None,
    executor: Executor | None = None,
) -> Change:
    """Estimate and test the observed change.

    `biases`, if known, is the variance that coarse coordinates and clutter give each cell.
    The field is estimated without the offset of the stable area, since on relief a mere shift looks
    like rough change. The offset is then added again, unless the user asked for an alignment.
    """
    registering, estimating, testing = progress.split(1, 8, 1)
    registering(0, "Checking the registration")
    measured, assumption = {name: each.measured for name, each in observations.items()}, terms.assumption
    counts, model = {name: int(each.sum()) for name, each in measured.items()}, RigidModel.of(pairs, measured)
    registering(0.5)
    biases = biases or {name: bias_variance(*pair, model) for name, pair in pairs.items()}
    offset = None if assumption.vouched else Offset.of(observations, model, assumption, stations)
    shifts = {name: model.effect(offset.motion, name) if offset else 0 * each for name, each in biases.items()}
    relative = {name: each.minus(shifts[name]) for name, each in observations.items()}
    registering(1)
    work = partial(_estimated, terms.criterion)
    estimated = run_jobs(work, list(relative.values()), executor, estimating, list(counts.values()))
    testing(0, "Testing")
    fields, observations = dict(zip(relative, estimated)), relative if assumption.align else observations
    known = {name: each + np.float32(stations.measured**2) for name, each in biases.items()}
    smooth = {name: (each.smooth.value, each.smooth.variance) for name, each in fields.items()}
    misfits = offset.misfits(smooth, known, counts) if offset else dict.fromkeys(fields, 0.0)
    size = _rms(offset.on_stable(shifts)) if offset else 0.0
    rigid, sheets = model.fit(observations, measured), {}
    for name, field in fields.items():
        shift = 0 * shifts[name] if assumption.align else shifts[name]
        # Without a stated error, the offset itself is allowed for. A named area vouches for no less anywhere else.
        allowed = np.zeros_like(shift)
        if offset and not assumption.align and (assumption.area or assumption.error is None):
            plausible = offset.limit / size if size > offset.limit else 1.0
            allowed = np.maximum(plausible * np.abs(shift), size if assumption.area else 0)
        errors = _Errors(
            biases[name],
            known[name],
            model.variance(offset.motion, name) if offset else 0.0,
            misfits[name],
            float(np.clip(stations.hidden, *np.multiply(MISFIT_TAILS, misfits[name]))),
            allowed,
            assumption.error,
            # Half of the test's level is shared out by size and half evenly (a weighted Bonferroni correction).
            (counts[name] / sum(counts.values()) + 1 / len(counts)) / 2,
        )
        sheets[name] = errors.applied(pairs[name], observations[name], field, shift, model.effect(rigid, name), terms)
        testing(len(sheets) / len(fields))
    shared = np.concatenate([each.datum_variance[measured[name]] for name, each in sheets.items()])
    rigid = model.widened(rigid, math.sqrt(shared.mean(dtype=float)))
    if offset is None:
        return Change(sheets, rigid, None, assumption, stations)
    value, added = (
        offset.on_stable({name: getattr(each, key) for name, each in sheets.items()})
        for key in ("deformation", "datum_variance")
    )
    found = (
        offset.stable,
        len(value) / sum(counts.values()),
        offset.motion,
        model.matrix(offset.motion),
        assumption.align,
    )
    misfit = math.sqrt(sum(misfits[name] ** 2 * count for name, count in counts.items()) / sum(counts.values()))
    datum = Datum(
        *found, size, stations.measured, misfit, float(value.mean()), float(value.std()), math.sqrt(added.mean())
    )
    return Change(sheets, rigid, datum, assumption, stations)


def _estimated(criterion: Criterion, observations: Observations, progress: Progress) -> Field:
    return estimate_field(observations, criterion, progress)


def _rms(values: Array) -> float:
    return math.sqrt(np.mean(values**2))


@dataclass(frozen=True, eq=False)
class _Errors:
    """The errors of one sheet that no averaging lowers.

    The variance `known` includes that of the `biases`, and `of_offset` is that of the estimated offset. `misfit`, the
    `extreme` that the test allows for in its place, and `stated` are standard deviations, and `allowed` is a bias.
    The sheet is tested at this `share` of the level.
    """

    biases: Array
    known: Array
    of_offset: Array | float
    misfit: float
    extreme: float
    allowed: Array
    stated: float | None
    share: float

    def applied(
        self,
        pair: tuple[SheetSurface, SheetSurface],
        observed: Observations,
        field: Field,
        shift: Array,
        rigid: Array,
        terms: Terms,
    ) -> SheetChange:
        """The field with its `shift`, its error bars and its tests."""
        value, stated = field.value + shift, np.float32((self.stated or 0) ** 2)
        own = field.variance + self.known + np.float32(self.misfit**2)
        within = own + self.of_offset
        # A stated error takes the place of the estimated offset, which is taken off and added again.
        deviation = np.sqrt((within if self.stated is None or terms.assumption.area else own) + stated)
        # The 95 % quantile of |bias + error|: two-sided without a bias, and one-sided with a large one.
        lod95 = self.allowed + deviation * (
            Z90 + (Z95 - Z90) * np.exp(-3 * self.allowed / np.maximum(deviation, 1e-15))
        )
        shared = np.maximum((lod95 / Z95) ** 2 - field.variance, 0)
        tails = self.known + self.of_offset + np.float32(self.extreme**2)
        # The misfit counts as many errors only as far as it makes up a cell's variance.
        patches = np.maximum(MISFIT_PATCHES * (tails - self.biases) / (tails + field.variance + np.float32(1e-30)), 1)
        # Two scans hit a steep step at different places within a cell, and scan lines do so all along it.
        rises = steep_rises(observed.shape, observed.grid.step[0])
        tails = tails + (EDGE_PLACE * observed.grid.grown(rises, STEP_REACH)) ** 2
        chance, unregistered = together(
            lambda: chances(field.value, field, tails, observed, patches),
            lambda: chances(value, field, self.biases, observed),
        )
        # A cell has moved against the rest, or beyond the stated error.
        if self.stated or (self.stated == 0 and not terms.assumption.vouched):
            beyond = chances(
                value, field, tails + stated, observed, np.maximum(patches * tails / (tails + stated + 1e-30), 1)
            )
            chance = beyond if terms.assumption.vouched else 2 * np.minimum(chance, beyond)
        differs = min(float(unregistered.min()) / self.share, 1)
        deformation, bars, against_rest, narrower, distortion = (
            np.where(observed.measured, each, np.nan).astype(np.float32)
            for each in (value, lod95, field.value, Z95 * np.sqrt(within), value - rigid)
        )
        typical = float(shared[observed.measured].mean(dtype=float))
        return SheetChange(
            *pair,
            observed,
            field,
            deformation,
            bars,
            against_rest,
            narrower,
            distortion,
            shared,
            self.biases,
            np.minimum(chance / self.share, 1),
            differs,
            smallest_detectable(observed, field, typical, terms.criterion),
        )
