"""Random small jobs with a known truth: a site, a change, two scans and the options."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from from_tests import jobs
from scipy.spatial.transform import Rotation

from .clouds import Array
from .fields import Base, Field, normals_of, zero

Rng = np.random.Generator
X, Y, Z = np.eye(3)
COMMANDS = ["compare"] * 3 + ["compare --align"] * 2 + ["track"]


@dataclass(frozen=True)
class Face:
    """A surface over (s, t) in the unit square. Its open side is that of d/ds cross d/dt."""

    place: Base
    size: tuple[float, float]
    ground: bool = False
    seen: Callable[[Array], Array] = lambda xyz: np.ones(len(xyz), bool)


def flat(corner: Array, along: Array, up: Array, **more: object) -> Face:
    size = np.linalg.norm(along), np.linalg.norm(up)
    return Face(lambda s, t: corner + np.outer(s, along) + np.outer(t, up), size, **more)


def slab(rng: Rng) -> list[Face]:
    return [
        flat(0 * X, rng.uniform(15, 40) * X, rng.uniform(8, 20) * (Y + rng.choice([0, 0.05, 0.6]) * Z), ground=True)
    ]


def yard(rng: Rng) -> list[Face]:
    """Ground with one, two or three walls along its edges."""
    w, d, h = rng.uniform([14, 10, 3], [24, 18, 6])
    walls = [
        flat(d * Y, rng.uniform(0.5, 1) * w * X, h * Z),
        flat(0 * X, d * Y, h * Z),
        flat(w * X + d * Y, -d * Y, h * Z),
    ]
    return [flat(0 * X, w * X, d * Y, ground=True), *walls[: rng.integers(1, 4)]]


def hall(rng: Rng) -> list[Face]:
    w, d, h = rng.uniform([10, 6, 3], [18, 10, 5])
    return [
        flat(0 * X, w * X, d * Y, ground=True),
        flat(h * Z, d * Y, w * X),
        flat(d * Y, w * X, h * Z),
        flat(w * X, -w * X, h * Z),
        flat(0 * X, d * Y, h * Z),
        flat(w * X + d * Y, -d * Y, h * Z),
    ]


def tunnel(rng: Rng) -> list[Face]:
    """A closed lining, or an arch on a road."""
    length, radius, sweep = rng.uniform(15, 30), rng.uniform(2.5, 5), rng.choice([2, 1.25]) * np.pi

    def lining(s: Array, t: Array) -> Array:
        return np.column_stack([length * s, -radius * np.sin(sweep * (t - 0.5)), radius * np.cos(sweep * (t - 0.5))])

    half, level = radius * np.sin(sweep / 2), radius * np.cos(sweep / 2)
    road = [flat(np.array([0, -half, level]), length * X, 2 * half * Y, ground=True)] if sweep < 6 else []
    return [Face(lining, (length, sweep * radius)), *road]


def tank(rng: Rng) -> list[Face]:
    radius, height = rng.uniform([3, 5], [9, 12])
    side = 2 * radius + rng.uniform(5, 12)

    def shell(s: Array, t: Array) -> Array:
        return np.column_stack([radius * np.cos(2 * np.pi * s), radius * np.sin(2 * np.pi * s), height * t])

    ground = flat(-side / 2 * (X + Y), side * X, side * Y, ground=True, seen=lambda xyz: np.hypot(*xyz.T[:2]) > radius)
    return [Face(shell, (2 * np.pi * radius, height)), ground]


def span(rng: Rng) -> list[Face]:
    """A deck from below, between its abutments, with or without the ground."""
    length, width, height = rng.uniform([12, 6, 3], [30, 10, 6])
    faces = [
        flat(height * Z + width * Y, length * X, -width * Y),
        flat(0 * X, width * Y, height * Z),
        flat(length * X + width * Y, -width * Y, height * Z),
    ]
    return faces + [flat(0 * X, length * X, width * Y, ground=True)] * int(rng.integers(2))


def bulge(rng: Rng, face: Face) -> Field:
    (a, b), radii = rng.uniform(0.35, 0.65, 2), np.maximum(rng.uniform(0.15, 0.45, 2), np.divide(1.3, face.size))
    return lambda s, t: np.cos(np.pi / 2 * np.minimum(np.hypot((s - a) / radii[0], (t - b) / radii[1]), 1)) ** 2


def panel(rng: Rng, face: Face) -> Field:
    (a, b), halves = rng.uniform(0.35, 0.65, 2), np.maximum(rng.uniform(0.08, 0.25, 2), np.divide(0.8, face.size))
    return lambda s, t: 1.0 * ((np.abs(s - a) < halves[0]) & (np.abs(t - b) < halves[1]))


def heap(rng: Rng, face: Face) -> Field:
    """A cone whose foot has the radius `0.3 * min(face.size)`."""
    (width, depth), radius = face.size, 0.3 * min(face.size)
    return lambda s, t: np.maximum(1 - np.hypot((s - 0.5) * width, (t - 0.5) * depth) / radius, 0)


LAYOUTS = [slab, yard, yard, hall, tunnel, tank, span]
#: How one face changes, as a share of the peak. `lost` takes a third of a wall or a ceiling out of the later scan.
CHANGES = {
    "still": lambda rng, face: zero,
    "bulge": bulge,
    "panel": panel,
    "heap": heap,
    "heap removed": heap,
    "lost": lambda rng, face: zero,
    "lean": lambda rng, face: lambda s, t: t,
    "shift": lambda rng, face: lambda s, t: np.ones_like(s),
    "bend": lambda rng, face: lambda s, t: np.sin(np.pi * s),
}


@dataclass(frozen=True)
class Trial(jobs.Job):
    """A job, the name of its change, and its true net volume."""

    change: str
    volume: float
    origin = np.array([500_000.0, 5_400_000.0, 300.0])


def draw(number: int) -> Trial:
    """The movement is 10 to 40 times the noise. In every other trial, the later scan is slightly misregistered."""
    rng = np.random.default_rng(number)
    layout = LAYOUTS[rng.integers(len(LAYOUTS))]
    faces, noise = layout(rng), rng.uniform(0.001, 0.004)
    suited = [each for each in CHANGES if layout in (slab, yard) or "heap" not in each] + ["still", "bulge", "bend"]
    change = str(rng.choice([each for each in suited if layout is not slab or each != "lost"]))
    target = rng.choice([face for face in faces if face.ground == ("heap" in change or layout is slab)])
    shape, peak = CHANGES[change](rng, target), noise * 10 * 4 ** rng.uniform() * rng.choice([-1, 1])
    if "heap" in change:
        peak = 0.3 * min(target.size) * rng.uniform(0.3, 0.75) * (-1 if "removed" in change else 1)
    density, relief = 45_000 / sum(np.prod(face.size) for face in faces), rng.choice([0, 0.003, 0.02])
    waves, phases = rng.normal(0, 2, (30, 3)), rng.uniform(0, 7, 30)

    def scan(face: Face, epoch: int, density: float) -> Array:
        """Each row has a point, its normal and its true change."""
        s, t = rng.uniform(size=(2, int(density * np.prod(face.size))))
        xyz, normal = face.place(s, t), normals_of(face.place, s, t, 1e-6)
        true = peak * shape(s, t) * (face is target)
        offset = (epoch - ("removed" in change)) * true + relief * np.sin(xyz @ waves.T + phases).sum(axis=1) / 4
        offset += 0.78 * noise * rng.standard_t(5, s.size)
        lost = (change == "lost" and face is target and epoch == 1) & (s > 0.67)
        return np.column_stack([xyz + offset[:, None] * normal, normal, true])[face.seen(xyz) & ~lost]

    shares = 1, rng.choice([0.3, 1, 1, 1.5])
    epochs = [np.vstack([scan(face, k, share * density) for face in faces]) for k, share in enumerate(shares)]
    turn = Rotation.from_euler("z", rng.uniform(0, 360), degrees=True).apply
    scans, error = [turn(each[:, :3]) for each in epochs], rng.normal(0, 0.6 * noise, (2, 3)) * rng.integers(2)
    scans[1] += error[0] + np.cross(error[1] / 30, scans[1] - scans[1].mean(axis=0))
    command = str(rng.choice(COMMANDS))
    return Trial(
        name=f"{number}: {layout.__name__}, {change}, {command}",
        scans=scans,
        normals=turn(epochs[0][:, 3:6]),
        truth=epochs[0][:, 6],
        noise=noise,
        verb=command.split()[0],
        align="--align" in command,
        change=change,
        volume=peak * float(shape(*rng.uniform(size=(2, 400_000))).mean()) * np.prod(target.size),
    )
