"""The differences of a whole site in squares of about equal size, from which any part's rigid motion follows quickly.

A motion is the amounts m of three shifts, three rotations and any distortion, and changes a cell by a'm. A square keeps
the weighted means of a, of the difference d, and of their products, so that the relief within it still shows a shift
along the surface.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..base.arrays import Array
from ..base.sheets import is_member
from ..cells.observations import Observations
from ..splines.grid import pooled, ratio, spread

SQUARES = 1500
#: A misfit is smooth, so the squares of one patch share theirs. A site has about so many patches.
PATCHES = 25
#: A motion is observable if at least this share of it shows along the normal, or so many times less on wide relief.
LEAST_RESPONSE, GENTLE = 0.05, 10.0
#: The prior gives way to a motion of more than so many standard deviations.
CLEARLY = 3.0
#: A sheet's position is not fixed if it shows this share of a motion that was not observed.
UNFIXED = 0.2


@dataclass(frozen=True, eq=False)
class Estimate:
    """The `amounts` of a motion and their covariance. The columns of `loose` are the directions not fixed."""

    amounts: Array
    covariance: Array
    loose: Array


@dataclass(frozen=True, eq=False)
class Squares:
    """The squares that hold differences.

    `means` and `products` are those of (a, d), `noise` is the variance of the mean of d, and `share` the share of the
    whole area. `numbers` holds, for each sheet, the side of a square in cells and the grid of their numbers, with -1
    for none. `links` joins each square to itself and to its neighbours on the same sheet.
    """

    means: Array
    products: Array
    noise: Array
    share: Array
    sheet: Array
    patch: Array
    links: sparse.csr_matrix
    numbers: dict[str, tuple[int, Array]]

    @classmethod
    def of(cls, observations: Mapping[str, Observations], responses: Mapping[str, Array]) -> Squares:
        """`responses` holds a for the cells of each sheet, shape (rows, columns, terms)."""
        length, numbers, parts, pairs, count = square_side(observations), {}, [], [], 0
        whole = sum(each.area for each in observations.values())
        for k, (name, each) in enumerate(observations.items()):
            # A pipe that shifts comes nearer on one side and recedes on the other, so its sides are judged apart.
            # Each has its own misfit too, since one that went all round would cancel in a shift.
            slender = is_member(name) and each.grid.periodic
            side = max(
                1, min(round(length / each.grid.step[0]), each.grid.shape[1] // 3 if slender else each.grid.size)
            )
            sums = _sums(each, responses[name], side)
            row, column = np.nonzero(sums[..., 0, 0] > 0)
            number = np.full(sums.shape[:2], -1)
            number[row, column] = count + np.arange(len(row))
            across = max(1, round(math.sqrt(whole / PATCHES) / (side * each.grid.step[0])))
            patch = (k << 32) + (row // across << 16) + column // (1 if slender else across)
            area = pooled(each.measured, side)[row, column] * each.grid.step[0] ** 2
            parts.append((sums[row, column], area, np.full(len(row), k), patch))
            pairs += (
                [_neighbours(x, False) for x in number.T[..., None]]
                if slender
                else [_neighbours(number, each.grid.periodic)]
            )
            numbers[name], count = (side, number), count + len(row)
        sums, area, sheet, patch = (np.concatenate(each) for each in zip(*parts))
        first, second = np.concatenate(pairs, axis=1)
        links = sparse.csr_matrix((np.ones(len(first)), (first, second)), (count, count)).sign()
        weight = sums[:, 0, 0]
        means, products = sums[:, 0, 1:] / weight[:, None], sums[:, 1:, 1:] / weight[:, None, None]
        noise = _noise(means, 1 / weight, sheet, links)
        patch = np.unique(patch, return_inverse=True)[1]
        return cls(means, products, noise, area / area.sum(), sheet, patch, links, numbers)

    def __len__(self) -> int:
        return len(self.share)

    @property
    def terms(self) -> int:
        """The number of amounts in a motion."""
        return self.means.shape[1] - 1

    @property
    def everything(self) -> Array:
        """All of them, as a choice."""
        return np.ones(len(self), dtype=bool)

    @cached_property
    def windows(self) -> tuple[Array, Array]:
        """The means and the noise of each square together with its neighbours, where a faint movement stands out."""
        total = self.links @ (1 / self.noise)
        return self.links @ (self.means / self.noise[:, None]) / total[:, None], 1 / total

    @cached_property
    def pairs(self) -> Array:
        """The numbers of the two squares of each link, shape (2, n)."""
        return np.array(self.links.nonzero())

    @cached_property
    def _relief(self) -> Array:
        """The covariance of (a, d) within each square."""
        return self.products - self.means[:, :, None] * self.means[:, None]

    def residuals(self, amounts: Array) -> Array:
        """What a motion leaves in each window. For several motions, shape (n, terms), there is a row for each."""
        means = self.windows[0]
        return means[:, -1] - amounts @ means[:, :-1].T

    def moments(self, chosen: Array) -> Array:
        """The mean of a a' over the area of the chosen squares."""
        return np.tensordot(self.share * chosen, self.products, 1)[:-1, :-1] / max(self.share @ chosen, 1e-30)

    def unexplained(self, motions: Array, chosen: Array) -> Array:
        """For each of several motions, the mean square of what it leaves in each window.

        A wrong shift along the surface hardly changes a window's mean, but it shows in the relief. So what a shift of
        the chosen squares of its patch would explain counts too.
        """
        weights = self.weights(chosen, 0)
        sums, total = self.by_patch(weights, self._relief), self.by_patch(weights, np.ones(len(self))) + 1e-30
        left = sums[:, :3, -1:] - sums[:, :3, :-1] @ motions.T
        shifts = np.linalg.solve(sums[:, :3, :3] + LEAST_RESPONSE**2 * total[:, None, None] * np.eye(3), left)
        explained = np.maximum(np.sum(left * shifts, axis=1).T - 3, 0) / total  # noise alone explains 3
        return self.residuals(motions) ** 2 + explained[:, self.patch]

    def weights(self, chosen: Array, misfit: float) -> Array:
        """A misfit does not average out, so the larger it is, the more evenly the area counts."""
        return chosen / (self.noise + misfit**2 / np.minimum(len(self) * self.share, 1))

    def by_patch(self, weights: Array, values: Array) -> Array:
        """The weighted sum of the squares' values over each patch."""
        return _grouped(self.patch, weights, values, self.patch.max() + 1)

    def fit(self, chosen: Array, misfit: float, prior: float, start: Estimate | None = None) -> Estimate:
        """The motion of the chosen squares, by least squares with the registration as given for a prior.

        The squares of each patch share a `misfit`, and each amount has the `prior`; both are standard deviations. The
        prior gives way to a motion that is clearly larger. A direction that the squares fix less well than the prior
        does stays loose. With a `start`, only its loose directions are fitted.
        """
        # The slopes of a fitted shape have noise, which mimics fine relief but averages out over a square.
        shares, means = self.share * chosen / max(self.share @ chosen, 1e-30), self.means[:, :-1]
        moments = self.moments(chosen)
        shown = moments + GENTLE**2 * (means.T * shares) @ means
        if start is None:
            basis = about_own_centre(moments)  # a long slide over gentle relief is no part of a tilt
            start = Estimate(np.zeros(self.terms), prior**2 * basis @ basis.T, basis)
        seen, loose = observable(shown, start.loose)
        weights = self.weights(chosen, misfit)
        total, shared = np.tensordot(weights, self.products, 1), misfit * self.by_patch(weights, means)
        solver = np.linalg.solve(seen.T @ total[:-1, :-1] @ seen, seen.T)
        variances, ways = np.linalg.eigh(solver @ (total[:-1, :-1] + shared.T @ shared) @ solver.T)
        found, ways = ways.T @ solver @ (total[:-1, -1] - total[:-1, :-1] @ start.amounts), seen @ ways
        expected = np.maximum(found**2 - CLEARLY**2 * variances, prior**2)
        if not (fixed := variances < expected).any():
            return start
        gain = fixed * expected / (expected + variances)
        covariance = start.covariance + (ways * fixed * (gain * variances - prior**2)) @ ways.T
        return Estimate(start.amounts + ways @ (gain * found), covariance, np.hstack([loose, ways[:, ~fixed]]))

    def sizes(self, amounts: Array) -> Array:
        """The root mean square of a motion's effect on each sheet."""
        effects = self.share * np.abs(self.products[:, :-1, :-1] @ amounts @ amounts)
        return np.sqrt(ratio(*(np.bincount(self.sheet, each, len(self.numbers)) for each in (effects, self.share))))

    def unfixed(self, motion: Estimate) -> Array:
        """The sheets on which the loose directions of a motion show."""
        return sum((self.sizes(each) ** 2 for each in motion.loose.T), np.zeros(len(self.numbers))) > UNFIXED**2

    def cells(self, chosen: Array, name: str, measured: Array) -> Array:
        """The measured cells of one sheet that lie in the chosen squares."""
        side, number = self.numbers[name]
        return spread(np.append(chosen, False)[number], side, measured.shape) & measured

    def touching(self, cells: Mapping[str, Array]) -> Array:
        """The squares that hold any of these cells of each sheet."""
        return np.concatenate([pooled(cells[name], side)[own >= 0] > 0 for name, (side, own) in self.numbers.items()])


