"""Estimating the AR(1) correlation of a curve's noise while its complexity is still unknown."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from scipy import optimize

from ..base.progress import Progress
from ..selection.criteria import Evidence, bic
from .curves import CurveProblem
from .whitening import Whitening

STRONGEST = 0.999


def estimate_correlation(problem: CurveProblem, sizes: Sequence[int], progress: Progress) -> float:
    """The correlation of the pair of correlation and candidate with the best BIC.

    No single candidate's residuals will do: a small one leaves signal in them, which looks like
    correlation, and a large one takes correlation for signal. The likelihood weighs the two.
    """
    results = []
    for size in sizes:
        results.append(_likeliest(problem, size))
        progress(len(results) / len(sizes), "Estimating the correlation")
    return min(results)[1]


def _likeliest(problem: CurveProblem, size: int) -> tuple[float, float]:
    """One candidate's BIC and correlation at the maximum of the exact Gaussian likelihood."""
    count, dimensions = len(problem.points), problem.points[0].size
    if problem.corrections:
        problem = replace(problem, parameters=problem.fit(size).parameters, corrections=0)

    def score(stretched: float) -> float:
        whitening = Whitening.of(count, math.tanh(stretched))
        fit = replace(problem, whitening=whitening).fit(size)
        return (
            bic(Evidence(fit.residual_sum, count, fit.supported, dimensions)) + dimensions * whitening.log_determinant
        )

    if score(0) == math.inf:
        return math.inf, 0.0
    limit = math.atanh(STRONGEST)
    best = optimize.minimize_scalar(score, bounds=(-limit, limit), method="bounded", options={"xatol": 0.01})
    return float(best.fun), math.tanh(best.x)
