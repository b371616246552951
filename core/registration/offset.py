"""What the stable part shows of the registration: a rigid motion, the offset, and what that leaves, the misfit."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..cells.observations import FEWEST_CELLS, Observations
from .alignment import Alignment
from .assumption import Assumption, Mode
from .ceilings import Ceilings
from .parts import MOVED, Part, scatter
from .rigid import RigidFit, RigidModel
from .search import Trials
from .squares import Estimate, Squares
from .stable import LEFT_OVER, free_part, held_part, posed_part, stable_part

#: A quantile is taken from at most so many cells.
SAMPLED = 200_000


@dataclass(frozen=True, eq=False)
class Offset:
    """The `motion` of the `stable` cells, and its root mean square `size` there.

    `ceilings` are those that hold once a drawn area has had its say. `onward` carries the motion on in the directions
    that the stable part does not fix, as the rest of the site suggests; it is `rigid` if the rest follows it closely.
    `unfixed` names the sheets on which those directions show. `part` is the stable part in squares.
    """

    stable: dict[str, Array]
    motion: Estimate
    size: float
    ceilings: Ceilings
    onward: Estimate
    rigid: bool
    unfixed: list[str]
    part: Part

    @classmethod
    def of(
        cls,
        observations: Mapping[str, Observations],
        model: RigidModel,
        squares: Squares,
        assumption: Assumption,
        ceilings: Ceilings,
        pose: Array,
    ) -> Offset:
        """`pose` holds the amounts of a motion that was taken out of the later cloud before it was fitted."""
        offered = {name: each.measured for name, each in observations.items()}
        if assumption.cells:
            offered = {name: assumption.cells[name] & each for name, each in offered.items()}
            inside = _within(observations, model, offered)
            if inside is None and assumption.mode is Mode.DRAWN:
                raise NoOverlap(f"The stable area ({assumption.area}) covers almost nothing that both show.")
            part = _most_of(inside, ceilings) if inside else _no_part(squares, ceilings)
            ceilings = replace(ceilings, misfit=math.inf) if assumption.mode is Mode.DRAWN else ceilings
        else:
            part = _sought(squares, assumption, ceilings, pose)
        if (left := assumption.left) is not None:
            part = replace(part, motion=Estimate(np.zeros(len(left)), left, np.zeros((len(left), 0))))
        stable = {name: part.squares.cells(part.chosen, name, each) for name, each in offered.items()}
        unfixed = [name for name, each in zip(observations, squares.unfixed(part.motion)) if each]
        onward, rigid = _carried_on(squares, ~squares.touching(stable), part, ceilings)
        return cls(stable, part.motion, part.size(part.motion.amounts), ceilings, onward, rigid, unfixed, part)

    def misfits(self, needed: Mapping[str, Array], observations: Mapping[str, Observations]) -> dict[str, float]:
        """For each sheet, the standard deviation of the misfit, as far as the stable part lowers it from its ceiling.

        `needed` is the variance that each cell lacks for its interval to hold 0, and the misfit gives that to 95 % of
        the stable part. A sheet has a say in its own figure as far as it is stable. Otherwise it may lie in the tails,
        and have all of the scanner's errors. The less of the site is stable, the less that says of the rest.
        """
        values, ceiling = {name: needed[name][cells] for name, cells in self.stable.items()}, self.ceilings.misfit
        shares = {name: len(values[name]) / int(each.measured.sum()) for name, each in observations.items()}
        share = float(np.average(list(shares.values()), weights=[each.area for each in observations.values()]))
        if not share:
            return dict.fromkeys(values, ceiling)

        def quantile(values: Array) -> float:
            return max(float(np.quantile(values[:: len(values) // SAMPLED + 1], 0.95)), 0) if len(values) else 0.0

        site, doubt = quantile(np.concatenate(list(values.values()))), max(1 - 2 * share, 0) * math.isfinite(ceiling)
        misfits = {}
        for name, own in shares.items():
            unseen, point_noise = (1 - own) ** 2, min(observations[name].point_noise, ceiling)
            shown = math.sqrt((site + own / 2 * (quantile(values[name]) - site)) * self.ceilings.tails**unseen)
            least = max(unseen * min(self.ceilings.scanner, point_noise), doubt * point_noise)
            misfits[name] = min(max(shown, least), ceiling)
        return misfits

    @property
    def fitted(self) -> Estimate:
        """The motion with the covariance of its fit alone, without the prior of its loose directions."""
        loose = self.ceilings.offset * self.motion.loose
        return replace(self.motion, covariance=self.motion.covariance - loose @ loose.T)


def best_fit(squares: Squares, ceilings: Ceilings) -> Part:
    """The motion of all squares. What it leaves counts as their misfit."""
    everything, misfit = squares.everything, 0.0
    for _ in range(3):
        part = Part.of(squares, everything, misfit, ceilings.offset)
        misfit = scatter(squares, everything, squares.residuals(part.motion.amounts), 0.95)
    return part


def _most_of(squares: Squares, ceilings: Ceilings) -> Part:
    """All squares but those that clearly stand out, however large their motion and their misfit are."""
    whole = best_fit(squares, ceilings)
    trials = Trials.of(squares, replace(ceilings, misfit=max(whole.misfit, ceilings.offset)))
    return free_part(trials) or whole


def _within(observations: Mapping[str, Observations], model: RigidModel, cells: Mapping[str, Array]) -> Squares | None:
    inside = {sheet: each.without(~cells[sheet]) for sheet, each in observations.items()}
    if sum(np.count_nonzero(each.weight) for each in inside.values()) < FEWEST_CELLS:
        return None
    return Squares.of(inside, model.responses)


def _sought(squares: Squares, assumption: Assumption, ceilings: Ceilings, pose: Array) -> Part:
    if assumption.mode is Mode.BEST_FIT:
        return _most_of(squares, ceilings)
    trials = Trials.of(squares, ceilings)
    if assumption.distortion != "none":
        part = free_part(trials, pose) or held_part(trials)
    elif pose.any():
        part = posed_part(trials, pose)
    elif assumption.error and not assumption.align:  # to state the error is to rule out a larger one
        part = held_part(trials)
    else:
        part = stable_part(trials)
    return part or _no_part(squares, ceilings)


def _no_part(squares: Squares, ceilings: Ceilings) -> Part:
    """An empty part, whose motion is the prior."""
    return Part.of(squares, np.zeros(len(squares), dtype=bool), ceilings.misfit, ceilings.offset)


def _carried_on(squares: Squares, rest: Array, part: Part, ceilings: Ceilings) -> tuple[Estimate, bool]:
    """The part's motion with its open directions fitted to the `rest`, and whether that leaves next to nothing there.

    Those are its loose directions. But all are open if the part follows the motion of the whole site as closely as its
    own. A direction that only the camber of a road shows is then known less well than its fit says.
    """
    if not rest.any():
        return part.motion, False
    onward, rigid = _fitted_to(squares, rest, part, ceilings, None)
    if rigid and part.chosen.any() and part.left_by(onward.amounts) <= part.left_by(part.motion.amounts):
        return onward, rigid
    if squares.fit(squares.everything, part.misfit, ceilings.offset, part.motion) is part.motion:
        return part.motion, False
    return _fitted_to(squares, rest, part, ceilings, part.motion)


def _fitted_to(
    squares: Squares, rest: Array, part: Part, ceilings: Ceilings, start: Estimate | None
) -> tuple[Estimate, bool]:
    """A robust motion of the site, in all directions or a `start`'s loose ones; and whether the `rest` follows it.

    The covariance is that which holds if nothing but the part's own misfit disturbs the rest.
    """
    before = scatter(squares, rest, squares.residuals(part.motion.amounts), 0.5)
    chosen, misfit = squares.everything, part.misfit
    for _ in range(5):
        onward = squares.fit(chosen, misfit, ceilings.offset, start)
        residuals = squares.residuals(onward.amounts)
        misfit = scatter(squares, rest, residuals, 0.5)
        chosen = residuals**2 <= MOVED**2 * (squares.windows[1] + misfit**2)
    covariance = squares.fit(chosen, part.misfit, ceilings.offset, start).covariance
    return replace(onward, covariance=covariance), misfit < LEFT_OVER * before


@dataclass(frozen=True, eq=False)
class Datum:
    """What the stable part showed, in metres.

    `offset` is the root mean square of its rigid `motion` there, `station_misfit` that between the stations of the two
    epochs, and `misfit` the rest. `bias` and `spread` are the mean and the standard deviation of the map there, and
    `error` is the standard deviation that was added to those cells' own. If there is an `alignment`, the motion
    was removed. `removed` is the root mean square of the whole motion that it took out, which may be `implausible`.
    The stable part does not fix the position of the `unfixed` sheets.
    """

    stable: dict[str, Array]
    share: float
    motion: RigidFit
    alignment: Alignment | None
    offset: float
    station_misfit: float
    misfit: float
    bias: float
    spread: float
    error: float
    removed: float
    implausible: bool
    unfixed: list[str]

    @property
    def aligned(self) -> bool:
        return self.alignment is not None
