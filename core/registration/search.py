"""The search for the largest part of a site that one rigid motion explains."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ..base.arrays import Array
from ..splines.grid import ratio
from .ceilings import Ceilings
from .parts import LEAST_SHARE, SLOPE, Part, scatter, settled, widened
from .squares import Squares

#: So many motions are tried, and the best few that explain different parts are followed up.
TRIALS, FOLLOWED = 600, 4
#: The scatter of this share of the site may lower the ceiling of the misfit.
MAJORITY = 0.4


@dataclass(frozen=True, eq=False)
class Trials:
    """The `motions` that are tried on a site: none, that of the whole, and those of a few random patches.

    `equations` are the normal equations of each patch. `misfit` is what the best motion leaves on a majority, and
    `closeness` says how well each motion explains each window with it.
    """

    squares: Squares
    ceilings: Ceilings
    equations: Array
    motions: Array
    misfit: float
    closeness: Array

    @classmethod
    def of(cls, squares: Squares, ceilings: Ceilings) -> Trials:
        everything, noise = squares.everything, squares.windows[1]
        equations = squares.by_patch(squares.weights(everything, np.sqrt(np.median(squares.noise))), squares.products)
        # Drawing by leverage gives a small wall its say in the direction that only it shows.
        inverse = np.linalg.inv(equations[:, :-1, :-1].sum(axis=0) + np.eye(squares.terms) / ceilings.offset**2)
        leverage = np.abs(np.einsum("pij,ji->p", equations[:, :-1, :-1], inverse))
        counts = 1 + np.arange(TRIALS) % squares.terms
        drawn = np.random.default_rng(0).multinomial(counts, leverage / leverage.sum()).astype(float)
        drawn[0], drawn[1] = 0, 1
        motions = _solved(np.tensordot(drawn, equations, 1), ceilings.offset)
        residuals = squares.residuals(motions)
        tightest = np.quantile((residuals / ndtri(0.5 + MAJORITY / 2)) ** 2 - noise, MAJORITY, axis=1).argmin()
        misfit = min(scatter(squares, everything, residuals[tightest], MAJORITY), ceilings.misfit)
        return cls(squares, ceilings, equations, motions, misfit, _closeness(squares, motions, misfit))


@dataclass(frozen=True, eq=False)
class StableSearch:
    """The search among the motions whose effect on a part's sheets is at most `plausible`."""

    trials: Trials
    plausible: float

    def largest(self, least: float) -> Part | None:
        """The best part that has the `least` share or more."""
        squares, ceilings, rivals = self.trials.squares, self.trials.ceilings, self._rivals(least)
        if not rivals:
            return None
        part = max(rivals, key=self._rank)
        # Two parts that seem to be rivals may be one, of which each trial has missed a little.
        for rival in rivals:
            if squares.share @ (rival.chosen & ~part.chosen) > LEAST_SHARE:
                both = squares.fit(part.chosen | rival.chosen, ceilings.misfit, ceilings.offset)
                part = self._better(part, self._settled(both.amounts, max(part.misfit, rival.misfit)))
        return part

    def or_whole(self, part: Part) -> Part:
        """This part, or that which follows the motion of the whole site if it is better."""
        return self._better(part, self._settled(self.trials.motions[1], self.trials.ceilings.misfit))

    def completed(self, part: Part) -> Part:
        """A sheet that alone shows some direction may have been missed, so each patch is tried with the part.

        Corners beyond a deformation are too small to settle on, but they do say which way a one-sided part tilts.
        """
        squares, ceilings = self.trials.squares, self.trials.ceilings
        while part.share < 1 - LEAST_SHARE:
            own = np.tensordot(squares.weights(part.chosen, part.misfit), squares.products, 1)
            motions = _solved(own + self.trials.equations, ceilings.offset)
            best = (self._rewards(motions, _closeness(squares, motions, part.misfit)) @ squares.share).argmax()
            wider = self._settled(motions[best], part.misfit)
            if not wider or wider.share < part.share + LEAST_SHARE / 5 or self._merit(wider) < self._merit(part):
                tilted = replace(part, motion=replace(part.motion, amounts=motions[best]))
                return self._better(widened(part, ceilings), widened(tilted, ceilings))
            part = wider
        return widened(part, ceilings)

    def _rivals(self, least: float) -> list[Part]:
        """The parts of the trials that explain most, and most closely, of what the earlier ones left."""
        trials, squares, parts = self.trials, self.trials.squares, []
        rewards, unclaimed = self._rewards(trials.motions, trials.closeness), squares.share.copy()
        for _ in range(FOLLOWED):
            best = (rewards @ unclaimed).argmax()
            unclaimed[rewards[best] > 0] = 0
            if (part := self._settled(trials.motions[best], trials.misfit)) and part.share >= least:
                own = part.motion.amounts[None]
                unclaimed[self._rewards(own, _closeness(squares, own, part.misfit))[0] > 0] = 0
                parts.append(part)
            if unclaimed.sum() < least:
                break
        return parts

    def _rewards(self, motions: Array, closeness: Array) -> Array:
        """A motion that is not plausible where it fits explains nothing."""
        share, effects = self.trials.squares.share, motions @ self.trials.squares.windows[0][:, :-1].T
        size = np.sqrt(ratio((closeness * effects**2) @ share, closeness @ share))
        return closeness * (size <= self.plausible)[:, None]

    def _merit(self, part: Part) -> float:
        """Its share, less if it is strained beyond the ceiling. Of two about as large, one has moved less."""
        squares, ceilings = part.squares, self.trials.ceilings
        left = squares.unexplained(part.motion.amounts[None], part.chosen)[0] - squares.windows[1]
        strain = np.average(left, weights=squares.share * part.chosen) / ceilings.misfit**2
        size = part.size(part.motion.amounts) + min(ceilings.misfit, ceilings.offset)
        return float(part.share / max(strain, 1) ** 2 / size**0.25)

    def _rank(self, part: Part) -> tuple[bool, float]:
        """A doubtful minority cannot be the stable part, so it must not displace a smaller one that can."""
        return part.share >= MAJORITY or not part.is_doubtful(self.trials.ceilings), self._merit(part)

    def _better(self, part: Part, other: Part | None) -> Part:
        return max(filter(None, (part, other)), key=self._rank)

    def _settled(self, amounts: Array, misfit: float) -> Part | None:
        return settled(self.trials.squares, amounts, misfit, self.trials.ceilings, self.plausible)


def _solved(equations: Array, prior: float) -> Array:
    ridge = np.eye(equations.shape[1] - 1) / prior**2
    return np.linalg.solve(equations[:, :-1, :-1] + ridge, equations[:, :-1, -1:])[..., 0]


def _closeness(squares: Squares, motions: Array, misfit: float) -> Array:
    """How closely each motion explains each window, from 0 up."""
    noise, left = squares.windows[1], squares.unexplained(motions, squares.everything)
    return np.maximum(np.log(SLOPE**2 * (noise + misfit**2) / (noise + left)), 0)
