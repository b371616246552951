"""Single surfaces, sampled without a scanner.

A scene is a smooth base over metric coordinates (s, t). Relief, deformation and noise are offsets along the base's
normal, which points to the side of the viewpoint.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .clouds import ORIGIN, Array
from .fields import Base, Field, Vector, box, bump, normals_of, plane, random_field, zero


@dataclass(frozen=True)
class Scene:
    """A surface, its change, and the noise of its scans. Lengths are in metres."""

    size: tuple[float, float]
    base: Base
    viewpoint: Vector
    deformation: Field
    relief: Field = zero
    gaps: Field = zero  # non-zero where the scanner sees nothing
    white: float = 0.002  # standard deviation in metres; varies by +-30 % across the scene
    correlated: float = 0.0  # standard deviation of noise that neighbours share
    correlation_length: tuple[float, float] = (0.5, 0.5)
    clutter: float = 0.0  # share of points on plants and objects in front of the surface
    m3c2_radii: tuple[float, ...] = (0.05, 0.1, 0.2, 0.4, 0.8)
    points: int = 1_000_000  # of each scan, in the table of accuracy

    def still(self) -> Scene:
        return replace(self, deformation=zero)

    def place(self, s: Array, t: Array, offset: Array) -> Array:
        """World coordinates of points `offset` metres in front of the base surface."""
        point, normal = self.base(s, t), normals_of(self.base, s, t)
        if np.median(np.sum((np.array(self.viewpoint) - point) * normal, axis=1)) < 0:
            normal = -normal
        return ORIGIN + point + offset[:, None] * normal

    def sample(self, count: int, rng: np.random.Generator, peak: float | None) -> tuple[Array, Array]:
        """Visible surface coordinates: even, or up to six times denser around s = peak * length."""
        s, t = rng.uniform(0, 1, (2, 5 * count))
        keep = self.gaps(s * self.size[0], t * self.size[1]) == 0
        if peak is not None:
            keep &= rng.uniform(size=s.size) < 1 / (1 + 14 * (s - peak) ** 2)
        return s[keep][:count] * self.size[0], t[keep][:count] * self.size[1]

    def scan(self, epoch: int, count: int, seed: int) -> Array:
        """One epoch (0 or 1), from its own scanner position and with its own noise."""
        rng = np.random.default_rng([seed, epoch])
        s, t = self.sample(count, rng, peak=(0.4, 0.6)[epoch])
        offset = self.relief(s, t) + epoch * self.deformation(s, t)
        offset += self.white * (0.7 + 0.6 * t / self.size[1]) * rng.standard_normal(s.size)
        if self.correlated:
            offset += self.correlated * random_field(self.size, self.correlation_length, rng)(s, t)
        if self.clutter:
            cover = random_field(self.size, (self.size[1] / 30,) * 2, rng)(s, t)
            hit = (cover > np.quantile(cover, 1 - 2 * self.clutter)) & (rng.uniform(size=s.size) < 0.5)
            offset[hit] += rng.uniform(5, 150, hit.sum()) * self.white
        return self.place(s, t, offset)


def floor() -> Scene:
    """A smooth slab with a 4 mm settlement bowl; white noise only."""
    return Scene(
        size=(20, 12),
        base=plane(10, 0),
        viewpoint=(9, 8, 2),
        relief=lambda s, t: 0.01 * np.sin(s / 1.7) * np.cos(t / 2.3),
        deformation=lambda s, t: -0.004 * bump(s, t, (13, 5), (4.5, 3.5)),
    )


def wall() -> Scene:
    """A vertical masonry wall with openings and plants: a 3 mm bulge and one block out by 10 mm."""
    heights = np.random.default_rng(7).normal(0, 0.003, (64, 32))

    def masonry(s: Array, t: Array) -> Array:
        row = (t / 0.4).astype(int)
        along = s / 0.8 + 0.5 * (row % 2)
        joint = (along % 1 < 0.04) | (t / 0.4 % 1 < 0.08)
        return np.where(joint, -0.008, heights[along.astype(int), row])

    return Scene(
        size=(30, 8),
        base=plane(37, 90),
        viewpoint=(24, -7, 1.6),
        relief=masonry,
        clutter=0.01,
        gaps=lambda s, t: box(s, t, 4, 6, 3, 5.5) + box(s, t, 13, 15, 0, 3),
        deformation=lambda s, t: 0.003 * bump(s, t, (21, 4), (6, 3.5)) + 0.01 * box(s, t, 8.8, 9.6, 5.6, 6),
    )


def dam() -> Scene:
    """A doubly curved arch dam in a V-shaped valley: 8 mm at the crest; correlated noise."""

    def arch(s: Array, t: Array) -> Array:
        angle, radius = (s - 60) / 60, 60 + 5 * np.sin(np.pi * t / 50)
        return np.column_stack([radius * np.sin(angle), radius * np.cos(angle), t])

    return Scene(
        size=(120, 40),
        base=arch,
        viewpoint=(0, -10, 15),
        white=0.003,
        correlated=0.001,
        relief=lambda s, t: 0.02 * np.sin(s / 4) * np.sin(t / 3),
        gaps=lambda s, t: (np.abs(s - 60) > 20 + t).astype(float),
        deformation=lambda s, t: 0.008 * bump(s, t, (60, 40), (38, 30)),
        m3c2_radii=(0.25, 0.5, 1, 2, 4),
    )


def tunnel() -> Scene:
    """A closed, rising tunnel seen from inside: 5 mm of ovalisation over 16 m."""

    def tube(s: Array, t: Array) -> Array:
        return np.column_stack(
            [0.8 * s - 2.4 * np.cos(t / 4), 0.6 * s + 3.2 * np.cos(t / 4), 0.02 * s + 4 * np.sin(t / 4)]
        )

    return Scene(
        size=(40, 8 * np.pi),
        base=tube,
        viewpoint=(16, 12, 0),
        correlated=0.0004,
        correlation_length=(0.1, 0.1),
        relief=lambda s, t: 0.015 * np.sin(s / 1.1) * np.sin(3 * t / 4),
        deformation=lambda s, t: -0.005 * np.cos(t / 2) * bump(s, 0 * t, (24, 0), (8, 1)),
        m3c2_radii=(0.1, 0.2, 0.4, 0.8, 1.6),
    )


def slope() -> Scene:
    """A rough 35 degree slope with shrubs: a sharp scar, its deposit, and 15 mm of creep."""
    rng = np.random.default_rng(11)
    coarse, fine = random_field((60, 40), (6, 6), rng), random_field((60, 40), (1, 1), rng)

    def slide(s: Array, t: Array) -> Array:
        scar = np.hypot((s - 18) / 4, (t - 28) / 5) < 1
        return -0.15 * scar + 0.12 * bump(s, t, (18, 14), (6, 8)) + 0.015 * bump(s, t, (44, 20), (11, 14))

    return Scene(
        size=(60, 40),
        base=plane(-20, 35),
        viewpoint=(15, -40, 30),
        white=0.01,
        clutter=0.02,
        relief=lambda s, t: 0.15 * coarse(s, t) + 0.02 * fine(s, t),
        deformation=slide,
        m3c2_radii=(0.125, 0.25, 0.5, 1, 2),
    )


def scour() -> Scene:
    """A bank of which two thirds are eroded in ragged patches a few decimetres wide."""
    rng = np.random.default_rng(21)
    relief, loss = random_field((20, 12), (3, 3), rng), random_field((20, 12), (0.4, 0.4), rng)
    return Scene(
        size=(20, 12),
        base=plane(15, 30),
        viewpoint=(10, -15, 12),
        white=0.003,
        relief=lambda s, t: 0.05 * relief(s, t),
        deformation=lambda s, t: -0.012 * np.maximum(loss(s, t) - 0.3, 0) * (s > 6),
        m3c2_radii=(0.04, 0.06, 0.1, 0.2, 0.4),
        points=400_000,
    )


def rills() -> Scene:
    """A bank cut by winding rills, 20 cm wide and 15 mm deep."""
    rng = np.random.default_rng(22)
    relief, wander = (random_field((20, 12), (3, 3), rng) for _ in range(2))

    def cut(s: Array, t: Array) -> Array:
        across = (s + 0.12 * wander(s, t)) % 0.9 - 0.45
        return -0.015 * np.cos(np.pi * across / 0.2) ** 2 * (np.abs(across) < 0.1) * (t < 9)

    return replace(scour(), relief=lambda s, t: 0.05 * relief(s, t), deformation=cut)


def weather() -> Scene:
    """A brick wall in which a quarter of the bricks lose 2 to 12 mm."""
    rng = np.random.default_rng(23)
    heights, losses = (
        rng.normal(0, 0.002, (64, 40)),
        rng.uniform(0.002, 0.012, (64, 40)) * (rng.uniform(size=(64, 40)) < 0.25),
    )

    def brick(s: Array, t: Array) -> tuple[Array, Array]:
        row = (t / 0.15).astype(int)
        return (s / 0.3 + 0.5 * (row % 2)).astype(int), row

    return Scene(
        size=(15, 5),
        base=plane(60, 90),
        viewpoint=(14, 0, 1.6),
        relief=lambda s, t: heights[brick(s, t)],
        deformation=lambda s, t: -losses[brick(s, t)],
        m3c2_radii=(0.02, 0.03, 0.05, 0.1, 0.2),
        points=400_000,
    )


def _hard_fields() -> tuple[Field, Field, Field, Field, np.random.Generator]:
    """The last four scenes draw from one stream: fields of 3, 0.25, 0.05 and 0.4 m, and then whatever else."""
    rng = np.random.default_rng(31)
    return *(random_field((20, 12), (each, each), rng) for each in (3, 0.25, 0.05, 0.4)), rng


def _bowl(s: Array, t: Array) -> Array:
    return bump(s, t, (13, 6), (5, 4))


def _level(deformation: Field) -> Scene:
    return Scene(
        (20, 12), plane(25, 0), (9, 8, 12), deformation, m3c2_radii=(0.04, 0.06, 0.1, 0.2, 0.4), points=400_000
    )


def stripes() -> Scene:
    """A bowl of 5 mm, under noise that runs in stripes."""
    scene = _level(lambda s, t: -0.005 * _bowl(s, t))
    return replace(scene, correlated=0.0015, correlation_length=(0.05, 4), m3c2_radii=(0.2, 0.4, 0.8, 1.6))


def ripples() -> Scene:
    """Ripples of 0.35 m, most of which travel by 8 cm."""
    wander = _hard_fields()[0]

    def waves(s: Array, t: Array, shift: float) -> Array:
        return 0.006 * np.sin(2 * np.pi * (s + 0.15 * wander(s, t) + shift * (s > 6)) / 0.35)

    scene = _level(lambda s, t: waves(s, t, 0.08) - waves(s, t, 0))
    return replace(scene, relief=lambda s, t: waves(s, t, 0), white=0.003)


def boulders() -> Scene:
    """Very rough ground, with a bowl of 20 mm and ragged losses."""
    _, stones, grit, loss, _ = _hard_fields()
    scene = _level(lambda s, t: -0.02 * _bowl(s, t) - 0.03 * np.maximum(loss(s, t) - 1, 0) * (s < 6))
    return replace(scene, relief=lambda s, t: 0.06 * np.abs(stones(s, t)) + 0.01 * grit(s, t), white=0.004)


def churned() -> Scene:
    """Level ground that changes everywhere, in random waves of about 0.4 m."""
    rng = _hard_fields()[-1]
    waves = [(rng.normal(0, 2 * np.pi / 0.4 / np.sqrt(2), 2), rng.uniform(0, 7)) for _ in range(60)]
    return _level(lambda s, t: sum(np.cos(k[0] * s + k[1] * t + at) for k, at in waves) * 0.01 / 30**0.5)


SMOOTH = {each.__name__: each for each in (floor, wall, dam, tunnel, slope)}
#: The change itself is rough.
ROUGH = {each.__name__: each for each in (scour, rills, weather)}
#: A map of these is easily worse than M3C2's.
HARD = {each.__name__: each for each in (stripes, ripples, boulders, churned)}
SCENES = SMOOTH | ROUGH | HARD
