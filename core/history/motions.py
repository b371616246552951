"""The rigid motion of a part of the site at every epoch, and what it leaves in the squares."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ..base.arrays import Array
from ..base.progress import Progress
from ..cells.observations import FEWEST_CELLS, Observations
from ..registration.parts import MOVED
from ..registration.squares import PATCHES, Squares, about_own_centre
from ..splines.grid import ratio, spread
from .stack import Stack

#: A motion is fitted to at most about so many cells.
MOST_CELLS = 150_000
#: The prior of the amplitude of a pattern, which is so wide as to say nothing.
UNBOUNDED = 100.0


@dataclass(frozen=True, eq=False)
class Motions:
    """For each epoch: the `amounts` of its motion against the baseline, their own `covariances`, and its `misfits`.

    `residuals` and `weights` are indexed [epoch, square]. `loose` is the covariance that each epoch is assumed to have
    in the directions that were not fitted. If patterns of deformation were fitted too, each has its `amplitudes` at the
    epochs, and `zeros` holds the covariance of the motion that its own stable part leaves open.
    """

    amounts: Array
    covariances: Array
    misfits: Array
    residuals: Array
    weights: Array
    loose: Array
    amplitudes: Array
    zeros: Array

    @property
    def helped(self) -> bool:
        return len(self.zeros) > 0

    def covariance(self, shares: Array) -> Array:
        """That of a combination of the epochs' motions."""
        own = np.tensordot(shares**2, self.covariances, 1) + shares @ shares * self.loose
        return own + np.tensordot((shares @ self.amplitudes) ** 2, self.zeros, 1)

    def nothing(self) -> Motions:
        """No motion and no error."""
        return replace(self, **{key: 0 * getattr(self, key) for key in ("amounts", "covariances", "misfits", "loose")})

    def within(self, ceiling: float) -> Motions:
        return replace(self, misfits=np.minimum(self.misfits, ceiling))


