"""The strongest ways in which a site deforms over time, and how well it repeats itself apart from those.

A misfit is new in every epoch, while a deformation follows time, the season or a load. So a combination of the epochs that
follows those shows a deformation far more clearly than any pair does.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from ..base.arrays import weighted_quantile
from ..registration.squares import Squares
from ..splines.grid import ratio
from .drivers import Drivers
from .motions import Motions
from .stack import Combination
from .time_model import TimeModel
from .timeline import FREEDOM

MOST_PATTERNS = 3
#: A further pattern counts if its square is so many times the largest that noise would give.
CLEAR = 1.5
#: The misfit of a pair is at most so many times the scatter of one epoch on nine tenths of the site, by weight.
REPEATED = 2.0


@dataclass(frozen=True, eq=False)
class Patterns:
    """Each of the `combinations` has the errors of one pair. `misfit` is a ceiling of that, or infinite if not known."""

    combinations: list[Combination]
    misfit: float

    @classmethod
    def of(cls, motions: Motions, squares: Squares, drivers: Drivers) -> Patterns:
        """The principal components of what the motions leave, within the span of a cubic, the cycle and the loads."""
        model = TimeModel(cycle=int(drivers.shows_a_cycle), loads=tuple((name, 2) for name in drivers.loads))
        design = model.with_spline(3, drivers.times).design(drivers)
        basis, weights = orth(design - design.mean(axis=0), 1e-6), motions.weights.astype(float)
        centred = motions.residuals - ratio(np.sum(weights * motions.residuals, axis=0), weights.sum(axis=0))
        ways, sizes, _ = np.linalg.svd(basis.T @ (centred * np.sqrt(weights)), full_matrices=False)
        clear = np.count_nonzero(sizes**2 > CLEAR * (math.sqrt(len(squares)) + math.sqrt(len(sizes))) ** 2)
        courses = basis @ ways[:, : min(max(clear, 1), MOST_PATTERNS)]
        design, used = np.column_stack([courses, np.ones(len(drivers))]), np.ones(len(drivers), dtype=bool)
        combinations = [Combination(design, math.sqrt(2) * each, used) for each in np.eye(design.shape[1])[:-1]]
        if len(drivers) - 1 - basis.shape[1] < FREEDOM:
            return cls(combinations, math.inf)
        total = weights @ squares.links
        windows = ratio((weights * centred) @ squares.links, total)
        left = (windows - basis @ (basis.T @ windows)) ** 2 * len(drivers) / (len(drivers) - 1 - basis.shape[1])
        excess = ratio(np.sum((total > 0) * (left - ratio(1.0, total)), axis=0), np.count_nonzero(total, axis=0))
        return cls(combinations, REPEATED * math.sqrt(max(weighted_quantile(excess, total.sum(axis=0), 0.9), 1e-14)))
