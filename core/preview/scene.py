"""What the preview shows, as plain arrays. Building it needs no Open3D."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib import colormaps, colors

from ..base.arrays import Array
from ..deformation.significance import states
from ..epochs.surface import Surface
from ..frames.frame import SheetFrame
from ..frames.plane import UP, principal_axes, unit
from ..monitoring.record import Record
from ..products.exports import joined_meshes, triangles
from ..report.palette import NO_CHANGE, RAMP, colour_limit
from ..splines.surface import SplineSurface

MOST_POINTS, MOST_VERTICES, MOST_NET_LINES = 1_500_000, 500_000, 80


@dataclass(frozen=True, eq=False)
class Scene:
    """Vertices in metres about their own centre, since graphics cards would lose millimetres at map coordinates.

    Each vertex moves by `shifts` times the exaggeration. The legend shows `ramp` between the two `limits`.
    `eye` points from the scene to the first camera. Without `faces`, the vertices are a cloud.
    A `see_through` scene hides the sheets that face away, so that one can look into a room or a tunnel.
    """

    title: str
    vertices: Array
    colours: Array
    ramp: Array
    limits: tuple[float, float]
    label: str
    eye: Array
    shifts: Array = field(default_factory=lambda: np.zeros((1, 3)))
    faces: Array = field(default_factory=lambda: np.zeros((0, 3), dtype=int))
    net: Array = field(default_factory=lambda: np.zeros((0, 2, 3)))
    see_through: bool = False

    @property
    def exaggeration(self) -> float:
        """A round factor at which the change is a twentieth of the object's width."""
        largest = float(np.quantile(np.linalg.norm(self.shifts, axis=1), 0.999))
        wanted = np.median(np.ptp(self.vertices, axis=0)) / 20 / largest if largest else 1
        decade = 10 ** math.floor(math.log10(max(wanted, 1)))
        return decade * max(step for step in (1, 2, 5) if step * decade <= max(wanted, 1))


def cloud_scene(title: str, xyz: Array, attributes: dict[str, Array]) -> Scene:
    """A result's cloud is coloured by its deformation or rate, and any other by height."""
    vertices = xyz - xyz.mean(axis=0)
    normal = principal_axes(vertices)[2]
    eye = _eye(normal * (1 if normal @ [0, -0.3, 1] > 0 else -1))
    for name, label in (("deformation", "Deformation (mm)"), ("rate", "Rate (mm a year)"), ("offset", "Offset (mm)")):
        if name in attributes:
            painted, limit = _painted(attributes[name], attributes.get("significant"))
            return Scene(title, vertices, painted, RAMP(np.linspace(0, 1, 64)), (-1e3 * limit, 1e3 * limit), label, eye)
    low, high = np.quantile(xyz[:, 2], [0.01, 0.99]).tolist()
    ramp = colormaps["viridis"]
    painted = ramp(colors.Normalize(low, high + 1e-6)(xyz[:, 2]))[:, :3]
    return Scene(title, vertices, painted, ramp(np.linspace(0, 1, 64)), (low, high + 1e-6), "Height (m)", eye)


def surface_scene(surface: Surface) -> Scene:
    sheets = [
        (each.frame, each.spline, np.where(each.cells.covered, each.cells.residual, np.nan), None)
        for each in surface.sheets.values()
    ]
    return _mesh(surface.source.name, sheets, "Points minus spline (mm)")


def result_scene(record: Record) -> Scene:
    """The change up to the last epoch, on the first one's surface."""
    sheets = [
        (each.frame, each.splines[0], each.changes[-1, 0], states(*each.changes[-1])) for each in record.sheets.values()
    ]
    return _mesh(f"{record.names[0]} to {record.names[-1]}", sheets, "Deformation (mm); grey: no detectable change")


def _mesh(title: str, sheets: Sequence[tuple[SheetFrame, SplineSurface, Array, Array | None]], label: str) -> Scene:
    """From each sheet's frame, shape, values and, if they have any, their significance."""
    skip = math.ceil(math.sqrt((1 + sum(np.count_nonzero(np.isfinite(each[2])) for each in sheets)) / MOST_VERTICES))
    meshes, parts, nets = [], [], []
    for frame, shape, value, significant in sheets:
        u, v, known = frame.grid.centres(0)[::skip], frame.grid.centres(1)[::skip], np.isfinite(value[::skip, ::skip])
        foot, _, _, normals = frame.base.geometry_on_grid(u, v)
        vertices = frame.origin + (foot + shape.on_grid(u, v)[..., None] * normals)[known]
        meshes.append((vertices, triangles(known, frame.grid.periodic, frame.mirrored)))
        state = np.ones(value.shape) if significant is None else significant
        parts.append(np.column_stack([value[::skip, ::skip][known], state[::skip, ::skip][known], normals[known]]))
        nets.append(frame.origin + _net(frame, shape, known, skip))
    (vertices, faces), table = joined_meshes(meshes), np.concatenate(parts)
    centre, mean, (painted, limit) = (
        vertices.mean(axis=0),
        table[:, 2:].mean(axis=0),
        _painted(table[:, 0], table[:, 1]),
    )
    eye = _eye(unit(mean) if np.linalg.norm(mean) > 0.3 else unit(np.cross(principal_axes(vertices)[0], [0.01, 0, 1])))
    ramp, limits, shifts = RAMP(np.linspace(0, 1, 64)), (-1e3 * limit, 1e3 * limit), table[:, :1] * table[:, 2:]
    return Scene(
        title,
        vertices - centre,
        painted,
        ramp,
        limits,
        label,
        eye,
        shifts,
        faces,
        np.concatenate(nets) - centre,
        len(sheets) > 1,
    )


def _net(frame: SheetFrame, shape: SplineSurface, known: Array, skip: int) -> Array:
    """The ends of the control net's lines where there are data, shape (lines, 2, 3). A fine net is thinned."""
    along_u, along_v = shape.bases
    step = math.ceil(max(shape.control_points.shape) / MOST_NET_LINES)
    u, v = along_u.greville[::step], along_v.greville[::step]
    foot, _, _, normals = frame.base.geometry_on_grid(u, v)
    points = foot + shape.control_points[::step, ::step, None] * normals
    rows, columns = (frame.grid.locate(each, axis)[0] // skip for axis, each in enumerate((u, v)))
    points[~frame.grid.grown(known, 2)[np.ix_(rows, columns)]] = np.nan
    closed = np.concatenate([points, points[:, :1]], axis=1) if along_v.periodic else points
    lines = np.concatenate(
        [
            np.stack(each, axis=2).reshape(-1, 2, 3)
            for each in ((points[:-1], points[1:]), (closed[:, :-1], closed[:, 1:]))
        ]
    )
    return lines[np.isfinite(lines).all(axis=(1, 2))]


def _painted(value: Array, significant: Array | None) -> tuple[Array, float]:
    limit = colour_limit(value, significant)
    painted = RAMP(np.clip(0.5 + 0.5 * value / limit, 0, 1))[:, :3]
    if significant is not None:
        painted[significant == 0] = colors.to_rgb(NO_CHANGE)
    return painted, limit


def _eye(normal: Array) -> Array:
    """Obliquely, so that relief shows."""
    sideways = np.cross(UP, normal) if abs(normal[2]) < 0.95 else np.array([0.3, -1.0, 0.0])
    return unit(normal + 0.5 * unit(sideways) + (0.4 if abs(normal[2]) < 0.5 else -0.5 * normal[2]) * UP)
