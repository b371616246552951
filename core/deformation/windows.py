"""Weighted means of the observations in half-overlapping square windows of every size."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..base.arrays import Array
from ..splines.grid import pooled, ratio, spread
from .observations import Observations

#: A window takes part in differences if this share of its cells is measured.
FILLED = 0.6


class Differences(NamedTuple):
    """Values and their uncorrelated variances, which are infinite where a window is missing."""

    value: Array
    variance: Array


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows of `size` x `size` cells, one starting at every `stride`-th cell.

    `weight` is one over the uncorrelated variance of `mean`, and `cells` counts the measured cells.
    """

    size: int
    mean: Array
    weight: Array
    cells: Array

    @property
    def stride(self) -> int:
        return max(1, self.size // 2)

    def differences(self, order: int, direction: tuple[int, int], skip: int = 1) -> Differences:
        """Differences of this order between windows that lie side by side, at every `skip`-th place."""
        lag = self.size // self.stride
        starts = [-order * lag * min(step, 0) for step in direction]
        counts = [max(length - order * lag * abs(step), 0) for length, step in zip(self.mean.shape, direction)]
        value = variance = np.float32(0)
        with np.errstate(divide="ignore"):
            for k in range(order + 1):
                firsts = [start + k * lag * step for start, step in zip(starts, direction)]
                at = tuple(slice(first, first + count, skip) for first, count in zip(firsts, counts))
                factor = (-1) ** k * math.comb(order, k)
                value = value + factor * self.mean[at]
                variance = variance + factor**2 / (self.weight[at] * (self.cells[at] >= FILLED * self.size**2))
        return Differences(np.asarray(value), np.asarray(variance))

    def footprint(self, chosen: Array, shape: tuple[int, ...]) -> Array:
        """The cells that lie in any of the chosen windows."""
        if self.size > 1:
            chosen = chosen.copy()
            chosen[1:] |= chosen[:-1].copy()
            chosen[:, 1:] |= chosen[:, :-1].copy()
        return spread(chosen, self.stride, shape)


def windows(observations: Observations, largest: int, smallest: int = 1) -> Iterator[Windows]:
    """Windows of 1, 2, 4, ... cells, from `smallest` to `largest`."""
    weight, cells = observations.weight, observations.measured.astype(np.float32)
    if smallest == 1:
        yield Windows(1, observations.value, weight, cells)
    sums, size = [weight * observations.value, weight, cells], 2
    while size <= largest:
        if size >= smallest:
            total, weight, cells = (_with_next(each) for each in sums)
            yield Windows(size, ratio(total, weight), weight, cells)
        sums, size = [pooled(each) for each in sums], 2 * size


def _with_next(blocks: Array) -> Array:
    rows = blocks.copy()
    rows[:-1] += blocks[1:]
    both = rows.copy()
    both[:, :-1] += rows[:, 1:]
    return both
