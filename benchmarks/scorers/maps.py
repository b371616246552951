"""The figures of a map of deformation. One that does not apply is NaN."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree
from simulators.clouds import ORIGIN, Array
from simulators.pairs import Pair
from simulators.planted import LADDER, Planted
from simulators.surveys import Survey, to_local

import splinedeform

Figures = dict[str, float]


def share(flags: Array) -> float:
    return float(flags.mean()) if flags.size else np.nan


def figures(truth: Array, value: Array, lod95: Array, least: float) -> Figures:
    """From the true change, the answer and its error bar at each probe. A change of `least` or more has moved.

    A probe without an answer counts against `answered` and `detected`, and is left out of the rest.
    """
    answered, error, flagged = np.isfinite(value) & np.isfinite(lod95), np.abs(value - truth), np.abs(value) > lod95
    moved = np.abs(truth) >= least
    return {
        "answered": share(answered),
        "rmse_mm": 1e3 * float(np.sqrt(np.mean(error[answered] ** 2))),
        "mae_mm": 1e3 * float(np.mean(error[answered])),
        "median_lod95_mm": 1e3 * float(np.median(lod95[answered])),
        "coverage": share((error <= lod95)[answered]),
        "coverage_moved": share((error <= lod95)[answered & moved]),
        "false_alarms": share(flagged[answered & (truth == 0)]),
        "detected": share(flagged[moved]),
    }


def mapped(result: splinedeform.Comparison) -> tuple[Array, Array, Array]:
    """The place, the deformation and the lod95 of each cell that has a value."""
    points = result.points
    value, lod95 = (np.asarray(points.attributes[name], float) for name in ("deformation", "lod95"))
    known = np.isfinite(value)
    return points.xyz[known], value[known], lod95[known]


def score_pair(pair: Pair, result: splinedeform.Comparison) -> Figures:
    """Each probe takes the nearest cell within reach. The truth is read there, so that a cell's size costs no error."""
    (xyz, value, lod95), axes = mapped(result), 2 if pair.vertical else 3
    distance, nearest = cKDTree(xyz[:, :axes]).query(pair.probes[:, :axes])
    reached = distance <= pair.reach
    truth = np.where(reached, pair.change_near(xyz[nearest]), pair.change)
    return figures(truth, np.where(reached, value[nearest], np.nan), lod95[nearest], pair.least)


def score_survey(survey: Survey, result: splinedeform.Comparison) -> Figures:
    """The same for a whole site, and two more figures.

    `worst_part` is the least answered share of any surface. `ghosts` is the share of the cells that show an object as
    change: they are flagged with over ten times `least`, off every permanent surface or a metre from any true change.
    """
    (xyz, value, lod95), site, nodes = mapped(result), survey.site, survey.nodes.points
    local = to_local(xyz)
    expected, off = survey.interpolated(survey.change, local)
    distance, nearest = cKDTree(local).query(nodes[survey.probes])
    reached, parts = distance <= site.reach, survey.part[survey.probes]
    truth = np.where(reached, expected[nearest], survey.change[survey.probes])
    large = np.abs(value) > np.maximum(lod95, 10 * site.least)
    alone = np.isinf(cKDTree(nodes[survey.change != 0]).query(local[large], distance_upper_bound=1)[0])
    return figures(truth, np.where(reached, value[nearest], np.nan), lod95[nearest], site.least) | {
        "worst_part": min(share(reached[parts == each]) for each in np.unique(parts)),
        "ghosts": float(np.sum(alone | (off[large] > site.reach)) / len(value)),
    }


def patch_figures(planted: Planted, value: Array, lod95: Array) -> Figures:
    """`detected` is the mean flagged share of the patches, and `coverage` is that on the patches."""
    pushed, flagged = planted.size > 0, np.abs(value) > lod95
    shares = [share(flagged[pushed & (planted.patch == each)]) for each in np.unique(planted.patch[pushed])]
    found = figures(planted.size, np.abs(value), lod95, planted.disagreement)
    return {"detected": np.mean(shares), "false_alarms": found["false_alarms"], "coverage": found["coverage_moved"]}


def score_planted(planted: Planted, result: splinedeform.Comparison) -> Figures:
    """Those figures, and the share of the largest patches that are listed as zones."""
    xyz, value, lod95 = mapped(result)
    distance, nearest = cKDTree(xyz - ORIGIN).query(planted.probes)
    value = np.where(distance < 0.4 * planted.radius, value[nearest], np.nan)
    zones = np.reshape([[zone[axis] for axis in "xyz"] for zone in splinedeform.summarize(result)["zones"]], (-1, 1, 3))
    largest = planted.centres[len(LADDER) - 1 :: len(LADDER)]
    listed = np.any(np.linalg.norm(zones - ORIGIN - largest, axis=2) < 1.5 * planted.radius, axis=0)
    return patch_figures(planted, value, lod95[nearest]) | {"largest_listed": share(listed)}
