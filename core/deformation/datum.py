"""The datum check: what an area that is known not to move says about the errors of the whole map."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..splines.grid import pooled, ratio, spread
from .observations import FEWEST_CELLS, NoOverlap, Observations
from .rigid import RigidFit, RigidModel, observable

BLOCKS = 1500
TRIALS = 400


@dataclass(frozen=True, eq=False)
class Datum:
    """The stable area and what was found on it, in metres.

    `bias` and `spread` are the mean and standard deviation of the map there, after the `alignment`
    if one was removed. `error` is the standard deviation that was added to every cell's own.
    """

    origin: str
    stable: Array
    share: float
    bias: float
    spread: float
    error: float
    alignment: RigidFit | None

    @classmethod
    def of(
        cls, origin: str, stable: Array, measured: Array, value: Array, variance: Array, alignment: RigidFit | None
    ) -> Datum:
        there, share = value[stable].astype(float), np.count_nonzero(stable) / np.count_nonzero(measured)
        return cls(
            origin,
            stable,
            share,
            float(there.mean()),
            float(there.std()),
            datum_error(there, variance[stable]),
            alignment,
        )


@dataclass(frozen=True, eq=False)
class DatumRequest:
    """`stable` marks cells of the frame, or is None for the robust majority. `origin` names it in reports."""

    origin: str
    stable: Array | None
    align: bool

    def applied(self, observations: Observations, model: RigidModel) -> tuple[Array, RigidFit | None]:
        """The stable cells that were measured, and their rigid motion if it is to be removed."""
        stable = stable_majority(observations, model) if self.stable is None else self.stable & observations.measured
        if np.count_nonzero(observations.weight[stable]) < FEWEST_CELLS:
            raise NoOverlap(f"The stable area ({self.origin}) covers almost nothing that was scanned both times.")
        return stable, model.fit(observations, stable) if self.align else None


def stable_majority(observations: Observations, model: RigidModel) -> Array:
    """The cells that move as one rigid body with most of the surface.

    Single blocks show small and sharp movements, and means over several blocks the wide and faint ones.
    """
    grid, weight = observations.grid, observations.weight
    side = max(1, round(math.sqrt(np.count_nonzero(observations.measured) / BLOCKS)))
    sums = [
        pooled(weight * each, side).astype(float)
        for each in (1, observations.value, *np.moveaxis(model.responses, 2, 0))
    ]
    filled = sums[0] > 0
    moving = np.zeros(filled.shape, dtype=bool)
    # Errors of long wavelength have heavy tails, so a wide region must stand out more to count as moving.
    for size, score in ((1, 3.5), (5, 4.5)):
        total, value, *columns = (grid.window_sum(each * ~moving, size)[filled & ~moving] for each in sums)
        scores = np.zeros(filled.shape)
        scores[filled & ~moving] = _robust_scores(np.column_stack(columns) / total[:, None], value / total, total)
        found = np.abs(scores) > score
        if size > 1:  # movement fades out at its rim, so a moving region takes its slopes and a margin with it
            seeds = found | (ratio(grid.window_sum(moving, 3), grid.window_sum(filled, 3)) > 0.6)
            found = grid.grown(ndimage.binary_propagation(seeds, mask=np.abs(scores) > 2), 2)
        if np.count_nonzero(filled & ~(moving | found)) > 0.25 * np.count_nonzero(filled):
            moving |= found
    return spread(~moving, side, grid.shape) & observations.measured


def _robust_scores(design: Array, value: Array, weight: Array) -> Array:
    """Residuals from the rigid motion of the majority (least median of squares), in units of the majority's scatter."""
    design = design[:, observable(design.T @ design / len(design))]
    root = np.sqrt(np.minimum(weight / np.median(weight), 1))
    design, value = design * root[:, None], value * root
    subsets = np.random.default_rng(0).integers(len(value), size=(TRIALS, design.shape[1] + 2))
    trials = (np.linalg.pinv(design[subsets]) @ value[subsets, None])[:, :, 0]
    residual = value - design @ trials[np.median(np.abs(value - trials @ design.T), axis=1).argmin()]
    kept = np.abs(residual) <= np.median(np.abs(residual))
    for _ in range(8):
        residual = value - design @ np.linalg.lstsq(design[kept], value[kept], rcond=None)[0]
        scale = np.median(np.abs(residual[kept])) / 0.6745 + 1e-12
        kept = np.abs(residual) <= max(3.5 * scale, np.median(np.abs(residual)))
    return residual / scale


def datum_error(value: Array, variance: Array) -> float:
    """The standard deviation to add so that the intervals hold zero on stable cells.

    It is at least the bias there, and enough to bring 95 % of those cells within their interval.
    """
    step = max(1, len(value) // 100_000)
    value, variance = value[::step].astype(float), variance[::step].astype(float)
    needed = float(np.quantile(value**2 / 1.96**2 - variance, 0.95))
    return math.sqrt(max(needed, float(np.mean(value)) ** 2, float(np.mean(value**2) - np.mean(variance))))
