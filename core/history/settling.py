"""Finding the datum of a series: its stable part, and the motion of each epoch."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..base.progress import Progress
from ..deformation.change import Terms
from ..registration.assumption import Assumption, Mode
from ..registration.offset import Offset
from ..registration.parts import LEAST_SHARE, MOST
from ..registration.squares import Squares
from ..selection.criteria import Criterion
from .datum import SeriesDatum
from .drivers import Drivers
from .motions import Ground, Motions
from .offsets import Offsets, apart_as_a_whole
from .pairs import Pair
from .patterns import Patterns
from .stack import Combination, Stack
from .time_model import FREEDOM, TimeModel
from .timeline import History, select_timeline

#: The rest of the site helps to fix the motions if that divides their variance by so much.
HELP = 10.0
#: A motion is well known if its error is less than this share of its ceiling.
WELL_KNOWN = 0.1


@dataclass(frozen=True, eq=False)
class _Shape:
    """One pattern against its own `stable` cells: its `values` in the squares, and the `covariance` of that zero."""

    stable: dict[str, Array]
    values: Array
    covariance: Array


def find_datum(
    stack: Stack,
    pairs: Sequence[Pair],
    drivers: Drivers,
    terms: Terms,
    scarred: Mapping[str, Array],
    staged: bool,
    progress: Progress,
) -> SeriesDatum:
    """Find the datum, and bring the stack into it. Under `staged` loads, no large motion is taken for an error."""
    sorting, seeking, fitting, helping = progress.split(2, 1, 2, 1)
    given, ceilings, quiet = terms.assumption, stack.ceilings, {name: each == 0 for name, each in scarred.items()}
    whole = Ground.of(stack, quiet) or Ground.of(stack, {name: each | True for name, each in quiet.items()})
    if whole is None:
        raise NoOverlap("Too few of the epochs overlap for their course in time to be fitted.")
    overall = whole.motions({}, math.inf, sorting)
    patterns, none = Patterns.of(overall, whole.squares, drivers), np.zeros(len(drivers), dtype=bool)
    nothing, still = {name: np.zeros_like(each) for name, each in quiet.items()}, overall.nothing()
    as_given = SeriesDatum(stack, terms, patterns, nothing, 0.0, None, still, None, still.amounts, 0.0, none, ~none)
    if given.mode is Mode.STATED:
        return as_given

    apart = none if staged else apart_as_a_whole(whole, overall, drivers)
    parts = seeking.split(*[1] * len(patterns.combinations))
    wanted = [replace(each, used=~apart) for each in patterns.combinations]
    shapes = [_shape(whole, each, given, patterns.misfit, part) for each, part in zip(wanted, parts)]
    stable = {name: np.all([each.stable[name] for each in shapes], axis=0) for name in quiet}
    ground, ceiling = Ground.of(stack, {k: x & quiet[k] for k, x in stable.items()}), ceilings.misfit / math.sqrt(2)
    if given.mode is Mode.DRAWN and given.cells:
        stable, ceiling = {name: given.cells[name] for name in quiet}, math.inf
        ground = Ground.of(stack, {k: x & quiet[k] for k, x in stable.items()}) or Ground.of(stack, stable)
    share = _share(stack, stable)
    own = {k: {name: x.heights.stable for name, x in y.sheets.items() if x.heights} for k, y in enumerate(pairs, 1)}
    if ground is None or (given.mode is not Mode.DRAWN and share < LEAST_SHARE / 2):
        basis = np.hstack([whole.fixed, whole.loose]) * ceilings.offset
        ground, stable, share, motions = None, nothing, 0.0, replace(still, loose=basis @ basis.T / 2)
    else:
        motions = ground.motions(own, ceiling, fitting)
    if len(drivers) > len(shapes) + FREEDOM and whole.error(motions) > HELP * whole.least_error:
        helped = whole.motions(own, ceiling, helping, np.array([each.values for each in shapes]))
        helped = replace(helped, zeros=np.array([each.covariance for each in shapes]))
        better = whole.error(motions) > HELP * whole.error(helped)
        if better and _agree(whole, helped, motions, drivers[~apart], ~apart, terms.criterion):
            ground, motions = whole, helped
    if ground is None:
        return replace(as_given, motions=motions, doubt=ceiling, flagged=apart, used=~apart)

    before = replace(motions, amounts=motions.amounts + _aligned(stack, pairs))
    offsets, kept = Offsets.of(ground, before, drivers, terms.criterion, not (staged or given.align)), still.amounts
    if given.mode is Mode.FOUND and not given.align:
        course, sizes = (motions.amounts, offsets.sizes) if staged else (offsets.course, offsets.lasting)
        kept = course * (sizes.max() > ceilings.plausible)
    stack.take_out(motions.amounts - kept)
    # The less of the site is stable, the less it says of the misfit of the rest.
    doubt = max(1 - 2 * share, 0) * min(ceilings.offset, ceilings.misfit, patterns.misfit) / math.sqrt(2)
    well_known = whole.error(motions) < (WELL_KNOWN * ceilings.offset) ** 2
    flagged, motions = offsets.flagged | (apart & (not well_known)), motions.within(ceiling)
    found = stable, share, ground, motions, offsets, kept, doubt * math.isfinite(ceiling)
    return SeriesDatum(stack, terms, patterns, *found, flagged, ~flagged | well_known)


def _shape(whole: Ground, wanted: Combination, given: Assumption, misfit: float, progress: Progress) -> _Shape:
    """The stable part of a pattern is sought as that of a pair is.

    Where much has moved, a pair's misfit would let the part creep up the slopes, so the series' own `misfit` counts.
    """
    found = whole.stack.differences(wanted, 0, progress)
    observed = {k: each.without(~whole.chosen[k]) for k, each in found.observations.items() if k in whole.chosen}
    observed = {name: each for name, each in observed.items() if each.weight.any()}
    squares = Squares.of(observed, found.model.responses)
    offset = Offset.of(observed, found.model, squares, given, found.ceilings, np.zeros(squares.terms))
    stable_area = sum(np.count_nonzero(offset.stable[k]) * x.grid.step[0] ** 2 for k, x in observed.items())
    if stable_area < MOST * sum(each.area for each in observed.values()) and misfit < found.ceilings.misfit:
        ceilings = replace(found.ceilings, misfit=misfit)
        offset = Offset.of(observed, found.model, squares, given, ceilings, np.zeros(squares.terms))
    left = {name: each.minus(found.model.effect(offset.motion.amounts, name)) for name, each in observed.items()}
    stable = {k: offset.stable.get(k, np.zeros(x.grid.shape, dtype=bool)) for k, x in whole.stack.frames.items()}
    return _Shape(stable, whole.means(left), offset.motion.covariance)


def _share(stack: Stack, cells: Mapping[str, Array]) -> float:
    areas = [
        [np.count_nonzero(each.seen[0] & own) * each.frame.cell**2 for own in (cells[name].ravel(), True)]
        for name, each in stack.sheets.items()
    ]
    return float(np.divide(*np.sum(areas, axis=0)))


def _agree(whole: Ground, helped: Motions, own: Motions, drivers: Drivers, used: Array, criterion: Criterion) -> bool:
    """Whether the stable part's `own` motions differ from the `helped` ones by chance alone, and by no course in time.

    Otherwise the rest of the site has moved as a body, which must stay in the map.
    """
    variances, ways = np.linalg.eigh(whole.root.T @ (np.median(own.covariances, axis=0) + own.loose) @ whole.root)
    gaps = (helped.amounts - own.amounts)[used] @ whole.root @ ways
    least = whole.error(helped)
    histories = (
        History(drivers, gap, np.full(len(gap), least), np.full(len(gap), variance), len(whole.numbers))
        for gap, variance in zip(gaps.T, variances)
    )
    return all(select_timeline(each, criterion).chosen == TimeModel() for each in histories)


def _aligned(stack: Stack, pairs: Sequence[Pair]) -> Array:
    """The amounts of the motion that an alignment has taken out of each epoch."""
    units = np.append(next(iter(stack.frames.values())).reference.units, 1)
    matrices = [np.eye(4), *(np.array(each.summary["alignment"] or np.eye(4)) for each in pairs)]
    return np.array([stack.model.amounts_undone_by(units[:, None] * each / units) for each in matrices])
