"""Finding the datum of a series: its stable part, and the motion of each epoch."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array, rms
from ..base.errors import NoOverlap
from ..base.progress import Progress
from ..deformation.change import Terms
from ..registration.assumption import Assumption, Mode
from ..registration.ceilings import Ceilings
from ..registration.offset import Offset
from ..registration.parts import LEAST_SHARE, MOST, Part
from ..registration.squares import Squares
from ..selection.criteria import Criterion
from .datum import SeriesDatum
from .drivers import Drivers
from .motions import Ground, Motions
from .offsets import Offsets, apart_as_a_whole
from .pairs import Pair
from .patterns import Patterns
from .stack import TOO_FEW_OVERLAP, Stack
from .time_model import FREEDOM, TimeModel
from .timeline import History, select_timeline

#: The rest of the site helps to fix the motions if that divides their variance by so much.
HELP = 10.0
#: A motion is well known if its error is less than this share of its ceiling.
WELL_KNOWN = 0.1
#: A motion is small beside a deformation if it is less than this share of it.
SMALL = 0.25
#: Scans were registered if no alignment has moved them by more than so many times the ceiling of the offset.
REGISTERED = 20.0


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
    restored = _aligned(stack, pairs)
    stack.take_out(-restored)
    whole = Ground.of(stack, quiet) or Ground.of(stack, {name: each | True for name, each in quiet.items()})
    if whole is None:
        raise NoOverlap(TOO_FEW_OVERLAP)
    overall = whole.motions({}, math.inf, sorting)
    patterns, none = Patterns.of(overall, whole, drivers), np.zeros(len(drivers), dtype=bool)
    nothing, still = {name: np.zeros_like(each) for name, each in quiet.items()}, overall.nothing()
    as_given = SeriesDatum(
        stack,
        terms,
        patterns,
        stable=nothing,
        share=0.0,
        ground=None,
        motions=still,
        offsets=None,
        kept=still.amounts,
        restored=still.amounts,
        doubt=0.0,
        flagged=none,
        used=~none,
    )
    if given.mode is Mode.STATED:
        return as_given

    apart = none if staged else apart_as_a_whole(whole, overall, drivers)
    parts = seeking.split(*[1] * len(patterns.combinations))
    shapes = [_shape(whole, patterns, at, ~apart, given, part) for at, part in enumerate(parts)]
    stable = {name: np.all([each.stable[name] for each in shapes], axis=0) for name in quiet}
    ground, ceiling = Ground.of(stack, {k: x & quiet[k] for k, x in stable.items()}), ceilings.misfit / math.sqrt(2)
    if given.mode is Mode.DRAWN and given.cells:
        stable, ceiling = {name: given.cells[name] for name in quiet}, math.inf
        ground = Ground.of(stack, {k: x & quiet[k] for k, x in stable.items()}) or Ground.of(stack, stable)
    share = _share(stack, stable)
    own = {k: {name: x.heights.stable for name, x in y.sheets.items() if x.heights} for k, y in enumerate(pairs, 1)}
    if ground is None or (given.mode is not Mode.DRAWN and share < LEAST_SHARE / 2):
        basis = np.hstack([whole.fixed, whole.loose]) * patterns.lowered(ceilings).offset
        ground, stable, share, motions = None, nothing, 0.0, replace(still, loose=basis @ basis.T / 2)
    else:
        motions = ground.motions(own, ceiling, fitting)
    if len(drivers) > len(shapes) + FREEDOM and whole.error(motions) > HELP * whole.least_error:
        helped = whole.motions(own, ceiling, helping, np.array([each.values for each in shapes]))
        helped = replace(helped, zeros=np.array([each.covariance for each in shapes]))
        better = whole.error(motions) > HELP * whole.error(helped)
        if better and _agree(whole, helped, motions, drivers[~apart], ~apart, terms.criterion):
            ground, motions = whole, helped
    datum = replace(
        as_given, stable=stable, share=share, motions=motions, restored=restored, flagged=apart, used=~apart
    )
    if ground is None:
        return replace(datum, doubt=patterns.lowered(ceilings).misfit / math.sqrt(2))
    well_known = whole.error(motions) < (WELL_KNOWN * ceilings.offset) ** 2
    return _grounded(datum, ground, drivers, ceiling, well_known, staged)


def _grounded(
    datum: SeriesDatum, ground: Ground, drivers: Drivers, ceiling: float, well_known: bool, staged: bool
) -> SeriesDatum:
    """With its motions taken out of the stack, and their course. A drawn area has no `ceiling` of its misfit."""
    motions, given, ceilings = datum.motions, datum.terms.assumption, datum.stack.ceilings
    offsets, kept = Offsets.of(ground, motions, drivers, datum.terms.criterion, not staged), datum.kept
    if given.mode is Mode.FOUND and (offsets.alone or not given.align):
        course, sizes = (motions.amounts, offsets.sizes) if staged else (offsets.course, offsets.lasting)
        kept = course * (sizes.max() > ceilings.plausible)
    datum.stack.take_out(motions.amounts)
    # The less of the site is stable, the less it says of the misfit of the rest.
    doubt = max(1 - 2 * datum.share, 0) * min(ceilings.offset, ceilings.misfit, datum.patterns.misfit) / math.sqrt(2)
    flagged = offsets.flagged | (datum.flagged & (not well_known))
    return replace(
        datum,
        ground=ground,
        motions=motions.within(ceiling),
        offsets=offsets,
        kept=kept,
        doubt=doubt * math.isfinite(ceiling),
        flagged=flagged,
        used=~flagged | well_known,
    )


def _shape(whole: Ground, patterns: Patterns, at: int, used: Array, given: Assumption, progress: Progress) -> _Shape:
    """The stable part of a pattern is sought as that of a pair is, under the ceilings that the series itself shows.

    A change of scanner may leave a lasting misfit, so a sudden pattern has a pair's ceilings, unless much has moved
    even by those.
    """
    found = whole.stack.differences(replace(patterns.combinations[at], used=used), 0, progress)
    observed = {k: each.without(~whole.chosen[k]) for k, each in found.observations.items() if k in whole.chosen}
    observed = {name: each for name, each in observed.items() if each.weight.any()}
    squares, usual = Squares.of(observed, found.model.responses), found.ceilings
    own = patterns.lowered(usual)

    def sought(assumption: Assumption, ceilings: Ceilings) -> Offset:
        return Offset.of(observed, found.model, squares, assumption, ceilings, np.zeros(squares.terms))

    offset = sought(given, usual if patterns.sudden[at] else own)
    if patterns.sudden[at] and offset.part.share < MOST and own != usual:
        offset = sought(given, own)
    if given.mode is Mode.FOUND and _is_a_tangent(offset.part):
        offset = sought(replace(given, cells={name: each.measured & False for name, each in observed.items()}), own)
    elif given.mode is Mode.FOUND and offset.size > own.plausible:  # a narrow strip may hold, beside a sliding majority
        rest = sought(replace(given, cells={name: ~each for name, each in offset.stable.items()}), own)
        holds = rest.size <= own.plausible and rest.part.misfit <= own.misfit
        offset = rest if holds and _share(whole.stack, rest.stable) >= LEAST_SHARE else offset
    left = {name: each.minus(found.model.effect(offset.motion.amounts, name)) for name, each in observed.items()}
    stable = {k: offset.stable.get(k, np.zeros(x.grid.shape, dtype=bool)) for k, x in whole.stack.frames.items()}
    return _Shape(stable, whole.means(left), offset.motion.covariance)


def _is_a_tangent(part: Part) -> bool:
    """Whether a minority may only touch the deformation, with a motion that is not small beside that."""
    if not 0 < part.share < 0.5:
        return False
    effects = part.squares.windows[0][:, :-1] @ part.motion.amounts
    return part.is_tangent and rms(effects) > SMALL * rms(part.squares.residuals(0 * part.motion.amounts))


def _share(stack: Stack, cells: Mapping[str, Array]) -> float:
    areas = [
        [np.count_nonzero(each.seen[0] & own) * each.frame.cell**2 for own in (np.ravel(cells.get(name, False)), True)]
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
    """The amounts of the motion that an alignment has taken out of each epoch, if they were registered.

    Each pair was aligned on a stable part of its own, so the series starts from the registration again.
    """
    units = np.append(next(iter(stack.frames.values())).reference.units, 1)
    matrices = [np.eye(4), *(np.array(each.summary["alignment"] or np.eye(4)) for each in pairs)]
    amounts = np.array([stack.model.amounts_undone_by(units[:, None] * each / units) for each in matrices])
    return amounts * (np.linalg.norm(amounts, axis=1).max() < REGISTERED * stack.ceilings.offset)
