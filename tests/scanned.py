"""Whole sites of flat faces, and a scanner that casts rays at them."""

import numpy as np
from simulated import SITE, surfaces, write_las

import splinedeform


def face(corner, along, across):
    """A parallelogram. Its open side is that of `along` cross `across`."""
    return np.array([corner, along, across], dtype=float)


def box(low, high, inwards=False):
    """The west, east, south, north, bottom and top faces of a box."""
    low, sides, faces = np.array(low, dtype=float), np.diag(np.subtract(high, low)), []
    for axis in range(3):
        a, b = sides[(axis + 1) % 3], sides[(axis + 2) % 3]
        faces += [face(low, b, a), face(low + sides[axis], a, b)]
    return [each[[0, 2, 1]] for each in faces] if inwards else faces


def around(outer, low, high):
    """A face with a rectangular hole, whose corners are given as shares of its sides."""
    corner, along, across = outer
    strips = (0, 0, 1, low[1]), (0, high[1], 1, 1), (0, low[1], low[0], high[1]), (high[0], low[1], 1, high[1])
    parts = (face(corner + a * along + b * across, (c - a) * along, (d - b) * across) for a, b, c, d in strips)
    return [each for each in parts if np.cross(each[1], each[2]).any()]


def normal_of(one):
    normal = np.cross(one[1], one[2])
    return normal / np.linalg.norm(normal)


def sampled(faces, count=60_000, seed=0, noise=0.002):
    """Points spread evenly over all faces, as a merged and thinned export has them."""
    rng, faces = np.random.default_rng(seed), np.array(faces)
    areas = np.linalg.norm(np.cross(faces[:, 1], faces[:, 2]), axis=1)
    chosen, share = faces[rng.choice(len(faces), count, p=areas / areas.sum())], rng.uniform(size=(2, count, 1))
    return SITE + chosen[:, 0] + share[0] * chosen[:, 1] + share[1] * chosen[:, 2] + rng.normal(0, noise, (count, 3))


def scanned(faces, stations, rays=70_000, seed=0, noise=0.0015):
    """What scanners at the stations see: the density falls with range, and things cast shadows."""
    rng, parts = np.random.default_rng(seed), []
    for station in np.array(stations, dtype=float):
        turn, rise = rng.uniform([[0], [-1.3]], [[2 * np.pi], [0.9]], (2, rays))
        ahead = np.column_stack([np.cos(rise) * np.sin(turn), np.cos(rise) * np.cos(turn), np.sin(rise)])
        nearest = np.full(rays, np.inf)
        for corner, along, across in faces:
            to_face = np.linalg.inv(np.column_stack([along, across, np.cross(along, across)]))
            start, step = to_face @ (station - corner), ahead @ to_face.T
            reach = -start[2] / step[:, 2]
            hit = (reach > 0) & np.all(np.abs(start[:2] + reach[:, None] * step[:, :2] - 0.5) <= 0.5, axis=1)
            nearest[hit] = np.minimum(nearest[hit], reach[hit])
        hit = np.isfinite(nearest)
        parts.append(station + (nearest[hit] + rng.normal(0, noise, hit.sum()))[:, None] * ahead[hit])
    return SITE + np.concatenate(parts)


def compared(earlier, later, viewpoint=None, **options):
    return splinedeform.difference(*surfaces([earlier, later], viewpoint=viewpoint), **options)


def facing(result, normal):
    """The summary of the largest sheet that faces this way."""
    return next(each for each in splinedeform.summarize(result)["sheets"] if np.dot(each["normal"], normal) > 0.95)


GROUND = face((0, -8, 0), (12, 0, 0), (0, 8, 0))
#: It faces north, against the default for a wall that stands alone.
NORTH_WALL = face((12, -8, 0), (-12, 0, 0), (0, 0, 4))
LONG_WALL, END_WALL = face((0, 0, 0), (12, 0, 0), (0, 0, 4)), face((0, -6, 0), (0, 6, 0), (0, 0, 4))
YARD, STATIONS = [GROUND, LONG_WALL, END_WALL], [(3.5, -5, 1.6), (9, -5, 1.6)]
VAN = box((2, -2.4, 0.2), (5.5, -0.7, 2.1))


def yard_scan(amount, seed=0, van=False):
    """The long wall bulges by `amount` times 8 mm at x = 8.5, z = 2."""
    xyz = scanned(YARD + VAN * van, STATIONS, seed=seed)
    x, y, z = (xyz - SITE).T
    xyz[:, 1] -= amount * 0.008 * (y > -0.1) * np.clip(1 - ((x - 8.5) ** 2 + (z - 2) ** 2) / 1.9**2, 0, None) ** 3
    return xyz


BREACHED = around(LONG_WALL, (1 / 3, 0), (2 / 3, 1))


def write_collapse(folder):
    """The middle third of the wall is missing from the last of three scans."""
    walls = [LONG_WALL], [LONG_WALL], BREACHED
    scans = (sampled([GROUND, *each], 12_000, k) for k, each in enumerate(walls))
    return [write_las(folder / f"wall_202{k}-01-01.laz", each) for k, each in enumerate(scans)]


def write_yard(folder):
    return [write_las(folder / f"yard_202{k}-01-01.laz", yard_scan(k, k, van=k == 1)) for k in range(3)]
