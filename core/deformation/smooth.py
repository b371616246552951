"""The smooth part of the deformation: a B-spline surface whose stiffness follows the data from place to place.

The criterion selects a lattice for the deformation alone. That lattice is then refined, and held
back by a penalty on third differences of its control points. The penalty's weight is estimated
separately for every neighbourhood and direction (Fellner-Schall updates of the restricted
likelihood), so the spline is stiff where nothing happens and flexible in a bulge. Its posterior
variance includes the error of smoothing itself.
"""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, sparse

from ..arrays import Array
from ..progress import Progress
from ..selection.criteria import Criterion
from ..selection.search import FEWEST_PERIODIC_SPANS, Search, Selection
from ..splines.banded import Cholesky, band_order
from ..splines.basis import Basis
from ..splines.grid import Grid, pooled
from ..splines.solve import least_squares
from ..splines.sums import CellSums, NormalEquations
from ..splines.surface import SplineSurface, surface_design
from .noise import NoiseModel
from .observations import Observations


def P(n, d):
    return type(d)(os.environ.get(n, d))


MOST_BLOCKS = 50_000
#: The finest lattice on offer to the criterion, and the usual limits of the refined one, in spans.
SEARCHED_SPANS, FEWEST_SPANS, USUAL_SPANS = 72**2, P("FEW", 24) ** 2, P("USU", 40) ** 2
REFINEMENT = P("REF", 2.5)
ORDERS = eval(P("ORD", "((3, 0), (0, 3))"))
#: Roughness must be this many times what noise would give for the spline to stay flexible.
CAUTION = P("CAU", 1.4)
WIN = P("WIN", 1.5)
ALPHA = P("ALPHA", 1.0)
ITER = P("ITER", 8)


@dataclass(frozen=True, eq=False)
class Blocks:
    """The observations pooled in blocks, with weights that allow for correlated noise.

    Seen through a spline that is much smoother than the noise, correlation only raises the noise's
    power at long wavelengths. So each block is given that power, as if it were uncorrelated.
    """

    grid: Grid
    side: int
    u: Array
    v: Array
    value: Array
    weight: Array

    @classmethod
    def of(cls, observations: Observations, noise: NoiseModel) -> Blocks:
        grid, weight = observations.grid, observations.weight
        side = max(1, round(math.sqrt(np.count_nonzero(observations.measured) / MOST_BLOCKS)))
        total = pooled(weight, side).astype(float)
        filled = total > 0
        moments = grid.centres(0)[:, None] - grid.origin[0], grid.centres(1) - grid.origin[1], observations.value
        u, v, value = (pooled(weight * each.astype(np.float32), side)[filled] / total[filled] for each in moments)
        wide = max(np.count_nonzero(observations.measured) / 16, 1)
        share = np.count_nonzero(filled) / max(np.count_nonzero(pooled(observations.measured, side)), 1)
        area = pooled(observations.measured, side)[filled] / share
        variance = noise.nugget / total[filled] + wide * noise.correlated(wide) / area
        return cls(grid, side, u + grid.origin[0], v + grid.origin[1], value, 1 / variance)

    def sums(self, shape: tuple[int, int]) -> CellSums:
        grid = self.grid.divided(shape)
        return CellSums.total(grid, [CellSums.of(grid, self.u, self.v, self.value, self.weight)])

    def lattice(self, spans: float) -> tuple[int, int]:
        """About this many square spans, but no more than the blocks can carry."""
        return self.limited(self.grid.about(spans).shape)

    def limited(self, spans: tuple[float, ...]) -> tuple[int, int]:
        rows, columns = (
            max(1, min(round(each), int(cells / self.side / 1.5))) for each, cells in zip(spans, self.grid.shape)
        )
        return rows, max(columns, FEWEST_PERIODIC_SPANS) if self.grid.periodic else columns


def select_lattice(blocks: Blocks, criterion: Criterion, progress: Progress) -> Selection:
    """Score plain least-squares lattices for the deformation under the noise model."""
    sums = blocks.sums(blocks.lattice(SEARCHED_SPANS))
    # The weights set the scale of the noise, and what scatters within the finest spans says nothing of
    # any candidate. Replacing it by its expectation keeps the criteria from estimating that scale anew.
    finest = least_squares(sums.normal_equations(sums.grid.bases(sums.grid.shape)), tolerance=1)
    sums = replace(sums, squares=sums.squares - finest.residual_sum + max(sums.count - finest.supported, 1))
    search = Search(sums, criterion, progress=progress)
    search.explore()
    return search.selection


def refined_lattice(blocks: Blocks, selection: Selection | None) -> tuple[int, int]:
    """Room for local detail beyond the selected lattice, or a general-purpose one before any is selected."""
    if selection is None:
        return blocks.lattice(FEWEST_SPANS * 1.5)
    n, m = selection.best.control_points
    selected = np.array([n - 3, m if blocks.grid.periodic else m - 3])
    spans = np.maximum(REFINEMENT * selected, blocks.grid.about(FEWEST_SPANS).shape)
    return blocks.limited(tuple(spans * min(1, math.sqrt(max(USUAL_SPANS, 1.2 * selected.prod()) / spans.prod()))))


