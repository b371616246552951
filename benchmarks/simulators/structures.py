"""Structures that move as a whole, or that are made of slender members."""

from __future__ import annotations

import numpy as np

from .clouds import Array
from .fields import Base, Vector, flat, rough
from .parts import Part, Shift, Site
from .scanner import bush


def tube(name: str, start: Vector, end: Vector, radius: float, shift: Shift | None = None) -> Part:
    """A round member seen from outside; s runs round it and t along it."""
    length = float(np.linalg.norm(np.subtract(end, start)))
    along = np.subtract(end, start) / length
    first = np.cross(along, [0.3, 0.9, 0.1])
    first /= np.linalg.norm(first)

    def base(s: Array, t: Array) -> Array:
        outwards = np.outer(np.cos(s / radius), first) + np.outer(np.sin(s / radius), np.cross(along, first))
        return start + np.outer(t, along) + radius * outwards

    return Part(name, (2 * np.pi * radius, length), base, shift=shift, step=0.02)


def beam(name: str, start: Vector, length: float, width: float, depth: float, shift: Shift) -> list[Part]:
    """The two sides and the underside of a beam that runs along x. `start` is a lower corner."""
    x, y, z = start
    return [
        Part(f"{name} south", (length, depth), flat((x, y, z), (1, 0, 0), (0, 0, 1)), shift=shift),
        Part(f"{name} north", (length, depth), flat((x + length, y + width, z), (-1, 0, 0), (0, 0, 1)), shift=shift),
        Part(f"{name} soffit", (length, width), flat((x, y + width, z), (1, 0, 0), (0, -1, 0)), shift=shift),
    ]


def dam() -> Site:
    """An arch dam in a gorge.

    All of its face bends downstream, by 20 mm at the crest. Only the rock beside it, a sixth of the scan, is still.
    """

    def face(s: Array, t: Array) -> Array:
        angle, radius = (s - 50) / 70, 70 - 0.15 * (40 - t)
        return np.column_stack([radius * np.sin(angle), radius * np.cos(angle) - 70, t])

    def bend(s: Array, t: Array) -> Array:
        return 0.02 * (t / 40) ** 0.7 * np.maximum(1 - ((s - 50) / (12 + 0.95 * t)) ** 2, 0)

    def flank(side: int) -> Base:
        def base(s: Array, t: Array) -> Array:
            x = 8 + 0.66 * t
            return np.column_stack([side * x, side * (5 - s) - 10 + 0.1 * t - x**2 / 140, 0.75 * t])

        return base

    rock = [
        Part(name, (10, 53), flank(side), rough((10, 53), 70 + side, (0.3, 4), (0.06, 0.8)), step=0.1)
        for name, side in (("east rock", 1), ("west rock", -1))
    ]

    def trimmed(s: Array, t: Array) -> Array:
        """The face narrows towards its foot, and just reaches into the rock."""
        return face(50 + (s - 50) * (11 + 0.95 * t) / 50, t)

    wall = Part(
        "face",
        (100, 40),
        trimmed,
        rough((100, 40), 72, (0.004, 2)),
        push=lambda s, t: bend(50 + (s - 50) * (11 + 0.95 * t) / 50, t),
        step=0.12,
    )
    return Site(
        [wall, *rock], [(-12, -75, 12), (14, -78, 14)], 0.07, reach=0.4, radii=(0.12, 0.25, 0.5, 1, 2), depth=0.3
    )


def bridge() -> Site:
    """A girder bridge over water, under a test load.

    The deck and its three girders sag by 12 mm. The abutments and two towpaths are still.
    """

    def sag(s: Array, t: Array, xyz: Array) -> Array:
        return np.outer(np.sin(np.pi * np.clip(xyz[:, 0] / 26, 0, 1)) * (1 + 0.03 * xyz[:, 1]), [0, 0, -0.012])

    parts = [Part("deck", (26, 9), flat((0, 4.5, 6), (1, 0, 0), (0, -1, 0)), rough((26, 9), 80, (0.002, 1)), shift=sag)]
    for k, y in enumerate((-3.3, -0.25, 2.8)):
        parts += beam(f"girder {k + 1}", (0, y, 4.8), 26, 0.5, 1.2, sag)
    parts += [
        Part("west abutment", (11, 6), flat((0, -5.5, 0), (0, 1, 0), (0, 0, 1)), rough((11, 6), 81, (0.003, 1))),
        Part("east abutment", (11, 6), flat((26, 5.5, 0), (0, -1, 0), (0, 0, 1)), rough((11, 6), 82, (0.003, 1))),
        *(
            Part(f"towpath {k + 1}", (4, 14), flat((x, -7, 0), (1, 0, 0), (0, 1, 0)), rough((4, 14), 83 + k, (0.01, 2)))
            for k, x in enumerate((0, 22))
        ),
    ]
    stations = [(3, -5, 1.6), (3, 1.5, 1.6), (23, 5, 1.6), (23, -1.5, 1.6)]
    return Site(parts, stations, 0.3, ([], [bush((1, 6, 0.5), 0.5, 3)]))


def gantry() -> Site:
    """A pipe bridge of steel tubes, 0.16 to 0.5 m thick, on a yard.

    One post leans 12 mm, and the pipe sags 15 mm.
    """

    def lean(s: Array, t: Array, xyz: Array) -> Array:
        return np.outer(xyz[:, 2] / 5, [0.005, 0.011, 0])

    def sag(s: Array, t: Array, xyz: Array) -> Array:
        return np.outer(np.sin(np.pi * np.clip(xyz[:, 0] / 12, 0, 1)), [0, 0, -0.015])

    parts = [
        Part("ground", (18, 12), flat((-3, -6, 0), (1, 0, 0), (0, 1, 0)), rough((18, 12), 90, (0.01, 2), (0.002, 0.3))),
        Part("shed", (18, 3), flat((-3, 6, 0), (1, 0, 0), (0, 0, 1)), rough((18, 3), 91, (0.003, 1))),
        Part("gable", (12, 3), flat((-3, -6, 0), (0, 1, 0), (0, 0, 1)), rough((12, 3), 92, (0.003, 1))),
        tube("pipe", (-1, 0, 4.2), (13, 0, 4.2), 0.25, sag),
    ]
    for k, (x, y) in enumerate(((0, -1), (0, 1), (12, -1), (12, 1))):
        parts.append(tube(f"post {k + 1}", (x, y, 0), (x, y, 5), 0.15, lean if k == 2 else None))
    parts += [tube("chord", (0, 1, 5.1), (12, 1, 5.1), 0.1), tube("brace", (0.2, 1, 0.3), (4, 1, 5), 0.08)]
    stations = [(3, -4, 1.6), (9, 4, 1.6), (14, -4, 1.6), (-1.5, 4, 1.6)]
    return Site(parts, stations, 0.25, reach=0.1, radii=(0.03, 0.06, 0.12), depth=0.06)


STRUCTURES = {each.__name__: each for each in (dam, bridge, gantry)}
