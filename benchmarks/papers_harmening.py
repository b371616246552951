"""Harmening and Neuner's five tables, their remark on correlated noise, and the hit rates behind them."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from common import table
from papers_fixtures import Check, normal_error, on_curve, on_surface, stream
from scipy import signal

from splinedeform import (
    Ranking,
    b_score,
    estimate_vc_dimension,
    fit_curve,
    fit_parametric_surface,
    select_curve,
    select_parametric_surface,
)
from splinedeform.core.base.arrays import Array
from splinedeform.core.selection.criteria import CRITERIA, Evidence

CURVE_SIZES, SURFACE_SIZES = (100, 250, 500, 1000, 2000), (900, 1600, 2500, 3600, 4900)
CURVE_CANDIDATES, SURFACE_CANDIDATES = range(4, 16), list(itertools.product(range(4, 12), repeat=2))
NAMES = "aic", "aicc", "bic", "srm", "bfit"

#: Gives the parameters and the noise-free points for a sample size.
Sample = Callable[[int], "tuple[Array, Array]"]

#: Tables 1 to 4: for each sample size, the control points chosen in the five repetitions.
PUBLISHED = {
    1: ("5 5 6 6 6", "6 6 6 7 6", "7 6 6 6 6", "10 9 9 7 7", "9 15 9 9 9"),
    2: ("5 5 5 5 6", "5 5 6 5 6", "5 6 6 6 6", "6 6 6 6 7", "6 6 6 6 7"),
    3: (
        "8x11 11x7 5x11 11x11 5x9",
        "10x11 7x11 11x10 7x11 6x11",
        "10x11 6x11 9x9 7x11 9x7",
        "6x10 5x10 11x11 8x11 11x10",
        "7x9 7x11 11x11 5x9 5x11",
    ),
    4: (
        "5x7 5x7 5x7 5x7 5x7",
        "5x7 5x7 5x7 6x7 5x8",
        "7x7 5x9 5x10 7x7 6x7",
        "6x10 5x7 5x7 7x7 5x7",
        "8x10 5x9 5x10 5x9 5x11",
    ),
}
#: Table 5, which is the same for degrees 3, 4 and 5.
PUBLISHED_VC = {4: 6, 5: 8, 6: 10, 7: 11, 8: 13}


@dataclass(frozen=True)
class Trials:
    """Each criterion's choices, indexed [size][repeat], and the BIC choices' errors over the best candidates'."""

    name: str
    sizes: tuple[int, ...]
    truth: Any
    choices: dict[str, list[list[Any]]]
    error_ratios: list[float]

    def hits(self, criterion: str) -> Array:
        """The percentage of exact hits at each size."""
        return np.array([100 * row.count(self.truth) / len(row) for row in self.choices[criterion]])


def _noisy(name: str, truth: Array, size: int, repeats: int, sigma: float) -> list[Array]:
    return [truth + stream(name, size, repeat).normal(0, sigma, truth.shape) for repeat in range(repeats)]


def _with_true_parameters(name: str, repeats: int, sigma: float, sample: Sample) -> Trials:
    """All repeats share each candidate's design, so they are fitted together, as further coordinates."""
    curve = sample is on_curve
    fit: Callable[..., Any] = fit_curve if curve else fit_parametric_surface
    sizes, candidates = (CURVE_SIZES, CURVE_CANDIDATES) if curve else (SURFACE_SIZES, SURFACE_CANDIDATES)
    choices: dict[str, list[list[Any]]] = {each: [] for each in NAMES}
    for size in sizes:
        parameters, truth = sample(size)
        points = np.hstack([each.reshape(size, -1) for each in _noisy(name, truth, size, repeats, sigma)])
        dimensions, scores = truth.size // size, {each: [] for each in NAMES}
        for candidate in candidates:
            fitted = fit(points, candidate, parameters=parameters)
            design = fitted.design()
            residuals = points - design @ fitted.control_points.reshape(design.shape[1], -1)
            sums = np.einsum("pc,pc->c", residuals, residuals).reshape(repeats, dimensions).sum(axis=1)
            evidence = [Evidence(each, size, fitted.supported, dimensions) for each in sums]
            for criterion in NAMES[:-1]:
                scores[criterion].append([CRITERIA[criterion].score(each) for each in evidence])
            scores["bfit"].append(sums / (8 * sigma**2) + b_score(design, np.zeros((size, dimensions)), sigma))
        for criterion in NAMES:
            choices[criterion].append([candidates[best] for best in np.argmin(scores[criterion], axis=0)])
    return Trials(f"{name} ({repeats})", sizes, 6 if curve else (5, 7), choices, [])


def _with_estimated_parameters(name: str, repeats: int, sigma: float, sample: Sample) -> Trials:
    curve = sample is on_curve
    select: Callable[..., Ranking] = select_curve if curve else select_parametric_surface
    sizes, candidates = (CURVE_SIZES, CURVE_CANDIDATES) if curve else (SURFACE_SIZES, SURFACE_CANDIDATES)
    choices: dict[str, list[list[Any]]] = {each: [] for each in NAMES}
    ratios = []
    for size in sizes:
        truth = sample(size)[1]
        samples = _noisy(name, truth, size, repeats, sigma)
        rankings = [select(points, candidates, knots="piegl-tiller", sigma=sigma) for points in samples]
        for criterion in NAMES:
            choices[criterion].append([ranking.by(criterion).chosen for ranking in rankings])
        for ranking in rankings:
            errors = [normal_error(fit, truth) for fit in ranking.fits]
            ratios.append(errors[ranking.scores.argmin()] / min(errors))
    return Trials(f"{name} ({repeats})", sizes, 6 if curve else (5, 7), choices, ratios)


