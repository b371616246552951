"""The height of every cell at every epoch, and what follows from any combination of the epochs.

An epoch is the common shape, plus the deformation at its time, plus its own noise. In every cell a course in time is
fitted to all epochs that show it, the baseline among them. So the baseline's error, which all differences share, counts
once, and a place counts from the first epoch that shows it.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..base.progress import Progress, in_batches
from ..cells.observations import FEWEST_CELLS, Observations, observe
from ..deformation.estimation import Differences
from ..deformation.noise import NoiseModel
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..frames.frame import SheetFrame
from ..registration.ceilings import Ceilings
from ..registration.rigid import RigidModel
from ..splines.grid import ratio
from .pairs import Heights, Pair

#: An epoch counts in an area's history if it saw at least this share of the area's movement.
SEEN = 0.25
#: The last epoch helps to describe a sheet's relief if it shows this share of what the baseline does.
MOST = 0.8
#: No cell of an area has more than so many times the usual weight.
UNEVEN = 3.0
TOO_FEW_OVERLAP = "Too few of the epochs overlap for their course in time to be fitted."


@dataclass(frozen=True, eq=False)
class Combination:
    """A figure of the course that has this `design`, shape (epochs, terms), fitted to the `used` epochs.

    It is `wanted` times the coefficients. With `times`, `wanted` has a row for each epoch, and the figure is the slope
    of the line through those. `since` holds, for any sheet, the first epoch that counts in each cell. It is
    `selected` if the data chose it for being large.
    """

    design: Array
    wanted: Array
    used: Array
    times: Array | None = None
    since: Mapping[str, Array] | None = None
    selected: bool = False

    def wanted_where(self, seen: Array) -> tuple[Array, Array]:
        """For cells that were seen at these epochs, shape (cells, epochs): the factors, and the squared lever."""
        if self.times is None:
            return np.broadcast_to(self.wanted, (len(seen), len(self.wanted))), np.ones(len(seen))
        lever = seen * (self.times - ratio(seen @ self.times, seen.sum(axis=1))[:, None])
        squared = ratio(1.0, np.where(seen.sum(axis=1) > 1, np.sum(lever**2, axis=1), 0))
        return lever @ self.wanted * squared[:, None], squared

    @cached_property
    def shares(self) -> Array:
        """What each epoch adds, where all are alike."""
        return self.wanted_where(self.used[None])[0][0] @ np.linalg.pinv(self.design * self.used[:, None])

    @property
    def lever(self) -> float:
        """Its error over that of a pair, if each epoch has an error of its own."""
        return float(np.linalg.norm(self.shares)) / math.sqrt(2)


@dataclass(frozen=True, eq=False)
class SheetStack:
    """`value`, `weight` and `seen` are indexed [epoch, cell]. `biases` and `noises` hold those of each epoch's pair.

    `relief` is the difference of the two `surfaces`, of which only what it says of the shape is used.
    """

    surfaces: tuple[SheetSurface, SheetSurface]
    relief: Observations
    value: Array
    weight: Array
    seen: Array
    biases: dict[int, Array]
    noises: dict[int, NoiseModel]

    @classmethod
    def of(cls, name: str, first: Surface, last: Surface, pairs: Sequence[Pair]) -> SheetStack:
        own = {k: each.sheets[name] for k, each in enumerate(pairs, 1) if name in each.sheets}
        heights: dict[int, Heights] = {k: each.heights for k, each in own.items() if each.heights}
        earlier, shape = first.sheets[name], (len(pairs) + 1, first.sheets[name].frame.grid.size)
        value, weight, seen = np.zeros(shape, np.float32), np.zeros(shape, np.float32), np.zeros(shape, bool)
        count = np.zeros(shape[1])
        for k, each in heights.items():
            value[k], weight[k], seen[k] = each.value.ravel(), each.weight.ravel(), each.shown.ravel()
            weight[0] += each.baseline_weight.ravel()
            count += each.baseline_weight.ravel() > 0
            seen[0] |= np.isfinite(own[k].deformation).ravel()
        weight[0] /= np.maximum(count, 1)
        later = last.sheets[name] if np.count_nonzero(seen[0] & seen[-1]) >= MOST * seen[0].sum() else earlier
        try:
            relief = observe(earlier, later, np.zeros_like(earlier.cells.covered), Progress())
        except NoOverlap:
            relief = Observations(earlier.frame.grid, value[0], weight[0], seen[0], 0 * earlier.cells.count, 1e-3)
        biases = {k: np.broadcast_to(each.biases, earlier.frame.grid.shape) for k, each in heights.items()}
        return cls((earlier, later), relief, value, weight, seen, biases, {k: x.noise for k, x in own.items()})

    @property
    def frame(self) -> SheetFrame:
        return self.surfaces[0].frame

    def combined(self, wanted: Combination, error: float, progress: Progress) -> tuple[Observations, Array]:
        """The figure in each cell, and its variance from biases.

        Each epoch has an `error` of its datum, which weighs more in a cell that few epochs show.
        """
        design, grid = wanted.design, self.frame.grid
        products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
        since = wanted.since[self.frame.name].ravel() if wanted.since else np.zeros(grid.size, dtype=int)
        usual = wanted.wanted_where(wanted.used[None])[1][0]

        def solved(cells: slice) -> tuple[Array, Array, Array, Array]:
            counted = wanted.used & (np.arange(len(design)) >= since[cells, None])
            seen, weights = self.seen[:, cells].T & counted, self.weight[:, cells].T.astype(float) * counted
            factors, lever = wanted.wanted_where(seen)
            normal = (weights @ products).reshape(-1, design.shape[1], design.shape[1])
            ridge = (1e-11 * weights.sum(axis=1) + 1e-30)[:, None, None] * np.eye(design.shape[1])
            solution = np.linalg.solve(normal + ridge, factors[..., None])[..., 0]
            shares, size = weights * (solution @ design.T), np.abs(factors).max(axis=1)
            # Epochs that all lie on one side of a step say nothing of it.
            measured = (seen.sum(axis=1) > 1) & (size > 1e-9) & (seen[:, -1] | (wanted.since is None))
            # Where too few epochs have points in a cell, the shares cannot add up to the figure.
            known = measured & (np.abs(shares @ design - factors).max(axis=1) <= 1e-3 * size)
            value, variance = np.sum(shares * self.value[:, cells].T, axis=1), np.sum(solution * factors, axis=1)
            return known * value, ratio(1.0, known * variance), measured, np.maximum(lever / usual - 1, 0)

        batch = max(1, 1_000_000 // max(len(design), products.shape[1]))
        value, weight, measured, fewer = (x.reshape(grid.shape) for x in in_batches(solved, grid.size, batch, progress))
        squares, lever, relief = wanted.shares**2, wanted.lever, self.relief
        shared = sum((squares[k] + squares[0] / len(self.biases)) / 2 * each for k, each in self.biases.items())
        if wanted.selected:  # it has picked out the correlated noise that looks most like change, so the pairs' counts
            shared = shared + lever**2 * np.median([each.sill for each in self.noises.values()])
        shape, noise = relief.shape * np.float32(lever), relief.point_noise * lever
        steps, rough, joints = (x * lever**2 for x in (relief.step_variance, relief.roughness, relief.joint_variance))
        value, weight = value.astype(np.float32), weight.astype(np.float32)
        observed = Observations(
            grid, value, weight, measured, shape, noise, steps, rough, joints, relief.jaggedness * lever
        )
        return observed, (shared + fewer * squares.sum() * error**2).astype(np.float32)

    def history(self, cells: Array, pattern: Array, used: Array) -> tuple[Array, Array, Array]:
        """The epochs that show some cells, their mean height above that of the first of those, and its own variance.

        Each cell is taken to follow the mean in proportion to the `pattern`, whose mean is 1. That makes up for the
        part that an epoch missed or saw thinly.
        """
        skip = len(cells) * len(used) // 8_000_000 + 1
        weights, count = self.weight[:, cells[::skip]].astype(float), self.seen[:, cells].sum(axis=1)
        shown = self.seen[:, cells] @ pattern > SEEN * len(cells)
        epochs = np.flatnonzero(used & shown & weights.any(axis=1))
        weights, values, pattern = weights[epochs], self.value[:, cells[::skip]][epochs], pattern[::skip]
        if len(epochs) < 2:
            return epochs, np.zeros(len(epochs)), np.zeros(len(epochs))
        # A few smooth cells must not speak for a rough area.
        sums = weights.sum(axis=0)
        capped = np.minimum(ratio(UNEVEN * np.median(sums[sums > 0]), sums), 1)
        given, weights = weights, weights * capped
        shares, strength, total = ratio(weights, weights.sum(axis=0)), weights @ pattern, weights.sum(axis=1)
        normal = np.diag(strength) - (weights * pattern) @ shares.T
        right = np.sum(weights * (values - np.sum(shares * values, axis=0)), axis=1)
        means = np.append(0, np.linalg.solve(normal[1:, 1:] + 1e-9 * np.diag(strength[1:]), right[1:]))
        # On rough ground the cells may scatter about the pattern by more than their weights say.
        left = values - np.outer(means, pattern)
        left -= np.sum(shares * left, axis=0)
        freedom = np.count_nonzero(weights) - np.count_nonzero(weights.any(axis=0)) - len(epochs) + 1
        roughness = max(np.vdot(given, left**2) / freedom, 1) if freedom > 0 else 1
        # The correlated noise and the biases are known for pairs, so an epoch has half of its pair's.
        shared = np.full(len(used), np.nan)
        for k, noise in self.noises.items():
            shared[k] = (noise.of_mean(np.float64(np.inf), count[k]) + self.biases[k].take(cells).mean()) / 2
        shared[0] = np.nanmedian(shared)
        return epochs, means, (roughness * weights @ capped + total**2 * shared[epochs]) / strength**2


@dataclass(frozen=True, eq=False)
class Stack:
    """The stack of each sheet, what a rigid motion does to them, and the ceilings of a typical pair."""

    sheets: dict[str, SheetStack]
    model: RigidModel
    ceilings: Ceilings

    @classmethod
    def of(cls, first: Surface, last: Surface, pairs: Sequence[Pair], distortion: str) -> Stack:
        names = [name for name in first.sheets if any(name in each.sheets for each in pairs)]
        sheets = {name: SheetStack.of(name, first, last, pairs) for name in names}
        ceilings = Ceilings.of_series([each.ceilings for each in pairs], 1)
        surfaces = {name: each.surfaces for name, each in sheets.items()}
        model = RigidModel.of(surfaces, {k: x.seen[0].reshape(x.frame.grid.shape) for k, x in sheets.items()})
        return cls(sheets, model.distorted(surfaces, distortion, ceilings.offset), ceilings)

    @property
    def frames(self) -> dict[str, SheetFrame]:
        return {name: each.frame for name, each in self.sheets.items()}

    def responses(self, name: str) -> Array:
        """Shape (cells, terms)."""
        return self.model.responses[name].reshape(self.sheets[name].frame.grid.size, -1)

    def take_out(self, amounts: Array) -> None:
        """Take a motion out of each epoch, in place."""
        for name, each in self.sheets.items():
            for k in np.flatnonzero(amounts.any(axis=1)):
                each.value[k] -= self.responses(name) @ amounts[k].astype(np.float32)

    def differences(self, wanted: Combination, error: float, progress: Progress) -> Differences:
        """A combination of the epochs, ready to be estimated as the difference of a pair is."""
        parts = zip(self.sheets.items(), progress.split(*(x.frame.grid.size for x in self.sheets.values())))
        found = {name: each.combined(wanted, error, part) for (name, each), part in parts}
        found = {name: each for name, each in found.items() if np.count_nonzero(each[0].weight) >= FEWEST_CELLS}
        if not found:
            raise NoOverlap(TOO_FEW_OVERLAP)
        return Differences(
            {name: self.sheets[name].surfaces for name in found},
            {name: each[0] for name, each in found.items()},
            {name: np.zeros_like(each[1]) for name, each in found.items()},
            {name: each[1] for name, each in found.items()},
            replace(self.model, responses={name: self.model.responses[name] for name in found}),
            Ceilings.of_series([self.ceilings], wanted.lever),
            (np.eye(4), np.eye(4)),
        )
