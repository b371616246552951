"""The part of a change that a shift and a tilt of the whole site explain."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..cells.observations import Observations
from ..epochs.motion import motion_responses, pose_of
from ..epochs.shape import SheetSurface
from ..frames.plane import UP, PlaneBase, dot, principal_axes, tilt, unit

#: A motion is observable if at least this share of it shows along the normal, beyond what others explain.
LEAST_RESPONSE = 0.05
#: The uncertainty comes from how far so many patches of the area disagree.
PATCHES = 36
_WORLD_AXES = np.eye(3), ("east", "north", "the vertical")


@dataclass(frozen=True)
class Motion:
    """A shift in metres along `axis`, or a rotation in radians about it. Unobservable, it has no `value`."""

    name: str
    axis: tuple[float, float, float]
    value: float | None
    lod95: float | None


@dataclass(frozen=True, eq=False)
class RigidFit:
    """Three shifts and three rotations about the world point `centre`."""

    centre: Array
    motions: tuple[Motion, ...]
    amounts: Array
    covariance: Array


@dataclass(frozen=True, eq=False)
class RigidModel:
    """What each of six motions does to the offset of each cell of each sheet, shape (rows, columns, 6).

    Rotations are scaled by `levers`, so that a unit of any motion moves the surface by about a metre.
    """

    responses: dict[str, Array]
    centre: Array
    axes: Array
    names: tuple[str, ...]
    levers: Array

    @classmethod
    def of(cls, pairs: Mapping[str, tuple[SheetSurface, SheetSurface]], measured: Mapping[str, Array]) -> RigidModel:
        """The model for the earlier and the later surface of each sheet."""
        frames = {name: pair[0].frame for name, pair in pairs.items()}
        skip, places = sum(map(np.count_nonzero, measured.values())) // 5000 + 1, []
        for name, frame in frames.items():
            row, column = (each[::skip] for each in np.nonzero(measured[name]))
            point, _, _, normal = frame.base.geometry(frame.grid.centres(0)[row], frame.grid.centres(1)[column])
            places.append([frame.origin + point, normal])
        points, normals = np.concatenate(places, axis=1)
        centre, main = points.mean(axis=0), next(iter(frames.values()))
        axes, names = _axes(points, normals, main.ground, main.grid.periodic) if len(frames) == 1 else _WORLD_AXES
        levers = np.array([np.sqrt(np.mean(np.sum(np.cross(axis, points - centre) ** 2, axis=1))) for axis in axes])
        levers = np.concatenate([np.ones(3), np.maximum(levers, main.cell)])
        responses = {
            name: motion_responses(pair[0].frame, [each.spline for each in pair], centre, axes, levers)
            for name, pair in pairs.items()
        }
        motions = (*(f"shift along {each}" for each in names), *(f"rotation about {each}" for each in names))
        return cls(responses, centre, axes, motions, levers)

    def fit(self, observations: Mapping[str, Observations], area: Mapping[str, Array]) -> RigidFit:
        """Least squares on the cells of `area`, leaving out the motions that they cannot show."""
        used = {name: area[name] & (each.weight > 0) for name, each in observations.items()}
        cells, sums, weights = sum(map(np.count_nonzero, used.values())), [], 0.0
        for name, each in ((name, each) for name, each in observations.items() if used[name].any()):
            # Capped weights spread the fit evenly over the area, since errors here are not independent.
            weight = each.weight[used[name]]
            root = np.sqrt(np.minimum(weight / np.median(weight), 1))
            terms = np.column_stack([self.responses[name][used[name]], each.value[used[name]]]) * root[:, None]
            patch = _patches(used[name], PATCHES * len(root) / cells)
            sums += [part.T @ part for part in (terms[patch == k].astype(float) for k in range(patch.max() + 1))]
            weights += np.sum(root**2, dtype=float)
        products = np.array(sums)
        total = products.sum(axis=0)
        seen = observable(total[:6, :6] / weights)
        square = np.ix_(seen, seen)
        amounts, covariance = np.zeros(6), np.zeros((6, 6))
        amounts[seen] = np.linalg.solve(total[square], total[seen, 6])
        others = [total - each for each in products]
        jackknife = (
            np.array([np.linalg.lstsq(each[square], each[seen, 6], rcond=None)[0] for each in others]) - amounts[seen]
        )
        covariance[square] = jackknife.T @ jackknife
        values, bars = amounts / self.levers, Z95 * np.sqrt(np.diag(covariance)) / self.levers
        motions = tuple(
            Motion(
                name,
                tuple(self.axes[k % 3].tolist()),
                *((float(values[k]), float(bars[k])) if k in seen else (None, None)),
            )
            for k, name in enumerate(self.names)
        )
        return RigidFit(self.centre, motions, amounts, covariance)

    def widened(self, fit: RigidFit, deviation: float) -> RigidFit:
        """The fit with intervals that include an error of registration, which looks like any rigid motion."""
        motions = (
            each if each.lod95 is None else replace(each, lod95=math.hypot(each.lod95, Z95 * deviation / lever))
            for each, lever in zip(fit.motions, self.levers)
        )
        return replace(fit, motions=tuple(motions))

    def effect(self, fit: RigidFit, sheet: str) -> Array:
        """The change that the fitted motion gives each cell."""
        return self.responses[sheet] @ fit.amounts.astype(np.float32)

    def matrix(self, fit: RigidFit) -> Array:
        """The 4 x 4 matrix, on world coordinates in metres, that undoes the fitted motion."""
        shift, turn = (fit.amounts / self.levers).reshape(2, 3) @ self.axes
        return np.linalg.inv(pose_of(shift, turn, self.centre))

    def variance(self, fit: RigidFit, sheet: str) -> Array:
        """The variance of that change, which grows away from the area that it was fitted on."""
        return np.maximum(dot(self.responses[sheet] @ fit.covariance.astype(np.float32), self.responses[sheet]), 0)


def observable(products: Array) -> list[int]:
    """The motions that can be told apart, from the mean products of their responses. Shifts are preferred."""
    remaining, seen = products.copy(), []
    for group in ([0, 1, 2], [3, 4, 5]):
        for _ in group:
            best = max(group, key=lambda k: remaining[k, k])
            if remaining[best, best] >= LEAST_RESPONSE**2:
                seen.append(best)
                remaining -= np.outer(remaining[best], remaining[best]) / remaining[best, best]
    return sorted(seen)


def _patches(cells: Array, count: float) -> Array:
    """Numbers of squares that divide the cells into about `count` groups."""
    row, column = np.nonzero(cells)
    side = max(1, int(np.sqrt(len(row) / count)))
    while True:
        square = (row - row.min()) // side * (np.ptp(column) // side + 1) + (column - column.min()) // side
        filled = np.bincount(square) > 0
        if filled.sum() <= max(2 * count, 1):
            return (np.cumsum(filled) - 1).astype(np.uint8)[square]
        side = int(1.3 * side) + 1


def _axes(points: Array, normals: Array, ground: bool, closed: bool) -> tuple[Array, tuple[str, ...]]:
    """Three axes that suit the object, and their names."""
    mean = normals.mean(axis=0)
    if closed or np.linalg.norm(mean) < 0.3:
        along = principal_axes(np.concatenate([normals, -normals]))[2]
        along = along * np.sign(along @ [1, 0.2, 5] or 1)
        across = unit(np.cross(UP if abs(along[2]) < 0.9 else np.array([0.0, 1.0, 0.0]), along))
        axes = np.array([along, across, np.cross(along, across)])
        words = ("the axis", "the horizontal cross axis", "the other cross axis")
    elif ground and tilt(unit(mean)) <= 5:
        return _WORLD_AXES
    else:
        axes, words = PlaneBase.facing(unit(mean)).axes, ("the strike", "the line of steepest ascent", "the normal")
    return axes, words
