"""Two surveys of a whole site, and the truth about its change."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from . import scanner
from .clouds import ORIGIN, Array, write_cloud
from .parts import Nodes, Part, Site
from .sites import LOCAL
from .structures import STRUCTURES

SITES = LOCAL | STRUCTURES
PROBES = 20_000
#: No site lies along the axes of the map.
TURN = Rotation.from_euler("z", 27, degrees=True)


def to_world(local: Array) -> Array:
    return ORIGIN + TURN.apply(local)


def to_local(world: Array) -> Array:
    return TURN.inv().apply(world - ORIGIN)


@dataclass(frozen=True)
class Survey:
    """The files of both epochs, and their truth in the site's own coordinates."""

    site: Site
    files: list[Path]
    nodes: Nodes  # of all parts together
    part: Array  # the number of each node's part
    probes: Array  # the numbers of some nodes, spread evenly over what both epochs see
    repairs: list[Array]  # for each epoch, the matrix of 3 x 4 that best undoes its misregistration

    @cached_property
    def change(self) -> Array:
        """At each node, the distance along the normal from the earlier surface to the later."""
        return np.concatenate([_normal_change(part) for part in self.site.parts])

    def interpolated(self, values: Array, local: Array) -> tuple[Array, Array]:
        """The nodes' `values` on the permanent surface that is nearest to each point, and the distance to it."""
        surface = scanner.caster([(self.nodes.points, self.nodes.faces)])
        found = surface.compute_closest_points(local.astype(np.float32))
        uv, corners = found["primitive_uvs"].numpy(), values[self.nodes.faces[found["primitive_ids"].numpy()]]
        weights = np.column_stack([1 - uv.sum(axis=1), uv])
        return np.einsum("nk,nk...->n...", weights, corners), np.linalg.norm(found["points"].numpy() - local, axis=1)


def survey(
    name: str,
    folder: Path,
    seed: int,
    *,
    still: bool = False,
    merged: bool = False,
    flawed: bool = False,
    loose: bool = False,
    finer: float = 1,
) -> Survey:
    """Scan one of `SITES` twice, into epoch1.laz and epoch2.laz.

    Each station is misregistered by 0.7 mm and 6 arc seconds an axis, and the later epoch as a whole by 1.5 mm and 10.

    Parameters
    ----------
    still
        Nothing moves, though objects still come and go.
    merged
        The files do not say which station saw a point.
    flawed
        Each epoch's scanner has its own errors of range and of its axes.
    loose
        The later epoch is levelled, but has its own heading and origin.
    finer
        Divides the angular step.
    """
    site = SITES[name]()
    if still:
        site = replace(site, parts=[part.still() for part in site.parts])
    files, surfaces, repairs = [], [], []
    for epoch in (0, 1):
        rng, extra = np.random.default_rng([seed, epoch]), np.random.default_rng([seed, epoch, 1])
        scene = scanner.caster([part.mesh(epoch) for part in site.parts] + site.objects[epoch])
        stations = site.stations + rng.uniform(-0.5, 0.5, (len(site.stations), 3)) * [1, 1, 0.2]
        scans, owners = zip(*(scanner.scan(scene, station, site.degrees / finer, rng) for station in stations))
        true, owner = np.vstack([station + points for station, points in zip(stations, scans)]), np.concatenate(owners)
        if flawed:
            instrument = extra.standard_normal(5)
            scans = [scanner.flawed(points, instrument, extra) for points in scans]
        seen = _misregistered(stations, scans, epoch, rng)
        if loose and epoch:
            pose = Rotation.from_euler("zx", [extra.uniform(0, 360), extra.normal(0, 0.02)], degrees=True)
            seen = pose.apply(seen) + extra.uniform(-1, 1, 3) * [40, 40, 5]
        numbers = None if merged else np.repeat(np.arange(len(scans)) + 1, [len(each) for each in scans])
        world = to_world(rng.permutation(seen) if merged else seen)
        files.append(write_cloud(folder / f"epoch{epoch + 1}.laz", world, numbers))
        surfaces.append(true[(owner >= 0) & (owner < len(site.parts))])
        repairs.append(_rigid_fit(seen[::50], true[::50]))
    nodes, part = _joined(site.parts)
    area = np.array([each.step**2 for each in site.parts])[part]
    probes = np.random.default_rng([seed, 2]).choice(len(area), PROBES, replace=False, p=area / area.sum())
    for points in surfaces:
        distances = cKDTree(points).query(nodes.points[probes], k=8)[0]
        probes = probes[(distances[:, 7] < site.reach) & (distances[:, 0] < site.reach / 3)]
    return Survey(site, files, nodes, part, probes, repairs)


def _misregistered(stations: Array, scans: list[Array], epoch: int, rng: np.random.Generator) -> Array:
    placed = [
        station + rng.normal(0, 7e-4, 3) + points + np.cross(rng.normal(0, 3e-5, 3), points)
        for station, points in zip(stations, scans)
    ]
    seen = np.vstack(placed)
    return seen + epoch * (rng.normal(0, 1.5e-3, 3) + np.cross(rng.normal(0, 5e-5, 3), seen - stations.mean(axis=0)))


def _rigid_fit(seen: Array, true: Array) -> Array:
    turn = Rotation.align_vectors(true - true.mean(axis=0), seen - seen.mean(axis=0))[0]
    return np.column_stack([turn.as_matrix(), true.mean(axis=0) - turn.apply(seen.mean(axis=0))])


def _joined(parts: list[Part]) -> tuple[Nodes, Array]:
    """One mesh of all parts, and the number of each node's part."""
    counts = [len(part.nodes.points) for part in parts]
    starts = np.cumsum([0, *counts])
    renumbered = [part.nodes._replace(faces=part.nodes.faces + start) for part, start in zip(parts, starts)]
    return Nodes(*map(np.concatenate, zip(*renumbered))), np.repeat(np.arange(len(parts)), counts)


def _normal_change(part: Part) -> Array:
    """Where the relief slid by over 2 cm, a ray is cast along the normal to find the later surface."""
    points, normals, vector, wear, _ = part.nodes
    change = np.sum(vector * normals, axis=1) + wear
    slid = np.linalg.norm(np.cross(vector, normals), axis=1) > 0.02
    if slid.any():
        hits = scanner.cast(scanner.caster([part.mesh(1)]), points[slid] + 0.5 * normals[slid], -normals[slid])
        change[slid] = np.where(np.isfinite(hits["t_hit"]), 0.5 - hits["t_hit"], change[slid])
    return change
