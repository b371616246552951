"""The solver of every least-squares spline, and its entry for height fields given as normal equations."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from ..base.arrays import Array
from ..base.progress import Progress
from .banded import Cholesky, band_order
from .basis import Basis
from .sums import NormalEquations
from .surface import SplineSurface

#: A control point with fewer points than this to a span is tied to its neighbours.
ENOUGH_POINTS = 4.0
#: The weight of such a tie where there are no points, in units of one point's weight.
TIE = 0.05
#: This share of it ties such a point to zero, which fixes the plane that ties to neighbours leave free.
TRACE = 2e-9
#: Lattices that cost more operations than this to factor are solved by conjugate gradients.
DIRECT_OPERATIONS = 5e8
MOST_ITERATIONS = 150


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted height field, its weighted residual sum, and how many control points the data support."""

    surface: SplineSurface
    residual_sum: float
    supported: int


def least_squares(
    equations: NormalEquations,
    start: SplineSurface | None = None,
    tolerance: float = 1e-3,
    progress: Progress | None = None,
) -> Fit:
    """Solve for the control points. Where every one has data, this is plain least squares.

    Large lattices are iterated from `start` until a step lowers the residual sum by less than
    `tolerance` times the variance of one point for each thousand control points.
    """
    bases = equations.bases
    shape = bases[0].size, bases[1].size
    weight = equations.matrix @ np.ones(len(equations.right))
    unit = weight.sum() / equations.count
    points = weight.reshape(shape) / unit
    per_span = points / np.outer(*(basis.integrals * basis.spans / basis.length for basis in bases))
    lack = np.clip(1 - per_span / ENOUGH_POINTS, 0, 1)
    ties = bending(bases, unit * TIE * lack, TRACE)
    place, width = band_order(bases)
    if len(place) * width**2 <= DIRECT_OPERATIONS:
        flat = factorize([equations.matrix, ties], place).solve(equations.right)
    else:
        guess = np.zeros(shape) if start is None else start.on_grid(bases[0].greville, bases[1].greville)
        flat = _conjugate_gradients(equations, ties, guess.ravel(), 1 - lack, tolerance, progress or Progress())
    supported = round(float(np.minimum(per_span, 1).sum()))
    return Fit(SplineSurface(bases, flat.reshape(shape)), equations.residual_sum(flat), supported)


def factorize(terms: Sequence[sparse.csr_matrix], place: Array | None) -> Cholesky:
    """The factor of a normal matrix, given as the terms of a sum.

    It gets a ridge below rounding error, or a larger one where many points share too few positions.
    """
    try:
        return Cholesky.of(terms, place, ridge=1e-13)
    except np.linalg.LinAlgError:
        return Cholesky.of(terms, place, ridge=1e-8)


def bending(bases: tuple[Basis, Basis], weight: Array, trace: float = 0.0) -> sparse.csr_matrix:
    """The thin-plate sum of squared second differences, weighted by the control points that each joins.

    A `trace` of the control points' own squares is added to that.
    """
    if not weight.any():
        return sparse.csr_matrix((weight.size, weight.size))
    columns, values, lengths = [], [], []
    for orders, count in (((2, 0), 1), ((1, 1), 2), ((0, 2), 1), ((0, 0), trace)):
        (members_u, along_u), (members_v, along_v) = (basis.difference_terms[k] for basis, k in zip(bases, orders))
        terms = (orders[0] + 1) * (orders[1] + 1)
        strength = weight[members_u.T].sum(axis=0).T[members_v.T].sum(axis=0).T
        u, v = np.nonzero(count * strength)
        root = np.sqrt(count / terms * strength[u, v])[:, None, None]
        columns.append((members_u.take(u, 0)[:, :, None] * bases[1].size + members_v.take(v, 0)[:, None]).ravel())
        values.append((root * along_u.take(u, 0)[:, :, None] * along_v.take(v, 0)[:, None]).ravel())
        lengths.append(np.full(len(u), terms))
    pointers = np.cumsum(np.concatenate([[0], *lengths]))
    differences = sparse.csr_matrix(
        (np.concatenate(values), np.concatenate(columns), pointers), (len(pointers) - 1, weight.size)
    )
    return differences.T.tocsr() @ differences


def _conjugate_gradients(
    equations: NormalEquations, ties: sparse.csr_matrix, guess: Array, firm: Array, tolerance: float, progress: Progress
) -> Array:
    """Preconditioned by the normal matrix of evenly spread points, which splits into one factor an axis."""
    factors = []
    for basis in equations.bases:
        gram = basis.gram()
        unit = sparse.diags(gram.diagonal() ** -0.5)
        factors.append(splu((unit @ gram @ unit).tocsc(), permc_spec="NATURAL"))
    diagonal = (equations.matrix.diagonal() + ties.diagonal()).reshape(firm.shape)
    stiff = equations.matrix.diagonal().reshape(firm.shape) / diagonal
    coupled = firm * stiff**8
    scale, alone = coupled / np.sqrt(diagonal), (1 - coupled**2) / diagonal

    def precondition(flat: Array) -> Array:
        residual = flat.reshape(firm.shape)
        return (scale * factors[1].solve(factors[0].solve(scale * residual).T).T + alone * residual).ravel()

    solution = guess.copy()
    residual = equations.right - equations.matrix @ solution - ties @ solution
    remaining = equations.residual_sum(solution) + float(solution @ (ties @ solution))
    direction = precondition(residual)
    size = float(residual @ direction)
    for _ in range(MOST_ITERATIONS):
        progress()
        if size <= 0:
            break
        product = equations.matrix @ direction + ties @ direction
        step = size / float(direction @ product)
        solution += step * direction
        residual -= step * product
        remaining -= step * size
        if step * size < tolerance * len(guess) / 1000 * max(remaining, 1e-14 * equations.squares) / equations.count:
            break
        scaled = precondition(residual)
        size, previous = float(residual @ scaled), size
        direction = scaled + size / previous * direction
    return solution
