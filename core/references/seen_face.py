"""The face of a design that the scanner could see.

A solid has two faces on a line at right angles to it, and a surface that was built more than half of its thickness
too far back is nearer to the hidden one. So the face that counts is the foremost, on the open side, of those just in
front of the nearest. The search ends before any face that another part of the scan lies on.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..epochs.shape import SheetSurface
from ..epochs.surface import Surface
from ..frames.plane import dot
from .mesh import Mesh

#: No solid is looked through that is thicker than this, in metres, and two faces closer than that are one.
THICKEST, THINNEST = 1.0, 0.002
#: The faces of a wall, a slab or a lining meet a line across it at more than this cosine.
ACROSS = 0.8
#: So many cells show whether a sheet lies on a solid at all. A line is searched so many times.
SAMPLED, PROBES = 1500, 3


@dataclass(frozen=True, eq=False)
class SeenFace:
    design: Mesh
    scan: Surface

    def reach(self, starts: Array, directions: Array, sheet: SheetSurface) -> Array:
        """How far each line runs to that face, or NaN. The `directions` point to the sheet's open side."""
        slack = sheet.frame.cell / 2
        nearest = self.design.reach(starts, directions, slack)
        nearest[on_another_part(starts, directions, nearest, self.scan)] = np.nan
        met = np.flatnonzero(np.isfinite(nearest))
        some = np.random.default_rng(0).permutation(met)[:SAMPLED]
        lines = starts[some], directions[some], nearest[some], slack
        hidden = self._foremost(*lines) - nearest[some]
        if not hidden.any():
            return nearest
        # A side that is only assumed, as that of a lone slab or tank, gives way if the scan fits the other face.
        fits_the_back = np.mean(np.abs(nearest[some]) < hidden / 4) > 0.5
        side = -1 if fits_the_back and not self._is_sure_of(sheet) else 1
        nearest[met] = side * self._foremost(starts[met], side * directions[met], side * nearest[met], slack)
        return nearest

    def _is_sure_of(self, sheet: SheetSurface) -> bool:
        return not sheet.frame.guessed and (len(self.scan.viewpoints) > 0 or len(self.scan.site.sheets) > 1)

    def _foremost(self, starts: Array, directions: Array, nearest: Array, slack: float) -> Array:
        """From a place in front of them all, the foremost face is the nearest. Failing that, it looks from closer."""
        found, ahead, lines = nearest.copy(), np.full(len(starts), THICKEST), np.arange(len(starts))
        for _ in range(PROBES):
            own, way, probe = starts[lines], directions[lines], nearest[lines] + ahead[lines]
            back = self.design.reach(own + probe[:, None] * way, way, slack, ACROSS, ahead[lines] - THINNEST)
            scanned = on_another_part(own, way, probe + back, self.scan)
            counts = np.isfinite(back) & ~scanned
            found[lines[counts]] = (probe + back)[counts]
            ahead[lines] = np.where(scanned, (ahead[lines] + back) / 2, ahead[lines] / 3)
            lines = lines[~counts]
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
