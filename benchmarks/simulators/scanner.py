"""A terrestrial laser scanner, simulated by casting rays at meshes."""

from __future__ import annotations

import numpy as np
import open3d as o3d
from scipy import signal

from .clouds import Array
from .fields import Vector

#: Vertices and triangles.
Mesh = tuple[Array, Array]
Caster = o3d.t.geometry.RaycastingScene


def caster(meshes: list[Mesh]) -> Caster:
    scene = Caster()
    for vertices, faces in meshes:
        scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))
    return scene


def cast(scene: Caster, origins: Array, rays: Array) -> dict[str, Array]:
    """What each ray hits, under the names that Open3D gives."""
    found = scene.cast_rays(np.hstack([np.broadcast_to(origins, rays.shape), rays]).astype(np.float32))
    return {key: value.numpy() for key, value in found.items()}


def polar(azimuth: Array, elevation: Array) -> Array:
    """Unit vectors."""
    return np.column_stack(
        [np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)]
    )


def scan(scene: Caster, station: Array, degrees: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """One station's points, relative to it, and the number of the mesh that each lies on (-1: a mixed pixel).

    Range noise is 1 mm + 50 ppm and grows at grazing angles. Neighbours on a scan line share 0.3 mm,
    grazing shots read up to 1 mm long, and the angles carry 8 arc seconds.
    """
    step = np.radians(degrees)
    elevations = np.arange(np.radians(-55) + rng.uniform(0, step), np.pi / 2, step)
    pieces = []
    for azimuths in np.array_split(np.arange(0, 2 * np.pi, step) + rng.uniform(0, step), max(1, int(2 / degrees))):
        azimuth, elevation = (a.ravel() for a in np.meshgrid(azimuths, elevations, indexing="ij"))
        rays = polar(azimuth, elevation)
        hit = cast(scene, station, rays)
        cosine = np.abs(np.sum(hit["primitive_normals"] * rays, axis=1))
        shared = signal.lfilter([0.3e-3 * np.sqrt(1 - 0.97**2)], [1, -0.97], rng.standard_normal(len(rays)))
        behind = np.roll(hit["t_hit"], len(elevations))
        keep = np.isfinite(hit["t_hit"]) & (cosine > 0.06)
        reach, owner = hit["t_hit"][keep].astype(float), hit["geometry_ids"][keep].astype(int)
        behind, cosine = behind[keep], cosine[keep]
        jump = np.abs(behind - reach)
        mixed = (jump > 0.1 + 3 * reach * step / cosine) & (jump < 2) & (rng.uniform(size=reach.size) < 0.3)
        reach[mixed] += rng.uniform(size=mixed.sum()) * (behind - reach)[mixed]
        owner[mixed] = -1
        noise = (1e-3 + 5e-5 * reach) / np.sqrt(cosine) * rng.standard_normal(reach.size)
        reach += shared[keep] + 1e-3 * (1 - cosine) ** 2 + noise
        angles = np.array([azimuth[keep], elevation[keep]])
        angles += np.radians(8 / 3600) * rng.standard_normal((2, reach.size))
        pieces.append((reach[:, None] * polar(*angles), owner))
    return np.vstack([each[0] for each in pieces]), np.concatenate([each[1] for each in pieces])


def flawed(points: Array, instrument: Array, rng: np.random.Generator) -> Array:
    """One station's points as an imperfect scanner reads them in other weather.

    `instrument` holds five standard normal draws. They scale a range error of 25 ppm and of 1 mm, and errors of
    collimation, of the trunnion axis and of the vertical index of 20 arc seconds. One range in 50 is off by some
    5 mm.
    """
    scale, zero_error, collimation, trunnion, index = instrument * [25e-6, 1e-3, *[np.radians(20 / 3600)] * 3]
    reach = np.linalg.norm(points, axis=1)
    azimuth, elevation = np.arctan2(points[:, 1], points[:, 0]), np.arcsin(points[:, 2] / reach)
    reach = reach * (1 + scale) + zero_error + rng.normal(0, 5e-3, reach.size) * (rng.uniform(size=reach.size) < 0.02)
    sideways = (collimation + trunnion * np.sin(elevation)) / np.maximum(np.cos(elevation), 0.01)
    return reach[:, None] * polar(azimuth + sideways, elevation + index)


def block(centre: Vector, size: Vector) -> Mesh:
    """A box, such as a van."""
    mesh = o3d.geometry.TriangleMesh.create_box(*size)
    return np.asarray(mesh.vertices) - np.divide(size, 2) + centre, np.asarray(mesh.triangles)


def post(foot: Vector, radius: float, height: float) -> Mesh:
    """An upright cylinder, such as a lamp post or a person."""
    mesh = o3d.geometry.TriangleMesh.create_cylinder(radius, height)
    return np.asarray(mesh.vertices) + foot + [0, 0, height / 2], np.asarray(mesh.triangles)


def bush(centre: Vector, radius: float, seed: int) -> Mesh:
    """Leaves of about 6 cm; give each epoch its own seed."""
    rng, count = np.random.default_rng(seed), int(3000 * radius**2)
    leaves = centre + rng.normal(0, radius / 2, (count, 1, 3)) + rng.normal(0, 0.03, (count, 3, 3))
    return leaves.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3)
