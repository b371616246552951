"""Random sites whose later scan has a heading and an origin of its own, and the pose that puts it back."""

from dataclasses import dataclass

import numpy as np
from scanned import box, face, sampled, scanned
from scipy.spatial.transform import Rotation
from simulated import SITE, dome


def waves(rng, height, length):
    """Random relief over two coordinates."""
    numbers, phases = rng.normal(0, 2 * np.pi / length, (2, 40)), rng.uniform(0, 7, 40)
    return lambda a, b: height * np.sin(np.column_stack([a, b]) @ numbers + phases).sum(axis=1) / np.sqrt(20)


def things(rng, count, size, tallest):
    """Boxes that stand on a floor."""
    corners = rng.uniform(0.05, 0.8, (count, 3)) * [*size, 0]
    return [each for low in corners for each in box(low, low + rng.uniform(0.4, [2, 2, tallest]))]


def _surface(rng, size, form):
    """`form` gives x, y and z from two coordinates and an offset. The later scan has a hollow."""
    noise, centre = rng.uniform(0.001, 0.003) * max(size) / 25, rng.uniform(0.2, 0.8, 2) * size

    def scan(epoch, count):
        a, b = rng.uniform(0, np.reshape(size, (2, 1)), (2, count))
        offset = rng.normal(0, noise, count) - epoch * 15 * noise * dome(a, b, centre, min(size) / 3)
        return np.column_stack(form(a, b, offset))

    return scan


def terrain(rng):
    size = rng.uniform(40, 200, 2)
    hills, bumps = waves(rng, rng.uniform(0.3, 3), rng.uniform(40, 120)), waves(rng, rng.uniform(0.01, 0.15), 10)
    return _surface(rng, size, lambda a, b, offset: (a, b, hills(a, b) + bumps(a, b) + offset))


def rock_face(rng):
    relief, lean = waves(rng, rng.uniform(0.1, 0.5), rng.uniform(6, 15)), rng.uniform(0, 1)
    return _surface(rng, rng.uniform((25, 10), (60, 25)), lambda a, b, offset: (a, lean * b + relief(a, b) + offset, b))


def _faces(rng, lasting, size, height):
    """Scanned from other stations each time, or sampled evenly. A van has come by the later scan."""
    van, cast = things(rng, 1, size, 2), rng.integers(2)

    def scan(epoch, count):
        faces, seed = lasting + van * epoch, rng.integers(2**31)
        stations = np.column_stack([rng.uniform(0.1, 0.9, (3, 2)) * size, np.full(3, height)])
        return (scanned(faces, stations, count // 2, seed) if cast else sampled(faces, count, seed)) - SITE

    return scan


def yard(rng):
    size = rng.uniform((12, 8), (25, 16))
    sides = box((0, 0, 0), (*size, rng.uniform(3, 5)), inwards=True)
    return _faces(rng, [sides[k] for k in (4, 3, 0)] + things(rng, rng.integers(4), size, 2), size, 2.1)


def room(rng):
    size = rng.uniform((6, 4), (14, 9))
    return _faces(rng, box((0, 0, 0), (*size, 3), inwards=True) + things(rng, rng.integers(3, 8), size, 2), size, 2.1)


def bare_hall(rng):
    size = rng.uniform((8, 5), (20, 10))
    return _faces(rng, box((0, 0, 0), (*size, 4), inwards=True), size, 2.1)


def plain_wall(rng):
    size = rng.uniform((10, 5), (25, 9))
    ground, wall = (face((0, 0, 0), (size[0], 0, 0), each) for each in ((0, size[1], 0), (0, 0, 4)))
    return _faces(rng, [ground, wall], size, 2.1)


def tunnel(rng):
    radius = rng.uniform(2, 4)

    def form(a, b, offset):
        return a, (radius + offset) * np.cos(b / radius), (radius + offset) * np.sin(b / radius)

    return _surface(rng, (rng.uniform(15, 40), 2 * np.pi * radius), form)


def tank(rng):
    radius = rng.uniform(4, 10)

    def form(a, b, offset):
        reach = radius + offset * (b > 3) + np.maximum(3 - b, 0)
        return reach * np.cos(a / radius), reach * np.sin(a / radius), np.maximum(b - 3, 0) + offset * (b <= 3)

    return _surface(rng, (2 * np.pi * radius, rng.uniform(9, 14)), form)


def sheet_piles(rng):
    period = rng.uniform(1, 2.5)

    def form(a, b, offset):
        folds = 0.2 * np.clip(2 * np.sin(2 * np.pi * a / period), -1, 1)
        return a, (folds + offset) * (b > 4) - np.maximum(4 - b, 0), np.maximum(b - 4, 0) + offset * (b <= 4)

    return _surface(rng, (rng.uniform(15, 30), 9), form)


#: The first four have one pose. The others fit as well when they are slid or turned.
DISTINCT, AMBIGUOUS = (terrain, rock_face, yard, room), (bare_hall, plain_wall, tunnel, tank, sheet_piles)


def loosened(rng, xyz, tilt=3.0):
    """Points in a system of their own, which is level to within `tilt` degrees, and the pose that puts them back."""
    angles = rng.uniform([0, -tilt / 1.5, -tilt / 1.5], [360, tilt / 1.5, tilt / 1.5])
    turn, origin = Rotation.from_euler("zxy", angles, degrees=True), xyz.mean(axis=0) + rng.normal(0, [20, 20, 2])
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn.as_matrix(), origin
    return turn.inv().apply(xyz - origin), pose


@dataclass(frozen=True)
class Loose:
    name: str
    earlier: np.ndarray
    later: np.ndarray
    pose: np.ndarray

    def error(self, pose):
        """The largest distance of the later scan from where it belongs, over its size."""
        wrong = self.later @ (pose - self.pose)[:3, :3].T + (pose - self.pose)[:3, 3]
        return np.linalg.norm(wrong, axis=1).max() / np.linalg.norm(np.ptp(self.later, axis=0))


def draw(number, kind=None, points=40_000):
    """Two thirds of the sites are distinct. The scans of most kinds share only a part of their length."""
    rng = np.random.default_rng([23, number])
    kinds = 2 * DISTINCT + DISTINCT[:2] + AMBIGUOUS
    kind = kind or kinds[number % len(kinds)]
    scan, lost = kind(rng), rng.choice([0, 0.1, 0.25]) * (kind not in (bare_hall, tank, yard))
    earlier, later = scan(0, points), scan(1, points)
    start, length = earlier[:, 0].min(), np.ptp(earlier[:, 0])
    earlier, later = earlier[earlier[:, 0] <= start + (1 - lost) * length], later[later[:, 0] >= start + lost * length]
    turn = Rotation.from_euler("z", rng.uniform(0, 7)).apply
    return Loose(f"{number}: {kind.__name__}", SITE + turn(earlier), *loosened(rng, SITE + turn(later)))