def about_own_centre(moments: Array) -> Array:
    """As columns, three shifts, and the other terms made not to shift the part with these mean products of a."""
    basis = np.eye(len(moments))
    seen = observable(moments, basis[:, :3])[0]
    basis[:, 3:] -= seen @ np.linalg.solve(seen.T @ moments @ seen, seen.T @ moments[:, 3:])
    return basis


def observable(moments: Array, directions: Array, least: float = LEAST_RESPONSE) -> tuple[Array, Array]:
    """The combinations of some directions that show on a part with these mean products of a, and those that do not."""
    sizes, axes = np.linalg.eigh(directions.T @ moments @ directions)
    return directions @ axes[:, sizes >= least**2], directions @ axes[:, sizes < least**2]


def square_side(observations: Mapping[str, Observations]) -> float:
    """About the side of a square, in metres. A small scan has fewer squares, so that a slope stands out in them."""
    cells = sum(np.count_nonzero(each.weight) for each in observations.values())
    count = min(SQUARES, 12 * math.sqrt(cells), cells / 2)
    return math.sqrt(sum(each.area for each in observations.values()) / count)


def _sums(observed: Observations, responses: Array, side: int) -> Array:
    """The weighted sums of the products of (1, a, d) in each square of a sheet, shape (rows, columns, n, n)."""
    rows, columns = (math.ceil(each / side) for each in observed.grid.shape)
    count = responses.shape[2] + 2
    sums, width = np.zeros((rows, columns, count, count)), observed.grid.shape[1]
    # Beside a steep step the fitted shape has slopes that the surface has not, which would seem to fix a shift.
    # Steps that most of a sheet has, as sheet piles do, are its ordinary noise.
    steps = np.broadcast_to(observed.step_variance, observed.grid.shape)
    usual = np.median(steps[observed.measured]) if observed.measured.any() else 0
    weight = observed.weight / (1 + observed.weight * np.maximum(steps - usual, 0))
    for row in range(rows):
        own, terms = slice(row * side, (row + 1) * side), np.zeros((columns * side, side, count))
        root = np.sqrt(weight[own]).T[..., None]
        values = np.ones_like(root), responses[own].swapaxes(0, 1), observed.value[own].T[..., None]
        terms[:width, : root.shape[1]] = root * np.concatenate(values, axis=2)
        terms = terms.reshape(columns, -1, count)
        sums[row] = terms.swapaxes(1, 2) @ terms
    return sums


