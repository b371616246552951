"""The figures of a field of displacement vectors."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree
from simulators.clouds import Array
from simulators.surveys import TURN, Survey, to_local

import splinedeform

from .maps import Figures, share


def tracked(result: splinedeform.Tracking) -> tuple[Array, Array, Array]:
    """The places, the vectors, and the lod95 of their components."""
    points = result.points
    vectors, lod95 = (
        np.column_stack([points.attributes[form.format(axis)] for axis in "xyz"]) for form in ("d{}", "lod95_{}")
    )
    whole = np.isfinite(vectors).all(axis=1)
    return points.xyz[whole], vectors[whole], lod95[whole]


def has_moved(survey: Survey, probes: Array) -> Array:
    return np.linalg.norm(survey.nodes.vector[probes], axis=1) >= survey.site.least


def figures(survey: Survey, probes: Array, local: Array, vectors: Array, lod95: Array | None = None) -> Figures:
    """Each probe takes the nearest vector within a metre, and the truth is read where that vector stands.

    Places and vectors are in the site's axes, and `lod95` in the map's. Worn places have no true vector.
    """
    probes = probes[survey.nodes.wear[probes] == 0]
    distance, nearest = cKDTree(local).query(survey.nodes.points[probes])
    moved, reached = has_moved(survey, probes), distance <= 1
    error = (vectors - survey.interpolated(survey.nodes.vector, local)[0])[nearest]
    median, p90 = 1e3 * np.quantile(np.linalg.norm(error[moved & reached], axis=1), [0.5, 0.9])
    found = {"answered_moved": share(reached[moved]), "median_moved_mm": median, "p90_moved_mm": p90}
    if lod95 is not None:
        found["coverage"] = share((np.abs(TURN.apply(error)) <= lod95[nearest])[reached])
        found["median_lod95_mm"] = 1e3 * float(np.median(lod95[nearest][reached]))
    return found


def score_vectors(survey: Survey, result: splinedeform.Tracking) -> Figures:
    xyz, vectors, lod95 = tracked(result)
    return figures(survey, survey.probes, to_local(xyz), TURN.inv().apply(vectors), lod95)
