"""Whole sites with a local change."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from .clouds import Array
from .fields import Base, Field, box, bump, flat, rough
from .parts import Part, Site
from .scanner import block, bush, post


def masonry(seed: int) -> Field:
    """Blocks of 0.8 x 0.4 m, with joints 12 mm deep."""
    heights = np.random.default_rng(seed).normal(0, 0.004, (99, 99))

    def relief(s: Array, t: Array) -> Array:
        row = (t / 0.4).astype(int)
        along = s / 0.8 + 0.5 * (row % 2)
        return np.where((along % 1 < 0.05) | (t / 0.4 % 1 < 0.1), -0.012, heights[along.astype(int), row])

    return relief


def sweep(outline: Array, length: float, bend: float = 1e5) -> tuple[tuple[float, float], Base]:
    """The size and base of an outline (y, z) drawn along x, on a curve of radius `bend`."""
    outline = np.asarray(outline, float)
    around = np.r_[0, np.cumsum(np.linalg.norm(np.diff(outline, axis=0), axis=1))]

    def base(s: Array, t: Array) -> Array:
        y, z = (np.interp(t, around, each) for each in outline.T)
        return np.column_stack([(bend + y) * np.sin(s / bend), (bend + y) * np.cos(s / bend) - bend, z])

    return (length, around[-1] - 1e-3), base


def yard() -> Site:
    """A masonry retaining wall, its return and a pavement.

    The wall bulges 8 mm and the pavement sinks 10 mm. Later a van hides some of the wall.
    """
    lasting = [post((5, -2.5, 0), 0.07, 5), block((17, -0.4, 0.6), (1, 0.5, 1.2))]
    return Site(
        parts=[
            Part(
                "wall",
                (20, 5),
                flat((0, 0, 0), (1, 0, 0), (0, 0, 1)),
                masonry(1),
                step=0.02,
                push=lambda s, t: 0.008 * bump(s, t, (13, 2.5), (4, 2.4)),
            ),
            Part("return", (7, 5), flat((0, -7, 0), (0, 1, 0), (0, 0, 1)), masonry(2), step=0.02),
            Part(
                "pavement",
                (20, 10),
                flat((0, -10, 0), (1, 0, 0), (0, 1, 0)),
                rough((20, 10), 3, (0.006, 3), (0.001, 0.2)),
                push=lambda s, t: -0.01 * bump(s, t, (13, 9), (3, 2)),
            ),
        ],
        stations=[(4, -6, 1.6), (10.5, -7, 1.6), (17, -6, 1.6)],
        degrees=0.25,
        objects=(
            [*lasting, bush((1.5, -1, 0.7), 0.8, 1)],
            [
                *lasting,
                bush((1.5, -1, 0.8), 0.9, 2),
                block((7.5, -1.3, 1.3), (4.8, 1.8, 2.2)),
                post((14, -4, 0), 0.2, 1.8),
            ],
        ),
    )


def underpass() -> Site:
    """A curved horseshoe tunnel with kerbs, a road and a cable tray.

    The lining converges 6 mm over 10 m, and one patch spalls.
    """
    angles = np.radians(np.linspace(200, -20, 221))
    lining = np.column_stack([4 * np.cos(angles), 1.55 + 4 * np.sin(angles)])[::-1]
    edge, top = lining[0]
    parts = [
        Part(
            "lining",
            *sweep(lining, 30, 80),
            rough((30, 15.4), 4, (0.008, 2), (0.001, 0.2)),
            push=lambda s, t: 0.006 * bump(s, 0 * t, (19, 0), (5, 1)) * np.sin(np.pi * t / 15.36) ** 2,
            wear=lambda s, t: -0.03 * box(s, t, 7, 7.6, 3, 3.5),
            step=0.04,
        ),
        Part("road", *sweep([(-2.9, 0), (0, 0.05), (2.9, 0)], 30, 80), rough((30, 5.8), 5, (0.002, 1))),
        Part("left walk", *sweep([(-edge, top), (-2.9, top)], 30, 80)),
        Part("right walk", *sweep([(2.9, top), (edge, top)], 30, 80)),
    ]
    strips = ([(-2.9, top), (-2.9, 0)], [(2.9, 0), (2.9, top)], [(3.7, 2.6), (3.35, 2.6), (3.35, 2.7)])
    lasting = [Part("", *sweep(strip, 30, 80), step=0.1).mesh(0) for strip in strips]
    stations = [(x, -(x**2) / 160, 1.7) for x in (4, 11, 18, 25)]
    return Site(parts, stations, 0.4, (lasting, [*lasting, block((14, 0.6, 0.6), (1.2, 0.8, 1))]))


def pier() -> Site:
    """A box pier on rough ground. It leans 15 mm at its top, towards the north-east, and settles 4 mm."""

    def lean(s: Array, t: Array, xyz: Array) -> Array:
        return np.cross([-0.9e-3, 1.2e-3, 0], xyz) + np.array([0, 0, -0.004])

    corners = [(-2.5, -1), (2.5, -1), (2.5, 1), (-2.5, 1), (-2.5, -1)]
    ground = flat((-12, -12, 0), (1, 0, 0), (0, 1, 0))
    parts = [Part("ground", (24, 24), ground, rough((24, 24), 6, (0.08, 4), (0.02, 0.5)), step=0.06)]
    for k, (name, a, b) in enumerate(zip(("south", "east", "north", "west"), corners, corners[1:])):
        width = np.hypot(*np.subtract(b, a))
        base = flat((*a, -0.3), (*np.subtract(b, a) / width, 0), (0, 0, 1))
        parts.append(Part(name, (width, 10.3), base, rough((width, 10.3), 7 + k, (0.002, 1)), shift=lean))
    abutments = [flat((-12, 12, -0.3), (1, 0, 0), (0, 0, 1)), flat((12, 12, -0.3), (0, -1, 0), (0, 0, 1))]
    parts += [
        Part(f"abutment {k + 1}", (24, 4), base, rough((24, 4), 11 + k, (0.003, 1))) for k, base in enumerate(abutments)
    ]
    return Site(parts, [(-7, -6, 1.6), (7, -6, 1.6), (7, 6, 1.6), (-7, 6, 1.6)], 0.3, reach=0.25)


def cliff() -> Site:
    """An overhanging rock face above a scree.

    Blocks fall, and a slab of 9 x 7 m slides 60 mm down the face and 25 mm along it.
    """
    corners = (-9, 0, 1, -0.5, 1.5), (0, 5, 13, 16, 20)
    outline = np.column_stack([np.interp(np.linspace(0, 4, 400), range(5), each) for each in corners])
    size, base = sweep(ndimage.gaussian_filter1d(outline, 25, axis=0, mode="nearest"), 40, -150)
    relief, rng = rough(size, 13, (0.15, 4), (0.04, 0.7)), np.random.default_rng(14)
    falls = np.column_stack(
        [rng.uniform(2, 22, 14), rng.uniform(11, 23, 14), rng.uniform(0.3, 1.2, (14, 2)), rng.uniform(0.05, 0.3, 14)]
    )

    def slide(s: Array, t: Array, xyz: Array) -> Array:
        return np.outer(box(s, t, 26, 35, 11, 18), [0.025, -0.008, -0.06])

    def scars(s: Array, t: Array) -> Array:
        return -np.max([depth * box(s, t, a, a + w, b, b + h) for a, b, w, h, depth in falls], axis=0)

    plants = [[bush((x, -5, 2.8), 0.9, 10 * epoch + x) for x in (6, 15, 29)] for epoch in (0, 1)]
    rock = Part("rock", size, base, relief, wear=scars, shift=slide)
    return Site([rock], [(10, -30, 1.6), (30, -28, 1.6)], 0.06, tuple(plants), depth=0.5, least=0.02)


LOCAL = {each.__name__: each for each in (yard, underpass, pier, cliff)}
