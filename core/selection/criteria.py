"""The criteria that rank candidate splines. A new criterion is one more entry of `CRITERIA`."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..base.arguments import positive_number
from ..base.arrays import Array
from ..base.errors import SplineDeformError
from .bhattacharyya import Designs, overlap_penalty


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
    designs: Designs | None = None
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

    def charge(self, observations: float) -> float:
        """What it charges for one more parameter of a small model among so many observations."""
        count = max(round(observations), 20)
        return self.score(Evidence(count, count, 3)) - self.score(Evidence(count, count, 2))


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


def structural_risk(residual_sum: float, points: int, vc_dimension: float) -> float:
    """Vapnik's bound on the mean squared prediction error, in the form of Cherkassky and Mulier.

    With l points and p = vc_dimension / l, R = (RSS / l) / (1 - sqrt(p - p ln p + ln(l) / (2 l))).
    It is infinite where the denominator is not positive.
    """
    mean_square = positive_number(residual_sum, "residual_sum") / positive_number(points, "points")
    p = positive_number(vc_dimension, "vc_dimension") / points
    if p >= 1:
        return math.inf
    margin = 1 - math.sqrt(p - p * math.log(p) + math.log(points) / (2 * points))
    return mean_square / margin if margin > 0 else math.inf


def srm(evidence: Evidence) -> float:
    """Structural risk minimisation, n ln R. The VC dimension of a linear space is its number of functions."""
    risk = structural_risk(evidence.residual_sum, evidence.points, max(evidence.control_points, 1))
    return evidence.observations * math.log(risk)


def bfit(evidence: Evidence) -> float:
    """Thacker's B-fitting, 8 B. On many points it charges only 0.24 for a parameter, and so overfits."""
    if evidence.designs is None or evidence.sigma is None:
        raise SplineDeformError("B-fitting needs the points and the standard deviation of their noise.")
    penalty = overlap_penalty(evidence.designs, evidence.control_points)
    return evidence.residual_sum / evidence.sigma**2 + 8 * evidence.dimensions * penalty


CRITERIA = {
    each.name: each
    for each in (
        Criterion("bic", "BIC", bic),
        Criterion("aic", "AIC", aic),
        Criterion("aicc", "AICc", aicc),
        Criterion("srm", "SRM", srm),
        Criterion("bfit", "B-fitting", bfit, needs_points=True),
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
