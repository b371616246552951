"""The datum check: what an area that is known not to move says about the errors of the whole map."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..base.arrays import Array
from ..base.errors import NoOverlap
from ..splines.grid import pooled, ratio, spread
from .observations import FEWEST_CELLS, Observations
from .rigid import RigidFit, RigidModel, observable
from .significance import Z95

BLOCKS = 1500
TRIALS = 400


@dataclass(frozen=True, eq=False)
class Datum:
    """The stable area and what was found on it, in metres.

    `bias` and `spread` are the mean and standard deviation of the map there, after the `alignment`
    if one was removed. `error` is the standard deviation that was added to every cell's own.
    """

    origin: str
    stable: dict[str, Array]
    share: float
    bias: float
    spread: float
    error: float
    alignment: RigidFit | None

    @classmethod
    def of(
        cls,
        origin: str,
        stable: dict[str, Array],
        measured: int,
        estimates: Mapping[str, tuple[Array, Array]],
        alignment: RigidFit | None,
    ) -> Datum:
        """From the value and the variance of each sheet's cells, of which so many were `measured` in all."""
        value, variance = np.concatenate(
            [[each[stable[name]] for each in pair] for name, pair in estimates.items()], axis=1, dtype=float
        )
        bias, scatter = float(value.mean()), float(value.std())
        return cls(origin, stable, len(value) / measured, bias, scatter, datum_error(value, variance), alignment)


@dataclass(frozen=True, eq=False)
class DatumRequest:
    """`stable` marks the cells of each sheet, or is None for the robust majority. `origin` names it in reports."""

    origin: str
    stable: dict[str, Array] | None
    align: bool

    def applied(
        self, observations: Mapping[str, Observations], model: RigidModel
    ) -> tuple[dict[str, Array], RigidFit | None]:
        """The stable cells that were measured, and their rigid motion if it is to be removed."""
        wanted = self.stable or stable_majority(observations, model)
        stable = {name: wanted[name] & each.measured for name, each in observations.items()}
        if sum(np.count_nonzero(each.weight[stable[name]]) for name, each in observations.items()) < FEWEST_CELLS:
            raise NoOverlap(f"The stable area ({self.origin}) covers almost nothing that was scanned both times.")
        return stable, model.fit(observations, stable) if self.align else None


def stable_majority(observations: Mapping[str, Observations], model: RigidModel) -> dict[str, Array]:
    """The cells that move as one rigid body with most of the site.

    Single blocks show small and sharp movements, and means over several blocks the wide and faint ones.
    """
    area = sum(np.count_nonzero(each.measured) * each.grid.step[0] ** 2 for each in observations.values())
    grids, sides, sums = [each.grid for each in observations.values()], [], []
    for name, each in observations.items():
        sides.append(max(1, round(math.sqrt(area / BLOCKS) / each.grid.step[0])))
        terms = 1, each.value, *np.moveaxis(model.responses[name], 2, 0)
        sums.append([pooled(each.weight * term, sides[-1]).astype(float) for term in terms])
    filled = [each[0] > 0 for each in sums]
    still = filled
    # Errors of long wavelength have heavy tails, so a wide region must stand out more to count as moving.
    for size, score in ((1, 3.5), (5, 4.5)):
        total, value, *columns = np.concatenate(
            [[grid.window_sum(term * kept, size)[kept] for term in own] for grid, own, kept in zip(grids, sums, still)],
            axis=1,
        )
        scores = _robust_scores(np.column_stack(columns) / total[:, None], value / total, total)
        parts, left = np.split(np.abs(scores), np.cumsum([each.sum() for each in still])), []
        for grid, full, kept, part in zip(grids, filled, still, parts):
            sizes = np.zeros(kept.shape)
            sizes[kept] = part
            found = sizes > score
            if size > 1:  # movement fades out at its rim, so a moving region takes its slopes and a margin with it
                seeds = found | (ratio(grid.window_sum(full & ~kept, 3), grid.window_sum(full, 3)) > 0.6)
                found = grid.grown(ndimage.binary_propagation(seeds, mask=sizes > 2), 2)
            left.append(kept & ~found)
        if sum(map(np.count_nonzero, left)) > 0.25 * sum(map(np.count_nonzero, filled)):
            still = left
    return {
        name: spread(kept, side, each.grid.shape) & each.measured
        for (name, each), kept, side in zip(observations.items(), still, sides)
    }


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
    needed = float(np.quantile(value**2 / Z95**2 - variance, 0.95))
    return math.sqrt(max(needed, float(np.mean(value)) ** 2, float(np.mean(value**2) - np.mean(variance))))