def _print_choices(number: int, criterion: str, trials: Trials) -> None:
    ours = (", ".join("x".join(map(str, np.ravel(each))) for each in row[:5]) for row in trials.choices[criterion])
    rows = zip(trials.sizes, (each.replace(" ", ", ") for each in PUBLISHED[number]), ours)
    table(f"Points | {criterion.upper()}, their table {number} | {criterion.upper()}, ours", rows)


def _print_hits(*cases: Trials) -> None:
    rows = [[case.name, *("/".join(f"{hit:g}" for hit in case.hits(each)) for each in NAMES)] for case in cases]
    print(f"\nExact hits in percent, for {cases[0].sizes} points:")
    table(" | ".join(["Case (repeats)", *NAMES]), rows)


def _checks_with_true_parameters(trials: Trials) -> Iterator[Check]:
    for criterion, least in (("bic", 97), ("srm", 97), ("aic", 70)):
        yield Check(
            f"{trials.name}: {criterion.upper()} hits at the worst size, %", trials.hits(criterion).min(), least
        )


def _error_check(trials: Trials) -> Check:
    return Check(f"{trials.name}: median error of BIC over the best", float(np.median(trials.error_ratios)), most=1.5)


def curves() -> Iterator[Check]:
    known = _with_true_parameters("Curve, true parameters", 500, 0.02, on_curve)
    estimated = _with_estimated_parameters("Curve, estimated parameters", 20, 0.02, on_curve)
    _print_choices(1, "aic", estimated)
    _print_choices(2, "bic", estimated)
    _print_hits(known, _with_true_parameters("Same, ten times the noise", 500, 0.2, on_curve), estimated)
    yield from _checks_with_true_parameters(known)
    aic, bic = estimated.hits("aic").mean(), estimated.hits("bic").mean()
    yield Check(f"{estimated.name}: BIC hits, %", bic, 80)
    yield Check(f"{estimated.name}: BIC hits less AIC hits, %", bic - aic, 1)
    yield _error_check(estimated)


def _on_height_field(count: int) -> tuple[Array, Array]:
    parameters, points = on_surface(count)
    return parameters, points[:, :, 2].ravel()


def surfaces() -> Iterator[Check]:
    known = _with_true_parameters("Surface, true parameters", 100, 0.0005, on_surface)
    heights = _with_true_parameters("Height field", 100, 0.0005, _on_height_field)
    estimated = _with_estimated_parameters("Surface, estimated parameters", 10, 0.001, on_surface)
    _print_choices(3, "aic", estimated)
    _print_choices(4, "bic", estimated)
    _print_hits(known, heights, estimated)
    yield from _checks_with_true_parameters(known)
    yield from _checks_with_true_parameters(heights)
    yield Check(f"{estimated.name}: BIC hits, %", estimated.hits("bic").mean(), 50)
    yield Check(f"{estimated.name}: AIC hits, %", estimated.hits("aic").mean(), most=10)
    yield _error_check(estimated)


def correlated_noise(repeats: int = 50, rho: float = 0.9) -> Iterator[Check]:
    parameters, truth = on_curve(1000)
    ways = {"None": None, "Known correlation": rho, "Estimated correlation": "auto"}
    chosen: dict[str, list[int]] = {way: [] for way in ways}
    estimates = []
    for repeat in range(repeats):
        shocks = stream("correlated", repeat).normal(0, 0.02, truth.shape)
        shocks[1:] *= np.sqrt(1 - rho**2)
        points = truth + signal.lfilter([1], [1, -rho], shocks, axis=0)
        for way, correlation in ways.items():
            ranking = select_curve(points, CURVE_CANDIDATES, parameters=parameters, correlation=correlation)
            chosen[way].append(ranking.chosen)
        estimates.append(ranking.best.whitening.correlation)
    hits = {way: 100 * each.count(6) / repeats for way, each in chosen.items()}
    print(f"\nBIC under AR(1) noise of {rho}, estimated as {np.mean(estimates):.3f} +- {np.std(estimates):.3f}:")
    rows = [[way, f"{hits[way]:.0f}", f"{np.median(chosen[way]):g}"] for way in ways]
    table("Whitening | Exact hits, % | Median choice", rows)
    yield Check("Correlated noise: BIC hits without whitening, %", hits["None"], most=10)
    yield Check("Correlated noise: BIC hits with the known correlation, %", hits["Known correlation"], 97)


def vc_dimensions() -> Iterator[Check]:
    rows, misses = [["Published", *PUBLISHED_VC.values()]], []
    for degree in (3, 4, 5):
        ours = {size: estimate_vc_dimension(size, degree=degree).dimension for size in PUBLISHED_VC if size > degree}
        cells = (f"{ours[size]:.1f} ({2 * ours[size]:.1f})" if size in ours else "" for size in PUBLISHED_VC)
        rows.append([f"Degree {degree}", *cells])
        misses += [abs(2 * ours[size] - PUBLISHED_VC[size]) for size in ours]
    table(" | ".join(["VC dimension (doubled), by control points", *map(str, PUBLISHED_VC)]), rows)
    yield Check("VC dimension: largest miss of the doubled estimate", max(misses), most=1)
