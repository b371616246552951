"""A part of a site that one rigid motion explains, and how its outline follows from that motion."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import ndtri

from ..base.arrays import Array, rms, weighted_median, weighted_quantile
from .ceilings import TAILS, Ceilings
from .squares import PATCHES, Estimate, Squares

#: A window has moved beyond so many standard deviations, and takes its slopes with it down to the second.
MOVED, SLOPE = 4.0, 2.0
#: Less than this share of the site is no part, and less than that of a sheet is no piece of one.
LEAST_SHARE = 0.05
#: A part is no tangent if it has so many times the share that a cubic would give it, or the second share of its sheets.
TANGENT, MOST = 2.5, 0.7
#: A part ends at a step if, three squares from it, the residuals are so many times its own.
STEP = 20.0
MOST_STEPS = 25


@dataclass(frozen=True, eq=False)
class Part:
    """The `chosen` ones of the `squares` follow one `motion`, to within a `misfit`."""

    squares: Squares
    chosen: Array
    motion: Estimate
    misfit: float

    @classmethod
    def of(cls, squares: Squares, chosen: Array, misfit: float, prior: float) -> Part:
        return cls(squares, chosen, squares.fit(chosen, misfit, prior), misfit)

    @cached_property
    def shares(self) -> Array:
        """The share of the site that it has on each sheet."""
        return np.bincount(self.squares.sheet, self.squares.share * self.chosen, len(self.squares.numbers))

    @property
    def share(self) -> float:
        return float(self.shares.sum())

    def size(self, amounts: Array) -> float:
        """The root mean square of a motion's effect on it."""
        return math.sqrt(abs(amounts @ self.squares.moments(self.chosen) @ amounts))

    def left_by(self, amounts: Array) -> float:
        """The median square of what a motion leaves on it."""
        left = self.squares.unexplained(amounts[None], self.chosen)[0]
        return weighted_median(left[self.chosen], self.squares.share[self.chosen])

    def has_two_witnesses(self, amounts: Array, plausible: float) -> bool:
        """Whether it lies on more than one sheet on which a motion is not plausible."""
        witnesses = self.shares * (self.squares.sizes(amounts) > plausible)
        return bool(witnesses.sum() - witnesses.max() > LEAST_SHARE / 2)

    def is_doubtful(self, ceilings: Ceilings) -> bool:
        """Whether it may be a tangent, and does not follow its motion closely either."""
        return self.misfit > ceilings.misfit / 2 and self.is_tangent

    @cached_property
    def is_tangent(self) -> bool:
        """Whether it may be no more than the place where its motion touches a smooth deformation.

        A cubic whose largest residual is R stays within t of its tangent on a share of about (t / R)^(1/3).
        It leaves the tangent gradually, so a part that ends at a step is none.
        """
        residuals, sheets = np.abs(self.squares.residuals(self.motion.amounts)), (self.shares > 0)[self.squares.sheet]
        left = rms(residuals[self.chosen]) / (np.quantile(residuals[sheets], 0.99) + 1e-30)
        near = self.squares.links @ (self.squares.links @ self.chosen) > 0
        ring = (self.squares.links @ near > 0) & ~near
        if ring.any() and np.median(residuals[ring]) > STEP * rms(residuals[self.chosen]):
            return False
        return bool(self.share / (self.squares.share @ sheets) < min(TANGENT * left ** (1 / 3), MOST))


def scatter(squares: Squares, chosen: Array, residuals: Array, share: float) -> float:
    """The standard deviation that, with their noise, explains this quantile of the chosen windows' residuals."""
    needed = (residuals / ndtri(0.5 + share / 2)) ** 2 - squares.windows[1]
    return math.sqrt(max(weighted_quantile(needed[chosen], squares.share[chosen], share), 0))


def widened(part: Part, ceilings: Ceilings) -> Part:
    """The search is strict, so as to find the right motion. The extremes of the misfit belong to the part too."""
    squares, residuals = part.squares, part.squares.residuals(part.motion.amounts)
    moving = _moving(squares, residuals, ceilings.extreme(part.misfit), math.inf)
    chosen = part.chosen | (~moving & (part.shares > 0)[squares.sheet])
    return Part.of(squares, chosen, min(scatter(squares, chosen, residuals, 0.5), ceilings.misfit), ceilings.offset)


def settled(squares: Squares, amounts: Array, misfit: float, ceilings: Ceilings, plausible: float) -> Part | None:
    """Leave out what has moved against a motion and fit it again, until the part no longer changes.

    The crest of a sag, or a strip along the axis of a tilt, shrinks to nothing in this way, because it is all slope.
    A sheet on which the motion is not plausible is left out for good. Nor is a long slide along the surface plausible,
    which can mimic the bending of a dam.
    """
    allowed, part = squares.everything, None
    for step in range(MOST_STEPS):
        moving = _moving(squares, squares.residuals(amounts), min(TAILS * misfit, ceilings.misfit), ceilings.misfit)
        chosen = _in_pieces(squares, allowed & ~moving)
        if squares.share @ chosen < LEAST_SHARE / 2:
            return None
        last, part = part, Part.of(squares, chosen, misfit, ceilings.offset)
        amounts = part.motion.amounts
        allowed &= (squares.sizes(amounts) <= plausible)[squares.sheet]
        misfit = min(scatter(squares, chosen, squares.residuals(amounts), 0.5), ceilings.misfit)
        if step > 1 and last and squares.share @ ((chosen & allowed) != last.chosen) < 0.005 * part.share:
            break
    return None if math.isfinite(plausible) and ceilings.rule_out(float(np.linalg.norm(amounts))) else part


def _moving(squares: Squares, residuals: Array, misfit: float, ceiling: float) -> Array:
    """The squares that have clearly moved, with their slopes and a margin.

    A slope runs on for as long as it stands out, or falls from square to square by more than errors would.
    """
    (here, there), noise = squares.pairs, squares.windows[1]
    step = np.sqrt((noise[here] + noise[there]) / 2 + misfit**2 * PATCHES / len(squares))
    moving = np.zeros(len(squares), dtype=bool)
    for signed in (residuals, -residuals):
        high, falling = (signed > SLOPE * np.sqrt(noise + misfit**2))[there], signed[here] - signed[there] > step
        for limit, onward in ((misfit, high), (ceiling, high | falling)):
            if len(cores := np.flatnonzero(signed > MOVED * np.sqrt(noise + limit**2))):
                moving |= np.isfinite(csgraph.dijkstra(_graph(squares, onward), indices=cores, min_only=True))
    return squares.links @ moving > 0


def _in_pieces(squares: Squares, chosen: Array) -> Array:
    """Without the pieces that are a small share of their sheet: any smooth change is level somewhere.

    The margin round a piece is left out of the fit as a precaution. It has not moved, so it counts towards the piece.
    """
    piece = csgraph.connected_components(_graph(squares, chosen[squares.pairs].all(axis=0)))[1]
    sheets = np.bincount(squares.sheet, squares.share)[squares.sheet]
    here, there = squares.pairs[:, chosen[squares.pairs[0]]]
    reach = sparse.csr_matrix((np.ones(len(here)), (piece[here], there)), squares.links.shape).sign()
    return chosen & ((reach @ squares.share)[piece] >= LEAST_SHARE * sheets)


def _graph(squares: Squares, open_: Array) -> sparse.csr_matrix:
    """The links between squares, of which only some are open."""
    return sparse.csr_matrix((np.ones(open_.sum()), tuple(squares.pairs[:, open_])), squares.links.shape)
