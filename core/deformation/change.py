"""The change between two epochs: estimated on each sheet, and tested over the whole site."""

from __future__ import annotations

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.cloud import ALL_POINTS, GROUND_POINTS
from ..base.errors import NoOverlap, SplineDeformError
from ..base.progress import Progress, side_by_side
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..selection.criteria import Criterion
from ..sites.frame import SheetFrame
from .datum import Datum, DatumRequest
from .field import Field, estimate_field
from .observations import FEWEST_CELLS, Observations, no_overlap, observe
from .occlusion import SiteObject, hidden_cells, layered_cells, objects_between
from .rigid import RigidFit, RigidModel
from .rounding import terrace_variance
from .significance import LEVEL, Z95, congruency, smallest_detectable, states

Pairs = Mapping[str, tuple[SheetSurface, SheetSurface]]


@dataclass(frozen=True, eq=False)
class SheetChange:
    """What moved on one sheet.

    `deformation` and `lod95` are in metres over the cells of `frame.grid`, with NaN where nothing was
    measured. `distortion` is what the site's rigid motion leaves of it. `datum_variance` is the part of each
    cell's variance that all cells share. `p_value` allows for the other sheets having been tested too.
    """

    earlier: SheetSurface
    later: SheetSurface
    observations: Observations
    field: Field
    deformation: Array
    lod95: Array
    distortion: Array
    datum_variance: Array
    p_value: float
    detectable: list[tuple[float, float]]

    @property
    def frame(self) -> SheetFrame:
        return self.earlier.frame

    @property
    def moved(self) -> bool:
        return self.p_value < LEVEL

    @cached_property
    def significant(self) -> Array:
        return states(self.deformation, self.lod95)

    def volume(self, cells: Array) -> tuple[float, float, float]:
        """The net volume over measured cells, given as flat indices, and its own and its datum's standard deviation."""
        if not len(cells):
            return 0.0, 0.0, 0.0
        fields = self.frame.cell_areas, self.observations.weight, self.deformation, self.field.variance
        areas, weight, value, own, shared = (each.take(cells).astype(float) for each in (*fields, self.datum_variance))
        # A volume counts all cells alike, so it is less precise than their weighted mean.
        even = np.count_nonzero(weight) / np.mean(weight[weight > 0] ** -0.5) ** 2 if weight.any() else np.float64(0)
        variance = min(float(self.field.noise.of_mean(even, len(cells))), float(np.mean(np.sqrt(own)) ** 2))
        area = float(areas.sum())
        return float(areas @ value), math.sqrt(variance) * area, math.sqrt(shared.mean()) * area


@dataclass(frozen=True, eq=False)
class Change:
    """What moved on the sheets that both epochs show. `rigid` is the shift and tilt that best explain all of it."""

    sheets: dict[str, SheetChange]
    rigid: RigidFit
    datum: Datum | None
    registration_error: float

    @property
    def p_value(self) -> float:
        return min(each.p_value for each in self.sheets.values())

    def volume(self, cells: Mapping[str, Array]) -> tuple[float, float]:
        """The net volume over these cells of each sheet, and the half-width of its 95 % interval."""
        parts = [(0.0, 0.0, 0.0), *(self.sheets[name].volume(each) for name, each in cells.items())]
        volume, own, shared = np.transpose(parts)
        return float(volume.sum()), Z95 * math.sqrt(own @ own + shared.sum() ** 2)


@dataclass(frozen=True, eq=False)
class Terms:
    """How a change is estimated. `registration_error` is a standard deviation in metres."""

    criterion: Criterion
    registration_error: float
    datum: DatumRequest | None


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


