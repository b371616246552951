"""The face of a design that the scanner could see.

A solid has two faces on a line at right angles to it, and a surface that was built more than half of its thickness
too far back is nearer to the hidden one. So from the nearest face the line goes on towards the open side, through the
solid and any layers before it, until it comes out into the open. It stops short of a face that another part of the
scan lies on.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..frames.plane import dot
from .mesh import Mesh

#: The far side of a solid is looked for within each of these distances in turn, in metres. None is thicker.
PROBES = 0.04, 0.12, 0.35, 1.0
#: Two faces are one within the first distance. Within the second, a further solid is a layer of the same wall.
THINNEST, CAVITY = 0.002, 0.1
MOST_LAYERS = 4
#: So many cells show whether a sheet lies near any hidden face at all.
SAMPLED = 2000
#: A side that is guessed, or assumed, gives way if the scan is nearer to the back than this share of the thickness.
GUESSED, ASSUMED = 0.5, 0.1


@dataclass(frozen=True, eq=False)
class SeenFace:
    design: Mesh
    scan: Surface

    def reach(self, starts: Array, directions: Array, sheet: SheetSurface) -> Array:
        """How far each line runs to that face, or NaN. The `directions` point to the sheet's open side."""
        slack = sheet.frame.cell / 2
        nearest, enters = self.design.reach(starts, directions, slack)
        nearest[on_another_part(starts, directions, nearest, self.scan)] = np.nan
        met = np.flatnonzero(np.isfinite(nearest))
        if not np.any(self.design.outward):
            return nearest
        some = np.random.default_rng(0).permutation(met)[:SAMPLED]
        hidden = self._foremost(starts[some], directions[some], nearest[some], enters[some], slack) - nearest[some]
        if hidden.any():
            side = -1 if np.mean(np.abs(nearest[some]) < self._doubt(sheet) * hidden) > 0.5 else 1
            lines = starts[met], side * directions[met], side * nearest[met], enters[met] & (side > 0)
            nearest[met] = side * self._foremost(*lines, slack)
        return nearest

    def _doubt(self, sheet: SheetSurface) -> float:
        """Without a viewpoint, a lone slab is assumed to be seen from above, and a lone tank from inside."""
        is_shown = len(self.scan.viewpoints) > 0 or len(self.scan.site.sheets) > 1
        return GUESSED if sheet.frame.guessed else 0.0 if is_shown else ASSUMED

    def _foremost(self, starts: Array, directions: Array, nearest: Array, enters: Array, slack: float) -> Array:
        """Where the lines come out. Each `enters` a solid at its `nearest` face, or may do so just before it."""
        found, inside, lines = nearest.copy(), np.where(enters, nearest, np.nan), np.arange(len(starts))

        def face(own: Array, beyond: Array, within: float, backs: bool) -> tuple[Array, Array]:
            """From a place in front of them all, the foremost face within a distance is the nearest."""
            probes = starts[own] + (beyond + within)[:, None] * directions[own]
            back, enters = self.design.reach(probes, directions[own], slack, within, backs)
            length = beyond + within + back
            return np.where(on_another_part(starts[own], directions[own], length, self.scan), np.nan, length), enters

        for _ in range(MOST_LAYERS):
            out = lines[np.isnan(inside[lines])]
            for within in (2 * THINNEST, CAVITY):
                inside[out] = face(out, found[out] - THINNEST, within, True)[0]
                out = out[np.isnan(inside[out])]
            lines = left = lines[np.isfinite(inside[lines])]
            for within in PROBES:
                length, again = face(left, inside[left] + THINNEST, within, False)
                through, left = left[(known := np.isfinite(length))], left[np.isnan(length)]
                found[through], inside[through] = length[known], np.where(again, length, np.nan)[known]
            lines = np.setdiff1d(lines, left)
        return found


def on_another_part(starts: Array, directions: Array, lengths: Array, scan: Surface) -> Array:
    """Where a line meets the reference close to another part of the scan, as from a tunnel's floor to its crown."""
    spacing, result = scan.facets.spacing, np.zeros(len(starts), dtype=bool)
    far = np.flatnonzero(np.abs(lengths) > 3 * spacing)
    ends = starts[far] + lengths[far, None] * directions[far]
    distance, nearest = scan.facets.tree.query(ends, eps=0.1)
    along = np.abs(dot(scan.facets.centres[nearest] - ends, directions[far]))
    result[far] = (distance < np.abs(lengths[far]) / 3) & (distance < spacing + 2 * along)
    return result
