"""Averaging the differences on each side of a step apart, where the deformation has detail.

A level that is switched on for a step passes the noise beside the step too. So the differences are averaged
again, with linear B-spline weights that are dilated from pass to pass, but only among cells that the detail
shows to be alike. This is adaptive weights smoothing (Polzehl and Spokoiny, 2000).
"""

from __future__ import annotations

import itertools

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress
from ..splines.grid import ratio
from .observations import Observations

#: Two cells lose most of their weight for each other if they differ by so many standard deviations.
ALIKE = 1.25
#: After the first pass, neighbours share cells. This share of their weights is then independent.
INDEPENDENT = 0.4
#: The data chose which cells were averaged, so the mean has this many times the variance that its weights give.
SELECTED = 3.0


def kept_to_steps(
    observations: Observations,
    nugget: float,
    value: Array,
    variance: Array,
    gains: list[Array | None],
    progress: Progress,
) -> tuple[Array, Array]:
    """The estimate `value` and its `variance`, improved as far as the levels with these `gains` are switched on."""
    by_level = [each for each in gains[-2::-1] if each is not None]
    if not by_level:
        return value, variance
    mean, weight = observations.value, observations.weight / np.float32(nugget)
    spread, periodic = variance, observations.grid.periodic
    mean, weight = _averaged(mean, weight, value, spread, 1, periodic, 1.0)
    mean, weight = _averaged(mean, weight, value, spread, 1, periodic, INDEPENDENT)
    reach, final = gains[-1], variance
    for k, gain in enumerate(by_level):
        progress()
        mean, weight = _averaged(mean, weight, value, spread, 2 ** (k + 1), periodic, INDEPENDENT)
        reach = gain if reach is None else np.maximum(reach, gain)
        # Beyond the finest level, the mean takes over only where it is the more precise.
        share = reach * (np.clip(variance * weight - 1, 0, 1) if k else weight > 0)
        value = value + share * (mean - value)
        spread = variance / np.maximum(variance * weight, 1)
        final = final + share * (np.minimum(variance, SELECTED * spread) - final)
    return value, final


def _averaged(
    mean: Array, weight: Array, guide: Array, variance: Array, step: int, periodic: bool, independent: float
) -> tuple[Array, Array]:
    """One pass over the eight neighbours `step` cells away: the new means and their weights."""
    padded = np.pad(np.array([mean, weight, guide, variance], dtype=np.float32), ((0, 0), (step, step), (0, 0)))
    padded = np.pad(padded, ((0, 0), (0, 0), (step, step)), "wrap" if periodic else "constant")
    total, mass, squares = np.zeros((3, *mean.shape), dtype=np.float32)
    for du, dv in itertools.product(range(3), repeat=2):
        means, weights, guides, variances = padded[:, du * step :, dv * step :][:, : mean.shape[0], : mean.shape[1]]
        distance = (guides - guide) ** 2 / (np.float32(2 * ALIKE**2) * (variance + variances) + np.float32(1e-24))
        share = np.exp(-np.minimum(distance, 30)) * np.float32(0.5 ** (abs(du - 1) + abs(dv - 1)))
        counted = share * weights
        total += counted * means
        mass += counted
        squares += share * counted
    # An empty cell that is like none of its neighbours keeps its estimate.
    found = squares > 1e-6 * mass
    better = independent * found * ratio(mass, squares) * mass
    return np.where(found, ratio(total, mass), guide), np.maximum(better, weight)
