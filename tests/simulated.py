"""Simulated structures whose true movement is known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import laspy
import numpy as np
import pyproj
from scipy import ndimage
from scipy.spatial import cKDTree

from splinedeform.core.base.cloud import Cloud, Reference, Source
from splinedeform.core.base.progress import Progress
from splinedeform.core.base.store import Store
from splinedeform.core.epochs.surface import fit_surface
from splinedeform.core.selection.criteria import CRITERIA
from splinedeform.core.sites.finding import find_site

SITE = np.array([431_000.0, 5_712_000.0, 120.0])
CRS = "EPSG:25832"


def nothing(a, b):
    return np.zeros_like(a)


def dome(a, b, centre, radius):
    """1 at the centre and exactly 0 beyond the radius."""
    return np.clip(1 - ((a - centre[0]) ** 2 + (b - centre[1]) ** 2) / radius**2, 0, None) ** 3


def square(a, b, centre, side):
    return 1.0 * ((np.abs(a - centre[0]) < side / 2) & (np.abs(b - centre[1]) < side / 2))


def correlated_noise(size, lengths, rng):
    """A function that draws from a unit field with exponential covariance."""
    step = max(min(lengths) / 8, max(size) / 1000)
    shape = [int(each / step) + 2 for each in size]
    lags = np.meshgrid(*(step * np.fft.fftfreq(n, 1 / n) / each for n, each in zip(shape, lengths)), indexing="ij")
    spectrum = np.sqrt(np.maximum(np.fft.fft2(np.exp(-np.hypot(*lags))).real, 0))
    field = np.fft.ifft2(spectrum * np.fft.fft2(rng.normal(size=shape))).real
    return lambda a, b: ndimage.map_coordinates(field, [a / step, b / step], order=1)


@dataclass(frozen=True)
class Structure:
    """`form` maps (a, b) in the rectangle `size` to x, y and z. Offsets run along d/da cross d/db."""

    size: tuple
    form: Callable
    change: Callable = nothing
    relief: Callable = nothing
    hidden: Callable = nothing
    noise: float = 0.002
    correlated: float = 0.0
    lengths: tuple = (0.3, 0.3)

    def but(self, **changes):
        return replace(self, **changes)

    def at(self, a, b, offset=0.0):
        def point(a, b):
            return np.column_stack(np.broadcast_arrays(*self.form(a, b)))

        normal = np.cross(point(a + 1e-5, b) - point(a, b), point(a, b + 1e-5) - point(a, b))
        normal /= np.linalg.norm(normal, axis=1, keepdims=True)
        return SITE + point(a, b) + np.reshape(offset, (-1, 1)) * normal

    @property
    def viewpoint(self):
        return self.at(np.array([self.size[0] / 2]), np.array([self.size[1] / 2]), 1.0)[0]

    def places(self, count, rng):
        a, b = rng.uniform(0, np.reshape(self.size, (2, 1)), (2, count))
        seen = self.hidden(a, b) == 0
        return a[seen], b[seen]

    def scan(self, amount, count, seed=0):
        """Points with this much of the change."""
        rng = np.random.default_rng([seed, round(1000 * abs(amount))])
        a, b = self.places(count, rng)
        offset = self.relief(a, b) + amount * self.change(a, b) + rng.normal(0, self.noise, len(a))
        if self.correlated:
            offset += self.correlated * correlated_noise(self.size, self.lengths, rng)(a, b)
        return self.at(a, b, offset)

    def write_pair(self, folder, count, seed=0):
        return [
            write_las(folder / name, self.scan(k, count, seed)) for k, name in enumerate(("before.laz", "after.laz"))
        ]

    def surfaces(self, count, seed=0, kind="auto"):
        return surfaces([self.scan(k, count, seed) for k in (0, 1)], kind, self.viewpoint)

    def truth(self, xyz):
        """The true change at world points on the surface."""
        a, b = np.meshgrid(*(np.linspace(0, each, 250) for each in self.size))
        a, b = a.ravel(), b.ravel()
        nearest = cKDTree(self.at(a, b, self.relief(a, b))).query(xyz)[1]
        a, b = a[nearest], b[nearest]
        start = self.at(a, b)
        tangents = np.stack([self.at(a + 1e-3, b) - start, self.at(a, b + 1e-3) - start], axis=1) / 1e-3
        step = np.linalg.solve(tangents @ tangents.swapaxes(1, 2), tangents @ (xyz - start)[:, :, None])[:, :, 0]
        return self.change(a + step[:, 0], b + step[:, 1])

    def errors(self, result):
        """The true change, the error and lod95 at each point of a result."""
        points = result.points
        truth = self.truth(points.xyz)
        return truth, points.attributes["deformation"] - truth, points.attributes["lod95"]


def cloud_of(xyz, name="scan"):
    store = Store()
    store.append(0, xyz.T)
    return Cloud(store, Reference(), Source(name, sha256=name))


def frame_of(xyz, kind="auto", viewpoint=None):
    return find_site(cloud_of(xyz), kind, np.reshape([] if viewpoint is None else viewpoint, (-1, 3)), Progress())


def surfaces(scans, kind="auto", viewpoint=None):
    place = None if viewpoint is None else tuple(np.ravel(viewpoint))
    stored = [np.asarray(each, dtype=float).tobytes() for each in scans]
    return [_fitted(each, f"epoch {k}", stored[0], kind, place) for k, each in enumerate(stored)]


@lru_cache(maxsize=8)
def _frame(first, kind, viewpoint):
    return frame_of(np.frombuffer(first).reshape(-1, 3), kind, viewpoint)


@lru_cache(maxsize=24)
def _fitted(scan, name, *framing):
    """Many tests start from the same earlier scan, which is then fitted once."""
    cloud, frame = cloud_of(np.frombuffer(scan).reshape(-1, 3), name), _frame(*framing)
    cloud = replace(cloud, viewpoints=np.reshape(framing[2] or (), (-1, 3)))
    return fit_surface(cloud, frame, list(frame.sheets), CRITERIA["bic"], None, Progress())


def write_las(path, xyz, crs=CRS, version="1.4", point_format=6, scale=1e-4, offsets=None, **dimensions):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales = [scale] * 3
    header.offsets = (np.round(np.median(xyz, axis=0)) if len(xyz) else [0, 0, 0]) if offsets is None else offsets
    if crs:
        header.add_crs(pyproj.CRS(crs))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = xyz.T
    for name, values in dimensions.items():
        cloud[name] = np.broadcast_to(values, len(xyz))
    cloud.write(path)
    return path


def flat(bearing, tilt):
    turn, lean = np.radians([bearing, tilt])
    return lambda a, b: (
        a * np.cos(turn) - b * np.cos(lean) * np.sin(turn),
        a * np.sin(turn) + b * np.cos(lean) * np.cos(turn),
        b * np.sin(lean),
    )


def _bent_tunnel(a, b):
    """A horseshoe with a flattened invert that widens along a curve of 40 m radius."""
    angle = -b / 3
    radius = (3 + 0.01 * a) * (1 + 0.08 * np.cos(2 * angle) + 0.06 * np.sin(3 * angle))
    across = 40 + radius * np.cos(angle)
    return across * np.sin(a / 40), across * np.cos(a / 40), radius * np.sin(angle) + 0.03 * a


def _tower(a, b):
    radius = 5 * np.sqrt(1 + ((b - 18) / 14) ** 2)
    return radius * np.cos(a / 6), radius * np.sin(a / 6), b


SLAB = Structure(
    (10, 8), flat(0, 0), lambda a, b: -0.008 * dome(a, b, (6, 4), 3), lambda a, b: 0.02 * np.sin(a) * np.cos(b / 1.3)
)
WALL = Structure(
    (12, 5),
    flat(62, 90),
    lambda a, b: 0.006 * dome(a, b, (8, 2.5), 2.4),
    lambda a, b: 0.01 * np.sin(1.5 * a + b),
    lambda a, b: square(a, b, (3, 2.5), 1.5),
)
BANK = SLAB.but(form=flat(25, 32))
VAULT = Structure(
    (20, 4 * np.pi), lambda a, b: (a, 4 * np.cos(b / 4), 4 * np.sin(b / 4)), lambda a, b: 0.006 * dome(a, b, (12, 6), 5)
)
ARCH = Structure(
    (20 * np.pi, 20),
    lambda a, b: ((20 + 0.1 * b) * np.cos(a / 20), (20 + 0.1 * b) * np.sin(a / 20), b),
    lambda a, b: 0.008 * dome(a, b, (31, 20), 16),
    hidden=lambda a, b: np.abs(a - 10 * np.pi) > 5 + 1.4 * b + np.sin(2 * b),
)
TUNNEL = Structure(
    (45, 6 * np.pi),
    _bent_tunnel,
    lambda a, b: 0.006 * np.sin(b / 3) * dome(a, 0, (25, 0), 12),
    lambda a, b: 0.01 * np.sin(a),
)
TOWER = Structure((12 * np.pi, 30), _tower, lambda a, b: 0.008 * np.cos(a / 6) * (b / 30) ** 2)
