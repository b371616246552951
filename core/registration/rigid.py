"""The part of a change that a shift and a tilt of the whole site explain."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.confidence import Z95
from ..base.poses import growth_of, motion_of, pose_of
from ..epochs.motion import motion_responses
from ..epochs.shape import SheetSurface
from ..frames.plane import UP, PlaneBase, dot, principal_axes, tilt, unit
from .alignment import Alignment
from .distortion import TERMS, Distortion, distortion_responses, priors
from .squares import Estimate

#: A motion is not reported if more than this share of it lies in directions that the surface cannot show.
UNSEEN = 0.9
_WORLD_AXES = np.eye(3), ("east", "north", "the vertical")


@dataclass(frozen=True)
class OffsetComponent:
    """A shift in metres along `axis`, or a rotation in radians about it. Unobservable, it has no `value`."""

    name: str
    axis: tuple[float, float, float]
    value: float | None
    lod95: float | None


@dataclass(frozen=True, eq=False)
class RigidFit:
    """Three shifts and three rotations about the world point `centre`; and the same as a `shift` and a `turn`."""

    centre: Array
    motions: tuple[OffsetComponent, ...]
    shift: Array
    turn: Array


@dataclass(frozen=True, eq=False)
class RigidModel:
    """What each of six motions does to the offset of each cell of each sheet, shape (rows, columns, 6).

    Rotations are scaled by `levers`, so that a unit of any motion moves the surface by about a metre. The terms of a
    distortion may follow the six. The site reaches to the `radius` in plan.
    """

    responses: dict[str, Array]
    centre: Array
    axes: Array
    names: tuple[str, ...]
    levers: Array
    radius: float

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
        radius = float(np.quantile(np.linalg.norm((points - centre)[:, :2], axis=1), 0.98))
        return cls(responses, centre, axes, motions, levers, radius)

    def distorted(self, pairs: Mapping[str, tuple[SheetSurface, SheetSurface]], kind: str, prior: float) -> RigidModel:
        """With the terms of a distortion, whose levers give their amounts the same `prior` as those of the motions."""
        if not TERMS[kind]:
            return self
        levers, responses = prior / priors(TERMS[kind], self.size), {}
        for name, (surface, _) in pairs.items():
            arms = (surface.frame.place_cells(surface.frame.grid, surface.spline) - self.centre).astype(np.float32)
            more = distortion_responses(arms, self.facing(name), len(levers)) / levers.astype(np.float32)
            responses[name] = np.concatenate([self.responses[name], more], axis=2)
        return replace(self, responses=responses, levers=np.append(self.levers, levers))

    def facing(self, sheet: str, cells: Array | None = None) -> Array:
        """What a shift along x, y and z does to each cell, or to those with these numbers."""
        shifts = self.responses[sheet][..., :3]
        return (shifts if cells is None else shifts[np.unravel_index(cells, shifts.shape[:2])]) @ self.axes.astype(
            np.float32
        )

    @property
    def size(self) -> float:
        """The root mean square radius of the site."""
        return math.sqrt(self.levers[3:6] @ self.levers[3:6] / 2)

    def effect(self, amounts: Array, sheet: str) -> Array:
        """The change that a motion gives each cell."""
        return self.responses[sheet] @ amounts.astype(np.float32)

    def variance(self, motion: Estimate, sheet: str) -> Array:
        """The variance of that change, which grows away from the area that it was fitted on."""
        responses = self.responses[sheet]
        return np.maximum(dot(responses @ motion.covariance.astype(np.float32), responses), 0)

    def alignment(self, motion: Estimate, deviation: float) -> Alignment:
        """The last step of an alignment, which undoes this motion. Each of the six has a further `deviation`."""
        further = np.diag(deviation**2 * (np.arange(len(self.levers)) < 6))
        values, covariance = (
            motion.amounts / self.levers,
            (motion.covariance + further) / np.outer(self.levers, self.levers),
        )
        shift, turn = self._vectors(motion.amounts)
        step = np.linalg.inv(pose_of(shift, turn, self.centre, float(values[6:7].sum())))
        to_world, deviations = np.kron(np.eye(2), self.axes.T), np.sqrt(np.maximum(np.diag(covariance)[6:], 0))
        rigid = np.sum(motion.loose[:6] ** 2, axis=0) > np.sum(motion.loose[6:] ** 2, axis=0)
        loose = to_world @ (motion.loose / self.levers[:, None])[:6, rigid]
        fixed = deviations < priors(len(deviations), self.size) / 2
        distortion = Distortion(self.centre, self.radius, values[6:], deviations, fixed)
        return Alignment(step, self.centre, to_world @ covariance[:6, :6] @ to_world.T, loose, distortion)

    def amounts_undone_by(self, matrix: Array) -> Array:
        """The amounts of the motion that a 4 x 4 matrix undoes. A rotation counts by its chord."""
        shift, turn = motion_of(np.linalg.inv(matrix), self.centre) @ self.axes.T
        values = [*shift, *turn * np.sinc(np.linalg.norm(turn) / (2 * np.pi)), -growth_of(matrix), 0, 0, 0]
        return self.levers * values[: len(self.levers)]

    def described(self, motion: Estimate, deviation: float = 0.0) -> RigidFit:
        """A motion in metres and radians. Its intervals include an error of registration with this `deviation`."""
        values, bars = motion.amounts / self.levers, Z95 * np.sqrt(np.diag(motion.covariance) + deviation**2)
        motions = tuple(
            OffsetComponent(
                name,
                tuple(self.axes[k % 3].tolist()),
                *((None, None) if loose @ loose > UNSEEN else (float(values[k]), float(bars[k] / self.levers[k]))),
            )
            for k, (name, loose) in enumerate(zip(self.names, np.linalg.qr(motion.loose)[0][:6]))
        )
        return RigidFit(self.centre, motions, *self._vectors(motion.amounts))

    def _vectors(self, amounts: Array) -> Array:
        return (amounts / self.levers)[:6].reshape(2, 3) @ self.axes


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
