"""The peers, each at its best setting in hindsight: py4dgeo's M3C2, and Open3D's point-to-plane ICP in windows."""

from __future__ import annotations

import functools
import itertools
import json
import logging
import os
from pathlib import Path
from types import ModuleType

import laspy
import numpy as np
import open3d as o3d
from scipy.spatial import cKDTree
from simulators.clouds import ORIGIN, Array
from simulators.pairs import Pair
from simulators.planted import Planted
from simulators.surveys import Survey, to_local

from . import maps, vectors
from .maps import Figures

#: The search is slow, so its results are kept. benchmarks/peers.py makes them again.
STORE = Path(__file__).with_name("peers.json")


def stored() -> dict[str, dict[str, dict[str, Figures]]]:
    """The figures by the kind of case, by its name and by the peer."""
    return json.loads(
        STORE.read_text(), object_hook=lambda row: {k: np.nan if v is None else v for k, v in row.items()}
    )


def on_pair(pair: Pair) -> dict[str, Figures]:
    """M3C2 with correctly oriented normals, and its lowest RMSE of the settings that answer 97 % of the surface.

    Where the truth is vertical, it measures along local normals, which suits it better on slopes than vertical
    cylinders do, and its distances are converted.
    """
    epochs, probes, rows = _epochs(pair.files), pair.probes - ORIGIN, []

    @functools.cache
    def normals_at(radius: float) -> Array:
        m3c2 = _py4dgeo().M3C2(epochs=epochs, corepoints=probes, normal_radii=[radius], cyl_radius=radius)
        normals = m3c2.directions()
        return normals * np.sign(np.sum((pair.viewpoint - pair.probes) * normals, axis=1))[:, None]

    for median, radius in itertools.product((False, True), pair.radii):
        normals = normals_at(radius if pair.vertical else pair.radii[-2])
        value, lod95 = _m3c2(epochs, probes, normals, radius, median, depth=100 * pair.least)
        cosine = np.maximum(normals[:, 2], 0.3) if pair.vertical else 1
        found = maps.figures(pair.change, value / cosine, lod95 / cosine, pair.least)
        rows.append({"radius": radius, "median": median} | found)
    return {"m3c2": min((row for row in rows if row["answered"] >= 0.97), key=lambda row: row["rmse_mm"])}


def on_survey(survey: Survey) -> dict[str, Figures]:
    """M3C2 with the true normals and its lowest mean error, and ICP, on epochs that are aligned by the truth.

    `m3c2_as_delivered` is the same setting on the files as they are, with no registration error.
    """
    site, probes, normals = survey.site, survey.nodes.points[survey.probes], survey.nodes.normals[survey.probes]
    delivered = [to_local(laspy.read(each).xyz) for each in survey.files]
    aligned = [xyz @ repair[:, :3].T + repair[:, 3] for xyz, repair in zip(delivered, survey.repairs)]

    def m3c2(epochs: list, radius: float, median: bool, registration_error: float) -> Figures:
        found = _m3c2(epochs, probes, normals, radius, median, site.depth, registration_error)
        return {"radius": radius, "median": median} | maps.figures(survey.change[survey.probes], *found, site.least)

    epochs = [_py4dgeo().Epoch(each) for each in aligned]
    rows = (m3c2(epochs, radius, median, 7e-4) for radius, median in itertools.product(site.radii, (False, True)))
    best = min(rows, key=lambda row: row["mae_mm"])
    plain = m3c2([_py4dgeo().Epoch(each) for each in delivered], best["radius"], best["median"], 0)
    icp = min((_icp(survey, aligned, 4 * radius) for radius in site.radii[1:]), key=lambda row: row["median_moved_mm"])
    return {"m3c2": best, "m3c2_as_delivered": plain, "icp": icp}


def on_planted(planted: Planted) -> Figures:
    """M3C2 where it detects most, with the registration error that gives just 5 % of false alarms."""
    epochs, depth, rows = _epochs(planted.files), 6 * planted.disagreement, []
    for share, median in itertools.product((0.3, 0.5, 0.8), (False, True)):
        value, lod95 = _m3c2(epochs, planted.probes, planted.normals, share * planted.radius, median, depth)
        added = max(np.nanquantile((np.abs(value) - lod95)[planted.size == 0], 0.95), 0)
        rows.append(maps.patch_figures(planted, value, lod95 + added))
    return max(rows, key=lambda row: row["detected"])


@functools.cache
def _py4dgeo() -> ModuleType:
    """Imported late, since the stored figures do without it. Its log would mingle with the tables."""
    import py4dgeo

    py4dgeo.set_py4dgeo_logfile(os.devnull)
    logging.getLogger("py4dgeo").setLevel(logging.WARNING)
    return py4dgeo


def _epochs(files: list[Path]) -> list:
    return [_py4dgeo().Epoch(laspy.read(each).xyz - ORIGIN) for each in files]


def _m3c2(
    epochs: list,
    probes: Array,
    normals: Array,
    radius: float,
    median: bool,
    depth: float,
    registration_error: float = 0,
) -> tuple[Array, Array]:
    """The distances and their levels of detection."""
    m3c2 = _py4dgeo().M3C2(
        epochs=epochs,
        corepoints=probes,
        corepoint_normals=normals,
        cyl_radius=radius,
        max_distance=max(radius, depth),
        robust_aggr=median,
        registration_error=registration_error,
    )
    value, spread = m3c2.run()
    return value, spread["lodetection"]


def _icp(survey: Survey, clouds: list[Array], radius: float) -> Figures:
    """In windows round a hundred probes that moved, and a hundred that did not."""
    tools, trees, rng = o3d.pipelines.registration, [cKDTree(each) for each in clouds], np.random.default_rng(0)
    loss, moved = (
        tools.TransformationEstimationPointToPlane(tools.HuberLoss(0.005)),
        vectors.has_moved(survey, survey.probes),
    )
    probes, shifts = np.r_[survey.probes[moved][:100], survey.probes[~moved][:100]], []
    for centre in survey.nodes.points[probes]:
        windows = (
            xyz[rng.permutation(tree.query_ball_point(centre, size))[:20_000]] - centre
            for xyz, tree, size in zip(clouds, trees, (radius, radius + 0.15))
        )
        source, target = (o3d.geometry.PointCloud(o3d.utility.Vector3dVector(each)) for each in windows)
        target.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(16))
        shifts.append(tools.registration_icp(source, target, 0.1, np.eye(4), loss).transformation[:3, 3])
    return {"radius": radius} | vectors.figures(survey, probes, survey.nodes.points[probes], np.array(shifts))
