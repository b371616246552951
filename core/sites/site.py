"""A site: the sheets that all epochs of one survey share."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from ..base.sheets import OfSheets, is_member
from ..frames.frame import SheetFrame
from ..splines.grid import Grid
from .facets import Facets
from .outline import NO_SHEET, Outline, outlines_of


@dataclass(frozen=True, eq=False)
class Site(OfSheets[SheetFrame]):
    """The frame of each sheet by its name, largest first and members last. A site of one surface
    has that frame's `kind`, `sign`, `grid`, `project` and `place`.

    `facets` are those of the cloud in which the site was found, and `owner` is the place of each one's
    sheet. A frame that was saved in format 1 has none.
    """

    sheets: dict[str, SheetFrame]
    facets: Facets | None
    owner: Array

    @property
    def frames(self) -> list[SheetFrame]:
        return list(self.sheets.values())

    @property
    def surfaces(self) -> list[SheetFrame]:
        """The sheets that are no members, unless there are only those."""
        return [each for each in self.frames if not is_member(each.name)] or self.frames

    @property
    def kind(self) -> str:
        return self._only("kind").kind

    @property
    def sign(self) -> str:
        return self._only("sign").sign

    @property
    def grid(self) -> Grid:
        return self._only("grid").grid

    def project(self, xyz: Array) -> Array:
        return self._only("project").project(xyz)

    def place(self, u: Array, v: Array, offset: Array) -> Array:
        return self._only("place").place(u, v, offset)

    def is_only(self, name: str) -> bool:
        """Whether a sheet is the site's only surface, so that a title need not name it."""
        return [each.name for each in self.surfaces] == [name]

    @property
    def reference(self) -> Reference:
        return self.frames[0].reference

    @property
    def selection(self) -> str:
        """Which points of its cloud the site was found in."""
        return self.frames[0].selection

    @property
    def size(self) -> float:
        """The diagonal of the largest sheet, in metres."""
        return max(math.hypot(*each.domain.extent) for each in self.frames)

    @property
    def identity(self) -> str:
        """Equal for sites that give every point the same sheet, coordinates and cell."""
        return "".join(each.identity for each in self.frames)

    @cached_property
    def outlines(self) -> dict[int, Outline]:
        return outlines_of(self.frames, self.facets, self.owner) if self.facets else {}

    def open_normals(self, points: Array, owner: Array) -> Array:
        """For world points of shape (n, 3) and the places of their sheets, those sheets' normals; 0 for none."""
        normals = np.zeros_like(points)
        for k in np.unique(owner[owner != NO_SHEET]).tolist():
            normals[owner == k] = self.frames[k].normals_at(points[owner == k])
        return normals

    def number(self, name: str) -> int:
        """The number of a sheet in the outputs, from 1."""
        return list(self.sheets).index(name) + 1

    def named(self, wanted: Sequence[str] | None) -> list[str]:
        """The sheets that a user gave by name or number, whatever the case and spacing; by default all."""
        known = {str(k): name for k, name in enumerate(self.sheets, 1)} | {_key(name): name for name in self.sheets}
        if unknown := [each for each in wanted or () if _key(each) not in known]:
            names = ", ".join(list(self.sheets)[:30]) + (" and more" if len(self.sheets) > 30 else "")
            raise SplineDeformError(f"The site has no sheet {unknown[0]!r}. Its sheets are: {names}.")
        chosen = {known[_key(each)] for each in wanted or ()}
        return [name for name in self.sheets if name in chosen or not wanted]


#: The name under which the Python API and frame.npz know a site.
Frame = Site


def _key(name: str) -> str:
    return "".join(each for each in name.lower() if each.isalnum())
