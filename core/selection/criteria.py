"""The criteria that rank candidate splines. A new criterion is one more entry of `CRITERIA`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..arrays import Array
from ..errors import SplineDeformError


@dataclass(frozen=True)
class Evidence:
    """What a criterion may ask about one fitted candidate.

    `residual_sum` runs over all `dimensions` fitted coordinates of all `points`. For criteria that
    need the points, `designs` yields the design matrix in chunks of rows, and `sigma` is the standard
    deviation of one coordinate.
    """

    residual_sum: float
    points: int
    control_points: int
    dimensions: int = 1
    designs: Callable[[], Iterable[sparse.csr_matrix]] | None = None
    sigma: float | None = None

    @property
    def observations(self) -> int:
        return self.dimensions * self.points

    @property
    def unknowns(self) -> int:
        """The control points' coordinates and the variance."""
        return self.dimensions * self.control_points + 1


@dataclass(frozen=True)
class Criterion:
    """A score to minimise, on the scale of -2 ln(likelihood), so that differences give model weights."""

    name: str
    label: str
    score: Callable[[Evidence], float]
    needs_points: bool = False


def _penalised(evidence: Evidence, charge: float) -> float:
    n = evidence.observations
    if evidence.unknowns >= n:
        return math.inf
    return n * math.log(evidence.residual_sum / n) + charge * evidence.unknowns


def aic(evidence: Evidence) -> float:
    """Akaike's criterion, n ln(RSS / n) + 2 K."""
    return _penalised(evidence, 2)


def aicc(evidence: Evidence) -> float:
    """AIC + 2 K (K + 1) / (n - K - 1), which matters below 40 observations an unknown."""
    n, k = evidence.observations, evidence.unknowns
    return aic(evidence) + 2 * k * (k + 1) / (n - k - 1) if n > k + 1 else math.inf


def bic(evidence: Evidence) -> float:
    """Schwarz's criterion, n ln(RSS / n) + K ln n."""
    return _penalised(evidence, math.log(evidence.observations))


CRITERIA = {
    each.name: each
    for each in (
        Criterion("bic", "BIC", bic),
        Criterion("aic", "AIC", aic),
        Criterion("aicc", "AICc", aicc),
    )
}
DEFAULT_CRITERION = "bic"


def criterion_named(name: str) -> Criterion:
    if name not in CRITERIA:
        raise SplineDeformError(f"There is no criterion {name!r}. Choose from {', '.join(CRITERIA)}.")
    return CRITERIA[name]


def model_weights(scores: Array) -> Array:
    """The support for each candidate, exp(-score / 2), scaled to add up to 1."""
    scores = np.asarray(scores, dtype=float)
    if not np.isfinite(scores).any():
        return np.full(len(scores), 1 / len(scores))
    weights = np.exp((scores.min() - scores) / 2)
    return weights / weights.sum()