def change_between(
    earlier: Surface, later: Surface, terms: Terms, progress: Progress
) -> tuple[Change, list[SiteObject]]:
    """Difference two epochs on one site. Returns the change, and the objects that stand in only one of them."""
    require_comparable(earlier, later)
    pairing, estimating = progress.split(1, 7)
    pairing(0, "Differencing the cells")
    objects = objects_between(earlier, later)
    pairs = {name: (each, later.sheets[name]) for name, each in earlier.sheets.items() if name in later.sheets}

    def observed(name: str, part: Progress) -> Observations | None:
        try:
            found = observe(*pairs[name], hidden_cells(objects, earlier, name), part)
        except NoOverlap:
            part(1)
            return None
        found = found.without(layered_cells(earlier, later, name, found))
        return found if np.count_nonzero(found.weight) >= FEWEST_CELLS else None

    found = side_by_side(observed, list(pairs), pairing) if pairs else []
    observations = {name: each for name, each in zip(pairs, found) if each}
    if not observations:
        raise no_overlap(earlier.source.name, later.source.name)
    return estimate_change({name: pairs[name] for name in observations}, observations, terms, estimating), objects


def estimate_change(
    pairs: Pairs,
    observations: Mapping[str, Observations],
    terms: Terms,
    progress: Progress,
    shared: Mapping[str, Array] | None = None,
) -> Change:
    """Estimate and test the observed change. `shared`, if known, is the variance that no averaging lowers."""
    estimating, testing = progress.split(6, 1)
    measured, request = {name: each.measured for name, each in observations.items()}, terms.datum
    counts = {name: int(np.count_nonzero(each)) for name, each in measured.items()}
    with ThreadPoolExecutor(1) as aside:  # geometry, while the estimation of one sheet keeps only one core busy
        modelled = aside.submit(RigidModel.of, pairs, measured)
        stable, alignment = request.applied(observations, modelled.result()) if request else (None, None)
        if alignment:
            model = modelled.result()
            observations = {name: each.minus(model.effect(alignment, name)) for name, each in observations.items()}
        estimated = side_by_side(
            lambda each, part: estimate_field(each, terms.criterion, part),
            list(observations.values()),
            estimating,
            list(counts.values()),
        )
        fields, model = dict(zip(observations, estimated)), modelled.result()
    testing(0, "Testing")
    if shared is None:
        stated = np.float32(terms.registration_error**2)
        shared = {name: stated + terrace_variance(*pair, model) for name, pair in pairs.items()}
    if alignment:
        shared = {name: each + model.variance(alignment, name) for name, each in shared.items()}
    datum = None
    if request and stable:
        estimates = {name: (each.value, each.variance + shared[name]) for name, each in fields.items()}
        datum = Datum.of(request.origin, stable, sum(counts.values()), estimates, alignment)
        shared = {name: each + np.float32(datum.error**2) for name, each in shared.items()}
    rigid, sheets = model.fit(observations, measured), {}
    for name, field in fields.items():
        # Half of the test's level is shared out by size and half evenly (a weighted Bonferroni correction).
        share = (counts[name] / sum(counts.values()) + 1 / len(counts)) / 2
        sheets[name] = _tested(pairs[name], observations[name], field, shared[name], model.effect(rigid, name), share)
        testing(len(sheets) / len(fields))
    return Change(sheets, rigid, datum, terms.registration_error)


def _tested(
    pair: tuple[SheetSurface, SheetSurface],
    observed: Observations,
    field: Field,
    shared: Array,
    rigid: Array,
    share: float,
) -> SheetChange:
    """One sheet's estimate with its error bars, tested at this `share` of the level."""
    typical = float(shared[observed.measured].mean(dtype=float))
    deformation, lod95 = (
        np.where(observed.measured, each, np.nan).astype(np.float32)
        for each in (field.value, Z95 * np.sqrt(field.variance + shared))
    )
    p_value = min(1.0, congruency(observed, field.noise, typical) / share)
    detectable = smallest_detectable(observed, field.noise, typical)
    return SheetChange(*pair, observed, field, deformation, lod95, deformation - rigid, shared, p_value, detectable)
