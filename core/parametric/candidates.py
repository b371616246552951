"""Choosing the number of control points of a curve or a parametric surface from a list of candidates."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ..base import arguments
from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.progress import Callback, Progress
from ..selection.criteria import DEFAULT_CRITERION, Evidence, bic, criterion_named, model_weights
from ..selection.ranker import Ranker
from .correlation import estimate_correlation
from .curves import CurveProblem, FittedCurve
from .surfaces import FittedSurface, SurfaceProblem
from .whitening import Whitening

Fitted = TypeVar("Fitted", FittedCurve, FittedSurface)

#: The most control points among the default candidates, of a curve and along each side of a surface.
USUAL_CURVE, USUAL_SIDE = 30, 11


@dataclass(frozen=True, eq=False)
class Ranking(Generic[Fitted]):
    """Every candidate's number of control points, fit and score, in ascending order of control points.

    `sigma` is the standard deviation of one coordinate's noise, as given or else as estimated from the
    residuals of the fit with the best BIC. Only B-fitting uses it.
    """

    criterion: str
    candidates: tuple[Any, ...]
    fits: tuple[Fitted, ...]
    scores: Array
    sigma: float

    @property
    def best(self) -> Fitted:
        """The fit with the lowest score."""
        return self.fits[int(self.scores.argmin())]

    @property
    def chosen(self) -> Any:
        """The best fit's number of control points: one for a curve, and a pair for a surface."""
        return self.candidates[int(self.scores.argmin())]

    @property
    def weights(self) -> Array:
        return model_weights(self.scores)

    @property
    def at_limit(self) -> bool:
        """Whether the best is the largest of several on offer along a parameter, so that more might be better."""
        most, fewest = np.max(self.candidates, axis=0), np.min(self.candidates, axis=0)
        return bool(np.any((most == self.chosen) & (most > fewest)))

    def by(self, criterion: str) -> Ranking[Fitted]:
        """The same fits under another criterion."""
        return replace(self, criterion=criterion, scores=_scores(self.fits, criterion, self.sigma, Progress()))


def _evidence(fit: Fitted, sigma: float | None = None) -> Evidence:
    dimensions = math.prod(fit.control_points.shape[len(fit.bases) :])
    return Evidence(fit.residual_sum, len(fit.parameters), fit.supported, dimensions, lambda: [fit.design()], sigma)


def _scores(fits: Sequence[Fitted], name: str, sigma: float, progress: Progress) -> Array:
    criterion, scores = criterion_named(name), np.empty(len(fits))
    ranker: Ranker[Fitted, Fitted] = Ranker(criterion, lambda fit: (fit, _evidence(fit, sigma)))
    for index, fit in enumerate(fits):
        scores[index] = ranker.score(fit)
        progress((index + 1) / len(fits))
    if not np.isfinite(scores).any():
        raise SplineDeformError(
            f"{len(fits[0].parameters)} points are too few for {criterion.label} to score any candidate. "
            "Offer fewer control points, or lower the degree."
        )
    return scores


def _feasible(candidates: Iterable[Any], checked: Callable[[Any], Any], points: int) -> list[Any]:
    """The distinct candidates in ascending order, without those that have more control points than points."""
    if not isinstance(candidates, Iterable):
        raise SplineDeformError(f"`candidates` must list numbers of control points, not be {candidates!r}.")
    sizes = sorted({checked(each) for each in candidates})
    if not sizes:
        raise SplineDeformError("There are no candidates to choose from.")
    arguments.require_enough_points(points, int(min(np.prod(each) for each in sizes)))
    return [each for each in sizes if np.prod(each) <= points]


def _rank(
    fit: Callable[[Any], Fitted], sizes: list[Any], name: str, sigma: float | None, corrected: bool, progress: Progress
) -> Ranking[Fitted]:
    fitting, scoring = progress.split(1, 1 if criterion_named(name).needs_points else 0.01)
    sigma = None if sigma is None else arguments.positive_number(sigma, "sigma")
    fits = []
    for size in sizes:
        fits.append(fit(size))
        fitting(len(fits) / len(sizes), "Fitting the candidates")
    if sigma is None:
        best = min(fits, key=lambda each: bic(_evidence(each)))
        evidence = _evidence(best)
        # A corrected parameter takes up one of its point's residuals.
        freedom = evidence.observations - evidence.unknowns + 1 - corrected * best.parameters.size
        sigma = math.sqrt(best.residual_sum / max(freedom, 1))
    return Ranking(name, tuple(sizes), tuple(fits), _scores(fits, name, sigma, scoring), sigma)


def select_curve(
    points: ArrayLike,
    candidates: Iterable[int] | None = None,
    *,
    criterion: str = DEFAULT_CRITERION,
    parameters: ArrayLike | None = None,
    degree: int = 3,
    knots: str = "uniform",
    corrections: int | None = None,
    correlation: float | str | None = None,
    covariance: ArrayLike | None = None,
    sigma: float | None = None,
    progress: Callback | None = None,
) -> Ranking[FittedCurve]:
    """Fit a curve with each number of control points, and rank the fits. Other arguments are `fit_curve`'s.

    Parameters
    ----------
    candidates
        Numbers of control points; by default degree + 1 to 30. Those above the number of points are left out.
    criterion
        A name in `CRITERIA`.
    correlation
        The AR(1) correlation of consecutive points' noise, or "auto" to estimate it.
    sigma
        For "bfit", the standard deviation of the noise. By default it is 1 with a `covariance`, and
        otherwise estimated.
    """
    automatic = isinstance(correlation, str) and correlation == "auto"
    problem = CurveProblem.of(
        points, parameters, degree, knots, corrections, 0 if automatic else correlation, covariance
    )
    offered = range(problem.degree + 1, USUAL_CURVE + 1) if candidates is None else candidates
    sizes = _feasible(offered, lambda each: arguments.checked_size(each, problem.degree), len(problem.points))
    estimating, ranking = Progress(progress).split(8 * automatic, 1)
    if automatic:
        rho = estimate_correlation(problem, sizes, estimating)
        problem = replace(problem, whitening=Whitening.of(len(problem.points), rho))
    if sigma is None and covariance is not None:
        sigma = 1.0
    return _rank(problem.fit, sizes, criterion, sigma, problem.corrections > 0, ranking)


def select_parametric_surface(
    points: ArrayLike,
    candidates: Iterable[tuple[int, int]] | None = None,
    *,
    criterion: str = DEFAULT_CRITERION,
    parameters: ArrayLike | None = None,
    edges: Sequence[ArrayLike] | None = None,
    degree: int | tuple[int, int] = 3,
    knots: str = "uniform",
    corrections: int | None = None,
    sigma: float | None = None,
    progress: Callback | None = None,
) -> Ranking[FittedSurface]:
    """Fit a surface with each lattice, and rank the fits. Other arguments are `fit_parametric_surface`'s.

    Parameters
    ----------
    candidates
        Pairs of numbers of control points; by default all from degree + 1 to 11 along u and v. Those
        with more control points than there are points are left out.
    criterion
        A name in `CRITERIA`.
    sigma
        For "bfit", the standard deviation of the noise. By default it is estimated.
    """
    problem = SurfaceProblem.of(points, parameters, edges, degree, knots, corrections)
    along_u, along_v = (range(each + 1, USUAL_SIDE + 1) for each in problem.degrees)
    offered = itertools.product(along_u, along_v) if candidates is None else candidates
    sizes = _feasible(offered, problem.lattice, len(problem.points))
    return _rank(problem.fit, sizes, criterion, sigma, problem.corrections > 0, Progress(progress))