@dataclass(frozen=True, eq=False)
class SmoothField:
    """The fitted spline, its value and variance in every cell, and its effective number of parameters."""

    spline: SplineSurface
    value: Array
    variance: Array
    freedom: float


def fit_smooth(blocks: Blocks, spans: tuple[int, int], updates: int, progress: Progress) -> SmoothField:
    """Fit the penalised spline, with this many local updates of its stiffness."""
    sums = blocks.sums(spans)
    equations = sums.normal_equations(sums.grid.bases(spans, clamped=False))
    problem = _Problem(equations)
    stiffness = problem.uniform_stiffness()
    for done in range(updates):
        stiffness = problem.updated(stiffness)
        progress((done + 1) / (updates + 1))
    factor = problem.factor(stiffness)
    spline = SplineSurface(equations.bases, factor.solve(equations.right).reshape(problem.shape))
    covariance, grid = factor.inverse(), blocks.grid
    # The variance is smooth, so a spline through two samples a span carries it to the cells.
    nodes = [np.linspace(*each.breaks[[0, -1]], 2 * each.spans + 1) for each in equations.bases]
    design = surface_design(equations.bases, *(each.ravel() for each in np.meshgrid(*nodes, indexing="ij")))
    logarithm = np.log(np.maximum(covariance.variances(design), 1e-30)).reshape(len(nodes[0]), -1)
    between = SplineSurface((Basis.on(nodes[0], 1), Basis.on(nodes[1], 1)), logarithm)
    entries = equations.matrix.tocoo()
    progress(1)
    return SmoothField(
        spline,
        spline.on_grid(grid.centres(0), grid.centres(1)).astype(np.float32),
        np.exp(between.on_grid(grid.centres(0), grid.centres(1)).astype(np.float32)),
        float(entries.data @ covariance(entries.row, entries.col)),
    )


class _Problem:
    """The normal equations with one row of differences for each penalty term. Stiffness is a weight for each row."""

    def __init__(self, equations: NormalEquations) -> None:
        self.equations, bases = equations, equations.bases
        self.shape = bases[0].size, bases[1].size
        self.place = band_order(bases)[0]
        self.modes = "nearest", "wrap" if bases[1].periodic else "nearest"
        steps = [[basis.differences(order) for basis, order in zip(bases, orders)] for orders in ORDERS]
        self.shapes = [(along_u.shape[0], along_v.shape[0]) for along_u, along_v in steps]
        self.differences = [sparse.kron(*each, format="csr") for each in steps]
        for each in self.differences:
            each.eliminate_zeros()
        self.unit = float(equations.matrix.sum()) / len(equations.right)
        # Stands in for a flat prior on the polynomials that the penalty leaves free.
        self.vague = 1e-5 * equations.matrix + 1e-9 * self.unit * sparse.identity(len(equations.right))
        self.stiffest, self.softest = 1e5 * self.unit, 1e-5 * self.unit

    def penalty(self, stiffness: list[Array]) -> sparse.csr_matrix:
        return (
            sum(
                (each.T @ sparse.diags(weight.ravel()) @ each for each, weight in zip(self.differences, stiffness)),
                self.vague,
            )
            - 1e-5 * self.equations.matrix
        )

    def factor(self, stiffness: list[Array]) -> Cholesky:
        return Cholesky.of(self.equations.matrix + self.penalty(stiffness), self.place)

    def balance(self, stiffness: list[Array]) -> list[tuple[Array, Array]]:
        """For each row, the roughness that is expected and that which is found. They agree at the optimum."""
        penalty = self.penalty(stiffness)
        factor = Cholesky.of(self.equations.matrix + penalty, self.place)
        control, posterior = factor.solve(self.equations.right), factor.inverse()
        prior = Cholesky.of(1e-5 * self.equations.matrix + penalty, self.place).inverse()
        return [
            (
                weight * np.maximum(prior.variances(each) - posterior.variances(each), 0).reshape(weight.shape),
                weight * ((each @ control) ** 2).reshape(weight.shape),
            )
            for each, weight in zip(self.differences, stiffness)
        ]

    def uniform_stiffness(self) -> list[Array]:
        stiffness = [np.full(shape, 0.01 * self.unit) for shape in self.shapes]
        for _ in range(3):
            stiffness = [
                np.clip(weight * (expected.sum() + 1e-6) / (found.sum() + 1e-6), self.softest, self.stiffest)
                for weight, (expected, found) in zip(stiffness, self.balance(stiffness))
            ]
        return stiffness

    def updated(self, stiffness: list[Array]) -> list[Array]:
        result = []
        for weight, (expected, found) in zip(stiffness, self.balance(stiffness)):

            def local(values: Array) -> Array:
                return ndimage.gaussian_filter(values, WIN, mode=self.modes) + P("WIDE", 0.1) * ndimage.gaussian_filter(
                    values, 3 * WIN, mode=self.modes
                )

            step = np.log((CAUTION * local(expected) + 1e-9) / (local(found) + 1e-9))
            logarithm = np.log(weight) + np.clip(ALPHA * step, -4, 2)
            logarithm = ndimage.gaussian_filter(logarithm, P("BLUR", 0.5), mode=self.modes)
            result.append(np.clip(np.exp(logarithm), self.softest, self.stiffest))
        return result
