"""The stable majority: the part of a site that differs between two epochs as one rigid body does."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from ..base.arrays import Array
from ..cells.observations import Observations
from ..splines.grid import pooled, spread
from .rigid import RigidModel, observable

BLOCKS, TRIALS = 1500, 1000
#: A block is judged in a window of so many blocks a side, so that a faint but wide movement stands out.
POOLED = 3
#: The majority is at least this share of the blocks.
LEAST_SHARE = 0.4
#: A block has moved beyond so many standard deviations, and takes its neighbours beyond the second with it.
MOVED, MOVING_WITH = 4.0, 2.0
#: The weight of the registration as given. Of two facing walls that disagree, the one that stayed is then stable.
TRUST = 0.25


def stable_majority(
    observations: Mapping[str, Observations], model: RigidModel, misfit: float, plausible: float
) -> dict[str, Array]:
    """The cells of each sheet that follow the rigid motion of the majority.

    `misfit` is the standard deviation by which stable blocks may stray from it. Where the motion would explain more
    than is `plausible` for a registration on only a minority of the blocks, those have moved instead.
    """
    area = sum(each.area for each in observations.values())
    sides, filled, rows = [], [], []
    for name, each in observations.items():
        sides.append(max(1, round(math.sqrt(area / BLOCKS) / each.grid.step[0])))
        terms = 1, each.value, *np.moveaxis(model.responses[name], 2, 0)
        sums = [pooled(each.weight * term, sides[-1]).astype(float) for term in terms]
        filled.append(sums[0] > 0)
        total, *others = (each.grid.window_sum(term, POOLED)[filled[-1]] for term in sums)
        rows.append([1 / total, *(term / total for term in others)])
    white, value, *columns = np.concatenate(rows, axis=1)
    design = np.column_stack(columns)
    deviation = np.sqrt(np.maximum(white, max(np.median(white), misfit**2)))
    effect, scale = _majority_motion(design, value, deviation, np.ones(len(value), dtype=bool))
    if 0 < np.mean(beyond := np.abs(effect) > plausible) < 1 - LEAST_SHARE:
        effect, scale = _majority_motion(design, value, deviation, ~beyond)
    scores = (value - effect) / (scale * deviation)
    cores, regions = [], []
    for each, full, part in zip(observations.values(), filled, np.split(scores, np.cumsum([*map(np.sum, filled)]))):
        sizes = np.zeros(full.shape)
        sizes[full] = np.abs(part)
        cores.append(sizes > MOVED)
        # Movement fades out at its rim, so a moving region takes its slopes and a margin with it.
        regions.append(each.grid.grown(ndimage.binary_propagation(cores[-1], mask=sizes > MOVING_WITH), 1))
    stable = sum(np.count_nonzero(full & ~each) for full, each in zip(filled, regions))
    moving = regions if stable > LEAST_SHARE / 2 * len(value) else cores
    return {
        name: spread(~own, side, each.grid.shape) & each.measured
        for (name, each), own, side in zip(observations.items(), moving, sides)
    }


def _majority_motion(design: Array, value: Array, deviation: Array, usable: Array) -> tuple[Array, float]:
    """The effect of the majority's motion on each block, and the majority's scatter in units of `deviation`.

    Motions through a few random blocks are tried. The least quantile of their residuals gives the scatter
    (Rousseeuw, 1984), and the motion that leaves the most blocks within it is refined with Tukey's biweight.
    """
    design = design[:, observable(design[usable].T @ design[usable] / usable.sum())]
    terms, wanted = design[usable] / deviation[usable, None], value[usable] / deviation[usable]
    # Drawing by leverage gives a small wall its say in the direction that only it shows.
    leverage = np.sum(terms * np.linalg.pinv(terms).T, axis=1) + 1e-12
    subsets = np.random.default_rng(0).choice(len(terms), (TRIALS, terms.shape[1] + 2), p=leverage / leverage.sum())
    trials = (np.linalg.pinv(terms[subsets]) @ wanted[subsets, None])[:, :, 0]
    residuals = np.abs(wanted - trials @ terms.T)
    scale = max(float(np.quantile(residuals, LEAST_SHARE, axis=1).min() / ndtri(0.5 + LEAST_SHARE / 2)), 1)
    misses, sizes = (np.minimum(each / scale, MOVING_WITH) ** 2 for each in (residuals, np.abs(trials @ terms.T)))
    motion = trials[np.sum(misses + TRUST * sizes, axis=1).argmin()]
    for _ in range(10):
        left = wanted - terms @ motion
        root = np.maximum(1 - (left / (MOVED * scale)) ** 2, 0)
        motion = motion + np.linalg.lstsq(terms * root[:, None], left * root, rcond=1e-3)[0]
        scale = max(float(np.median(np.abs(left[root > 0]))) / 0.6745, 1) if root.any() else scale
    return design @ motion, scale
