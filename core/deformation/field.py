"""The deformation and its variance in every cell: noise model, smooth spline and local features together."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Array
from ..progress import Progress
from ..selection.criteria import Criterion
from ..selection.search import Selection
from .local import find_features, sharp_estimate
from .noise import NoiseModel, estimate_noise
from .observations import Observations
from .smooth import ITER, Blocks, P, SmoothField, fit_smooth, refined_lattice, select_lattice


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
    """Estimate noise and deformation in turn.

    The first noise model is too large, since it takes some movement for noise. It is enough for a
    stiff first spline, whose residuals show the sharp features and give the final noise model.
    """
    first, selecting, second, refining = progress.split(3, 1, 4, 1)
    first(0, "Estimating the noise")
    cells = np.count_nonzero(observations.measured)
    noise = estimate_noise(observations)
    blocks = Blocks.of(observations, noise)
    smooth = fit_smooth(blocks, refined_lattice(blocks, None), P("IT1", 2), first)
    features = _features(observations, smooth, noise)
    # Windows near the spline's own resolution have lost noise to it.
    noise = estimate_noise(
        _apart(observations, features).minus(smooth.value), math.sqrt(cells / smooth.freedom / P("ABS", 3.0))
    )

    selecting(0, "Selecting the deformation's lattice")
    blocks = Blocks.of(_apart(observations, features), noise)
    selection = select_lattice(blocks, criterion, selecting)
    selecting(1)
    second(0, "Fitting the deformation")
    smooth = fit_smooth(blocks, refined_lattice(blocks, selection), ITER, second)
    features |= _features(observations, smooth, noise)

    refining(0, "Refining locally")
    value, variance, sharp = smooth.value.copy(), smooth.variance.copy(), features.copy()
    if features.any():
        local, local_variance = sharp_estimate(observations, noise, features, 2 * _span_cells(observations, smooth))
        better = ((local - value[features]) ** 2 > 4 * local_variance) | (local_variance < variance[features])
        sharp[features] = better
        variance[features] = np.where(
            better, local_variance, np.maximum(variance[features], np.minimum(local_variance, 1e6))
        )
        value[sharp] = local[better]
    refining(1)
    return Field(value, variance, sharp, smooth, selection, noise)


def _apart(observations: Observations, features: Array) -> Observations:
    """The observations outside the features, unless too few would be left to carry a spline."""
    left = np.count_nonzero(observations.weight[~features])
    return observations.without(features) if left > 0.2 * np.count_nonzero(observations.weight) else observations


def _span_cells(observations: Observations, smooth: SmoothField) -> int:
    return max(2, round(max(smooth.spline.knot_spacing) / observations.grid.step[0]))


def _features(observations: Observations, smooth: SmoothField, noise: NoiseModel) -> Array:
    return find_features(observations.minus(smooth.value), noise, 2 * _span_cells(observations, smooth))
