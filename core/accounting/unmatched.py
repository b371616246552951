"""The facets of one epoch that have no counterpart in the other, and that no measured change explains."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array
from ..base.sheets import is_member
from ..cells.observations import Observations
from ..epochs.surface import Surface
from ..frames.frame import SheetFrame
from ..frames.plane import local_moments
from ..sites.facets import FLATNESS, NEIGHBOURS, Facets, least_axes
from ..sites.outline import NO_SHEET
from ..sites.ownership import lying_on
from .objects import SiteObject


@dataclass(frozen=True, eq=False)
class Unmatched:
    """Solid facets of one epoch, each with the place of its sheet. `normals` point to the open side, where known.

    `continued` names the measured sheet that each lies on or continues, and is empty for none.
    """

    facets: Facets
    owner: Array
    normals: Array
    continued: Array

    @classmethod
    def of(
        cls,
        own: Surface,
        other: Surface,
        names: Sequence[str],
        settled: Mapping[str, Array],
        objects: Sequence[SiteObject],
    ) -> Unmatched:
        """Those on the sheets with these `names`, but not on their `settled` cells; and those on no sheet."""
        frames, facets = own.site.frames, own.facets
        wanted = [k for k, each in enumerate(frames) if each.name in names]
        wanted += [NO_SHEET] * all(each.name in names for each in own.site.surfaces)
        members = [k for k, each in enumerate(frames) if is_member(each.name)]
        index = np.flatnonzero(np.isin(own.owner, wanted))
        for known in (other.facets, *(each.facets for each in objects)):
            index = index[~facets[index].beside(known)]
        solid = np.where(own.owner == NO_SHEET, facets.solid, facets.flat | np.isin(own.owner, members))
        index = index[solid[index] | _on_bars(facets[index])]
        facets, owner = facets[index], own.owner[index]
        normals, left = own.site.open_normals(facets.centres, owner), np.ones(len(index), dtype=bool)
        measured = {k: x for k, x in own.site.outlines.items() if np.any(settled[frames[k].name])}
        continued = lying_on(facets, measured, onwards=1)[0]
        for k in np.unique(owner[owner != NO_SHEET]).tolist():
            at, grid = np.flatnonzero(owner == k), frames[k].grid
            u, v, _ = frames[k].project(facets.centres[at].T)
            inside = grid.contains(u, v)
            left[at[inside]] = ~settled[frames[k].name].take(grid.cell(u[inside], v[inside]))
            beyond = at[~inside & (continued[at] != k)]
            owner[beyond], normals[beyond] = NO_SHEET, 0
        facets = replace(facets, normals=np.where(facets.flat[:, None], facets.normals, normals))
        return cls(facets, owner, normals, np.array([*own.site.sheets, ""])[continued])[left]

    def __getitem__(self, chosen: Array) -> Unmatched:
        return Unmatched(self.facets[chosen], self.owner[chosen], self.normals[chosen], self.continued[chosen])

    def outside(self, frame: SheetFrame, observed: Observations) -> Unmatched:
        """Without those that lie in the space between a sheet's two surfaces, as the sides of a pit do."""
        spacing, grid = self.facets.spacing, frame.grid
        if not (len(self.facets) and (large := observed.deep(spacing)).any()):
            return self
        reach, half = round(2 * spacing / frame.cell), np.abs(observed.value) / 2
        high, low = (
            sign * grid.grown(np.where(large, sign * observed.shape + half, -np.inf), reach, -np.inf)
            for sign in (1, -1)
        )
        u, v, offset = np.nan_to_num(frame.project(self.facets.centres.T), nan=1e9)
        cell, near = grid.cell(u, v), grid.widened(2 * spacing).contains(u, v)
        return self[~(near & (offset >= low.take(cell) - spacing) & (offset <= high.take(cell) + spacing))]


def _on_bars(facets: Facets) -> Array:
    """The facets that lie along an unbroken line, as those of a thin pipe do and those of foliage do not."""
    if len(facets) < NEIGHBOURS:
        return np.zeros(len(facets), dtype=bool)
    distance, around = facets.tree.query(facets.centres, NEIGHBOURS)
    spread = least_axes(local_moments(facets.centres, around)[1])[0]
    return (spread[:, 1] < FLATNESS**2 * spread[:, 2]) & (distance[:, -1] < NEIGHBOURS / 2 * facets.spacing)
