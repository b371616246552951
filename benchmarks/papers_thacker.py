"""Thacker's experiment: ten noisy points of a cubic, fitted with ever more monomials."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

import numpy as np
from common import count, table
from papers_fixtures import Check, on_surface, stream

from splinedeform import b_score, fit_parametric_surface, gate_eigenvectors, gate_ordered, gate_spline
from splinedeform.core.base.arrays import Array

SIGMA, FITS, BATCH = 0.08, 2000, 100
X, ORDERS = np.linspace(-1, 1, 10), range(3, 10)
CUBIC = np.polynomial.Polynomial([2, -1, 1, -1])
VECTOR_NOISE = np.array([0.05, -0.08, 0.02, 0.11, -0.04, -0.07, 0.09, -0.01, 0.06, -0.10])
VECTOR_SCORES = np.array([9.88760, 0.99181, 1.08664, 1.13787, 1.72393, 3.05220, 5.43757])


def _monomials(order: int, x: Array = X) -> Array:
    return np.vander(x, order, increasing=True)


def _least_squares(design: Array, values: Array) -> Array:
    return np.linalg.lstsq(design, values, rcond=None)[0]


def _scores(samples: Array) -> Array:
    """B for each sample and order. Only chi^2 / 8 depends on the sample, so the rest is taken once."""
    columns = []
    for design in map(_monomials, ORDERS):
        residuals = samples.T - design @ _least_squares(design, samples.T)
        columns.append(b_score(design, np.zeros(len(X)), SIGMA) + np.sum(residuals**2, axis=0) / (8 * SIGMA**2))
    return np.column_stack(columns)


def _order_selection(samples: dict[str, Array]) -> Iterator[Check]:
    rows, batches = [], {}
    for noise, each in samples.items():
        scores = _scores(each)
        batches[noise] = scores.reshape(-1, BATCH, len(ORDERS)).mean(axis=1).argmin(axis=1) == ORDERS.index(4)
        single = np.mean(scores.argmin(axis=1) == ORDERS.index(4))
        rows.append([noise, *scores.mean(axis=0), count(batches[noise]), f"{100 * single:.0f} %"])
    print(f"\nMean B of {FITS} fits, by terms:")
    table(" | ".join(["Noise", *map(str, ORDERS), "Batches best at 4", "Fits best at 4"]), rows)
    best = batches["Uniform"].sum()
    yield Check("Polynomial: batches of 100 fits whose mean B is least at 4 terms", best, FITS // BATCH)


def _gating(samples: dict[str, Array]) -> Iterator[Check]:
    methods: list[tuple[str, str, Callable[[Array, Array], Array]]] = [
        ("Uniform", "Least squares", _least_squares),
        ("Uniform", "Eigenvectors, c = 2", lambda j, y: gate_eigenvectors(j, y, SIGMA, threshold=2).coefficients),
        ("Uniform", "Ordered, c = 4", lambda j, y: gate_ordered(j, y, SIGMA, threshold=4).coefficients),
        ("Gaussian", "Least squares", _least_squares),
        ("Gaussian", "Ordered, c = 9", lambda j, y: gate_ordered(j, y, SIGMA).coefficients),
    ]
    unseen, orders, errors = np.linspace(-1, 1, 201), (4, 6, 9), {}
    for noise, name, method in methods:
        fits = (np.array([method(_monomials(order), each) for each in samples[noise]]) for order in orders)
        misses = (each @ _monomials(each.shape[1], unseen).T - CUBIC(unseen) for each in fits)
        errors[noise, name] = [math.sqrt(np.mean(each**2)) for each in misses]
    print("\nRMS error against the cubic, by terms:")
    table(" | ".join(["Noise", "Method", *map(str, orders)]), ([*key, *each] for key, each in errors.items()))
    worst = max(errors["Uniform", "Ordered, c = 4"]) / errors["Uniform", "Least squares"][0]
    yield Check("Polynomial: worst error of ordered gating over that of the true order", worst, most=1.05)


def _large_samples(repeats: int = 5, sigma: float = 0.001) -> Iterator[Check]:
    parameters, truth = on_surface(4900)
    heights, errors = truth[:, :, 2].ravel(), []
    for repeat in range(repeats):
        noisy = heights + stream("oversized", repeat).normal(0, sigma, len(heights))
        right, oversized = (fit_parametric_surface(noisy, net, parameters=parameters) for net in ((5, 7), (28, 28)))
        fits = right, oversized, gate_spline(oversized, sigma)
        errors.append([np.mean((fit(*parameters.T) - heights) ** 2) / sigma**2 for fit in fits])
    print("\nRMS error of a height field over sigma:")
    table("5x7 | 28x28 | 28x28, gated", [np.sqrt(np.mean(errors, axis=0))])
    charge = 8 * b_score(right.design(), np.zeros(len(heights)), sigma) / 35
    yield Check("Large samples: what 8 B charges for a parameter", charge, 0.235, 0.237)


def experiments() -> Iterator[Check]:
    miss = np.abs(_scores((CUBIC(X) + VECTOR_NOISE)[None])[0] - VECTOR_SCORES).max()
    yield Check("B score: largest miss of the test vector", miss, most=1e-5)
    samples = {
        "Uniform": CUBIC(X) + stream("uniform").uniform(-SIGMA, SIGMA, (FITS, len(X))),
        "Gaussian": CUBIC(X) + stream("Gaussian").normal(0, SIGMA, (FITS, len(X))),
    }
    yield from _order_selection(samples)
    yield from _gating(samples)
    yield from _large_samples()
