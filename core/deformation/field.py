"""The deformation and its variance in every cell: noise model, smooth spline and local features together."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.progress import Progress
from ..selection.criteria import Criterion
from ..selection.search import Selection
from .local import find_features, find_steps, refined
from .noise import NoiseModel, estimate_noise, residual_noise
from .observations import Observations
from .smooth import USUAL_SPANS, Blocks, SmoothField, fit_smooth, refined_lattice, select_lattice


@dataclass(frozen=True, eq=False)
class Field:
    """`value` and `variance` hold for measured cells. `sharp` marks those that were refined locally."""

    value: Array
    variance: Array
    sharp: Array
    smooth: SmoothField
    selection: Selection
    noise: NoiseModel


def estimate_field(observations: Observations, criterion: Criterion, progress: Progress) -> Field:
    """Estimate noise, sharp features and the smooth spline in turn.

    The first noise model is too large, since it takes some movement for noise. It is enough for a
    stiff first spline, and each spline's residuals give a better model and show more features.
    """
    first, selecting, second, third, refining = progress.split(3, 1, 3, 2, 1)
    first(0, "Estimating the noise")
    grid, noise = observations.grid, estimate_noise(observations)
    progress()
    span = max(2, round(math.sqrt(grid.size / USUAL_SPANS)))
    features = find_steps(observations, noise, span)

    def blocks() -> Blocks:
        return Blocks.of(_apart(observations, features), noise)

    def review(smooth: SmoothField, largest: int, margin: int) -> tuple[NoiseModel, Array, Array]:
        residuals = observations.minus(smooth.value)
        # Windows near the spline's own resolution have lost noise to it.
        intact = math.sqrt(np.count_nonzero(observations.measured) / smooth.freedom / 3)
        better = residual_noise(_apart(residuals, features), intact, progress)
        progress()
        knots = round(math.sqrt(np.prod(smooth.spline.knot_spacing)) / grid.step[0])
        sharp, wide = find_features(residuals.without(features), better, largest, knots, margin)
        return better, features | sharp, wide

    progress()
    pooled = blocks()
    noise, features, _ = review(fit_smooth(pooled, refined_lattice(pooled, None), 2, first), 4, span)

    selecting(0, "Selecting the deformation's lattice")
    pooled = blocks()
    selection = select_lattice(pooled, criterion, selecting)
    spans = refined_lattice(pooled, selection)
    selecting(1, "Fitting the deformation")
    smooth = fit_smooth(pooled, spans, 4, second)
    noise, features, missed = review(smooth, min(grid.shape) // 2, span // 2)
    smooth = fit_smooth(blocks(), spans, 3, third, smooth.softened(missed, grid))

    refining(0, "Refining locally")
    features &= observations.measured
    value, variance, sharp = smooth.value.copy(), smooth.variance.copy(), features.copy()
    if features.any():
        value[features], variance[features], share = refined(observations, noise, smooth, features, 4 * span, refining)
        sharp[features] = share > 0.5
    refining(1)
    return Field(value, variance, sharp, smooth, selection, noise)


def _apart(observations: Observations, features: Array) -> Observations:
    """The observations outside the features, unless too few would be left to carry a spline."""
    left = np.count_nonzero(observations.weight[~features])
    return observations.without(features) if left > 0.2 * np.count_nonzero(observations.weight) else observations