def _neighbours(number: Array, periodic: bool) -> Array:
    """The pairs of squares that touch or are the same, shape (2, n)."""
    padded = np.pad(number, 1, constant_values=-1)
    if periodic:
        padded[1:-1, [0, -1]] = number[:, [-1, 0]]
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)
    pairs = np.array([number.repeat(9), around.ravel()])
    return pairs[:, np.all(pairs >= 0, axis=0)]


def _noise(means: Array, white: Array, sheet: Array, links: sparse.csr_matrix) -> Array:
    """The variance of each square: that of its points, raised on each sheet as far as neighbours typically disagree.

    That takes in rough and correlated noise. A smooth change is the same in a square and in the mean round it, and
    what a shift over the relief explains is taken off.
    """
    others = np.maximum(links @ np.ones(len(white)) - 1, 1)
    gaps = means - (links @ means - means) / others[:, None]
    gaps /= np.sqrt(white + (links @ white - white) / others**2)[:, None]
    shifted = gaps[:, -1] - gaps[:, :3] @ np.linalg.lstsq(gaps[:, :3], gaps[:, -1], rcond=None)[0]
    ratios = min(gaps[:, -1] ** 2, shifted**2, key=np.median)
    inner = [ratios[(sheet == k) & (others == 8)] for k in range(sheet.max() + 1)]
    return white * np.array([max(np.median(each) / 0.455, 1) if len(each) > 8 else 1 for each in inner])[sheet]


def _grouped(group: Array, weight: Array, values: Array, count: int) -> Array:
    """The weighted sum of the values in each group."""
    sums = sparse.csr_matrix((weight.astype(float), (group, np.arange(len(group)))), (count, len(group)))
    return (sums @ values.reshape(len(group), -1)).reshape(count, *values.shape[1:])