@dataclass(frozen=True, eq=False)
class Ground:
    """A part of the site: its `chosen` cells on each sheet, its `squares`, and the `cells` that a motion is fitted to.

    `numbers` holds the square of each of those, and `responses` what a motion does to it.
    The columns of `fixed` and of `loose` are the directions of a motion that the part fixes, and the others.
    """

    stack: Stack
    chosen: dict[str, Array]
    cells: dict[str, Array]
    squares: Squares
    numbers: Array
    responses: Array
    fixed: Array
    loose: Array

    @classmethod
    def of(cls, stack: Stack, chosen: Mapping[str, Array]) -> Ground | None:
        """Only cells that the baseline has points in can show a motion against it."""
        observed = {}
        for name, each in stack.sheets.items():
            shape = each.frame.grid.shape
            own = chosen.get(name, False) & each.seen[0].reshape(shape)
            weight = own * each.weight[0].reshape(shape) / 2
            if np.count_nonzero(weight) >= FEWEST_CELLS:
                observed[name] = replace(each.relief, value=0 * weight, weight=weight, measured=own)
        if not observed:
            return None
        squares = Squares.of(observed, stack.model.responses)
        skip = sum(np.count_nonzero(each.weight) for each in observed.values()) // MOST_CELLS + 1
        cells = {name: np.flatnonzero(each.weight)[::skip] for name, each in observed.items()}
        numbers = [spread(x, side, observed[k].grid.shape).take(cells[k]) for k, (side, x) in squares.numbers.items()]
        responses = np.concatenate([stack.responses(name)[each] for name, each in cells.items()], dtype=float)
        loose = squares.fit(squares.everything, 0, stack.ceilings.offset).loose
        basis = about_own_centre(squares.moments(squares.everything))
        fixed = basis @ np.linalg.qr(np.linalg.solve(basis, loose), "complete")[0][:, loose.shape[1] :]
        return cls(
            stack,
            {k: x.measured for k, x in observed.items()},
            cells,
            squares,
            np.concatenate(numbers),
            responses,
            fixed,
            loose,
        )

    @property
    def moments(self) -> Array:
        """The mean products of the responses, which give the root mean square of a motion's effect."""
        return self.squares.moments(self.squares.everything)

    @property
    def root(self) -> Array:
        """Takes the amounts of a motion to coordinates whose length is that root mean square."""
        sizes, axes = np.linalg.eigh(self.moments)
        return axes * np.sqrt(np.maximum(sizes, 0))

    def gathered(self, values: Mapping[str, Array]) -> Array:
        """The part's cells in a row. A sheet that has no values gives zeros."""
        own = self.cells.items()
        return np.concatenate([values[name].take(x) if name in values else np.zeros(len(x)) for name, x in own])

    def means(self, observations: Mapping[str, Observations]) -> Array:
        """The weighted mean of each square."""
        value, weight = (
            self.gathered({k: getattr(x, y) for k, x in observations.items()}) for y in ("value", "weight")
        )
        return ratio(*(np.bincount(self.numbers, each, len(self.squares)) for each in (weight * value, weight)))

    def error(self, motions: Motions) -> float:
        """The mean square, over this part, of the error of a typical epoch's motion."""
        return float(np.sum((np.median(motions.covariances, axis=0) + motions.loose) * self.moments))

    @property
    def least_error(self) -> float:
        """The same for its own motion, from the noise alone."""
        return self.fixed.shape[1] / float(np.sum(2 / self.squares.noise))

    def motions(
        self, stable: Mapping[int, Mapping[str, Array]], ceiling: float, progress: Progress, shapes: Array | None = None
    ) -> Motions:
        """Fit each epoch to the mean of all, with any amount of some `shapes`, indexed [pattern, square].

        One whose misfit exceeds the `ceiling` has deformed there, and is fitted on its own `stable` cells. Without
        those, the fit is plain least squares, and leaves nothing out.
        """
        sheets, count = self.stack.sheets, len(next(iter(self.stack.sheets.values())).value)
        prior, terms = self.stack.ceilings.offset, self.fixed.shape[1]
        patterns = np.zeros((0, len(self.squares))) if shapes is None else shapes * UNBOUNDED / prior
        responses = np.hstack([self.responses @ self.fixed, patterns[:, self.numbers].T])
        total, mean = np.zeros((2, len(self.numbers)))

        def epoch(k: int) -> tuple[Array, Array]:
            value, weight = ({name: getattr(sheets[name], x)[k] for name in self.cells} for x in ("value", "weight"))
            return self.gathered(value), self.gathered(weight).astype(float)

        for k in range(count):
            values, weights = epoch(k)
            mean += weights * (values - responses @ self._solved(responses, values, weights)[0])
            total += weights
        mean, rows = ratio(mean, total), []
        for k in range(count):
            progress(k / count)
            values, weights = epoch(k)
            row = self._fitted(responses, values - mean, weights, count, 3 if stable else 1)
            if row[2] > ceiling and k in stable:
                row = self._fitted(responses, values - mean, weights * self.gathered(stable[k]), count)
            rows.append(row)
        amounts, covariances, misfits, residuals, weights = map(np.array, zip(*rows))
        amounts, covariances = amounts - amounts[0], self.fixed @ covariances[:, :terms, :terms] @ self.fixed.T
        loose, amplitudes = prior**2 / 2 * self.loose @ self.loose.T, amounts[:, terms:] * UNBOUNDED / prior
        found = amounts[:, :terms] @ self.fixed.T, covariances, misfits, residuals, weights
        return Motions(*found, loose, amplitudes, np.zeros((0, *loose.shape)))

    def motion_of(self, values: Mapping[str, Array]) -> Array:
        """The amounts of the motion in one map, which has NaN where nothing was measured."""
        own, baseline = self.gathered(values), {name: each.weight[0] for name, each in self.stack.sheets.items()}
        weights = np.isfinite(own) * self.gathered({name: baseline[name] for name in values if name in baseline})
        return self.fixed @ self._fitted(self.responses @ self.fixed, np.nan_to_num(own), weights / 2, math.inf)[0]

    def _solved(self, responses: Array, values: Array, weights: Array) -> tuple[Array, Array]:
        """With the registration as given for a prior."""
        weighted = responses.T * weights
        inverse = np.linalg.inv(weighted @ responses + np.eye(len(weighted)) / self.stack.ceilings.offset**2)
        return inverse @ (weighted @ values), inverse

    def _fitted(
        self, responses: Array, values: Array, weights: Array, epochs: float, rounds: int = 3
    ) -> tuple[Array, Array, float, Array, Array]:
        """One epoch's row of `Motions`. Squares that stand out are left out, and those of a patch share a misfit."""
        links, own, kept = self.squares.links, np.bincount(self.numbers, weights, len(self.squares)), 1 - 1 / epochs
        total, shares, needed = links @ own, np.ones(len(own)), np.zeros(1)
        for _ in range(rounds):
            amounts, inverse = self._solved(responses, values, weights * shares[self.numbers])
            sums = np.bincount(self.numbers, weights * (values - responses @ amounts), len(own))
            if not own.any():
                break
            squared, noise = ratio(links @ sums, total) ** 2 / kept, ratio(1.0, total)
            usual = max(float(np.median((squared / ndtri(0.75) ** 2 - noise)[own > 0])), 0)
            chosen = (own > 0) & (squared <= MOVED**2 * (noise + usual))
            shares, needed = chosen / (1 + usual * own), (squared / ndtri(0.95) ** 2 - noise)[chosen]
        misfit = math.sqrt(max(float(np.quantile(needed, 0.9)), 0))
        covariance = inverse * (1 + misfit**2 * (shares @ own) / PATCHES)
        return amounts, covariance, misfit, ratio(sums, own).astype(np.float32), own.astype(np.float32)
