"""What is asked of an ideal form: roundness by level, lean along a wall, and the gap under a straightedge."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..deformation.change import SheetChange
from ..frames.form import Form
from ..frames.plane import UP, dot, unit
from ..schema.reference import RingRow

#: A table has about so many levels or stations.
ROWS = 12
#: A ring has a centre of its own if this share of its 36 sectors was scanned.
ROUND = 0.6
#: A straightedge is tried at up to so many places along its length.
PLACES = 24


@dataclass(frozen=True, eq=False)
class Deviations:
    """The measured cells of all sheets: world `points`, and the deviation along the form's normal with its lod95.

    `sheet` holds the place of each one's sheet.
    """

    sheet: Array
    points: Array
    value: Array
    lod95: Array
    cell: float

    @classmethod
    def of(cls, sheets: list[SheetChange], form: Form) -> Deviations:
        parts = []
        for each in sheets:
            cells = np.flatnonzero(each.observations.measured)
            *xyz, u, v = each.earlier.place_of(cells)
            points = np.transpose(xyz)
            cosine = dot(form.distance(points)[1], each.frame.base.geometry(u, v)[3])
            parts.append((points, cosine * each.deformation.take(cells), each.lod95.take(cells)))
        points, value, lod95 = (np.concatenate(each) for each in zip(*parts))
        sheet = np.repeat(np.arange(len(parts)), [len(each[0]) for each in parts])
        return cls(sheet, points, value, lod95, max(each.frame.cell for each in sheets))

    def rows(self, along: Array) -> list[Array]:
        """The cells in each of about `ROWS` equal stretches of a coordinate."""
        edges = np.linspace(along.min(), along.max(), int(np.clip(np.ptp(along) / self.cell / 6, 1, ROWS)) + 1)
        row = np.digitize(along, edges[1:-1])
        return [each for k in range(len(edges) - 1) if len(each := np.flatnonzero(row == k)) >= 20]


def rings(cells: Deviations, form: Form, units: Array) -> list[RingRow]:
    """For each stretch of a cylinder's axis, the ring that is furthest out of round. Its centre is in the `units`.

    A ring's own circle is the mean and the first harmonic of its deviations. Its out-of-roundness is the range of what
    that leaves, which is the largest less the smallest radius about its own centre.
    """
    along, outward = (cells.points - form.centre) @ form.axis, form.distance(cells.points)[1] @ form.across.T
    sectors = (np.arctan2(*outward.T) // (np.pi / 18)).astype(int)

    def ring(own: Array) -> RingRow:
        closed = len(np.unique(sectors[own])) >= ROUND * 36
        design = np.column_stack([np.ones(len(own)), outward[own] * closed])
        circle = np.linalg.lstsq(design, cells.value[own], rcond=None)[0]
        left, centre = cells.value[own] - design @ circle, form.centre + along[own].mean() * form.axis
        x, y, z = ((centre + circle[1:] @ form.across) / units).tolist()
        return {
            "x": x,
            "y": y,
            "z": z,
            "radius_m": (form.radius or 0) + float(circle[0]),
            "largest_outward_m": float(cells.value[own].max()),
            "largest_inward_m": float(-cells.value[own].min()),
            "out_of_roundness_m": float(np.ptp(left)),
            "out_of_roundness_lod95_m": float(np.hypot(*cells.lod95[own[[left.argmax(), left.argmin()]]])),
        }

    table = []
    for row in cells.rows(along):
        slices = (along[row] - along[row].min()) // (1.5 * cells.cell)
        numbers, counts = np.unique(slices, return_counts=True)
        found = (ring(row[slices == each]) for each in numbers[counts >= counts.max() / 2])
        table.append(max(found, key=lambda each: each["out_of_roundness_m"]))
    return table


def leans(cells: Deviations, form: Form) -> list[tuple[Array, float, float, float]]:
    """For each stretch of a wall: its middle, its height, and its lean along the form's normal with the lod95.

    The lean is the slope of the deviation over the height, within each sheet. Its interval takes the errors of the
    upper and the lower half as one each.
    """
    table = []
    for row in cells.rows(cells.points @ unit(np.cross(UP, form.axis))):
        height, sheet = cells.points[row, 2], np.unique(cells.sheet[row], return_inverse=True)[1]
        height = height - (np.bincount(sheet, height) / np.bincount(sheet))[sheet]
        if np.ptp(height) > 3 * cells.cell:
            slope = float(height @ cells.value[row] / (height @ height))
            lod95 = float(np.abs(height) @ cells.lod95[row] / (height @ height) / np.sqrt(2))
            table.append((cells.points[row].mean(axis=0), float(np.ptp(height)) + cells.cell, slope, lod95))
    return table


def straightedge_gap(sheet: SheetChange, length: float) -> tuple[float, float, int]:
    """The largest gap under a straightedge that rests on two high points: its size, its lod95 and its cell.

    The straightedge is laid everywhere along u, along v and along both diagonals.
    """
    grid, cell = sheet.frame.grid, sheet.frame.cell
    if length < 2 * cell:
        raise SplineDeformError(f"A straightedge of {length:g} m is too short for this scan's cells of {cell:g} m.")
    stride = max(1, int(length / cell / PLACES))
    height, best = sheet.deformation[::stride, ::stride], (0.0, int(sheet.observations.measured.argmax()))
    for du, dv in ((1, 0), (0, 1), (1, 1), (1, -1)):
        steps = min(int(length / (stride * cell * np.hypot(du, dv)) + 1e-6), max(height.shape))
        padded = np.pad(height, steps, constant_values=np.nan)
        moved = {
            k: padded[steps + k * du :, steps + k * dv :][: height.shape[0], : height.shape[1]]
            for k in range(-steps, steps + 1)
        }
        gap = np.zeros_like(height)
        for before, after in itertools.product(range(1, steps), repeat=2):
            if before + after <= steps:
                np.fmax(gap, (after * moved[-before] + before * moved[after]) / (before + after) - height, out=gap)
        row, column = np.unravel_index(gap.argmax(), gap.shape)
        best = max(best, (float(gap.max()), int(stride * (row * grid.shape[1] + column))))
    return best[0], float(np.sqrt(1.5) * sheet.lod95.flat[best[1]]), best[1]
