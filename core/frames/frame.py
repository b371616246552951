"""The frame that all epochs of one sheet share."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Union

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..base.errors import SplineDeformError
from ..base.progress import in_threads
from ..splines.grid import Grid
from ..splines.surface import SplineSurface
from .curved import CurvedBase
from .plane import PlaneBase, dot

KINDS = ("auto", "horizontal", "plane", "freeform", "tube")
Base = Union[PlaneBase, CurvedBase]


@dataclass(frozen=True, eq=False)
class SheetFrame:
    """A smooth base surface, the rectangle of (u, v) that the data fill, and a grid of cells on it.

    World coordinates are in metres here; `reference` has the units of the files. `sign` says in
    words which side is positive and `reason` why this kind was chosen. A frame that is `ground`
    is mapped in plan, any other unrolled. `selection` says which points of its cloud it was fitted to.
    The open side is `guessed` if neither a viewpoint nor the site showed it.
    """

    kind: str
    origin: Array
    base: Base
    domain: Grid
    cell: float
    ground: bool
    sign: str
    reason: str
    reference: Reference
    selection: str
    name: str = ""
    guessed: bool = False

    @cached_property
    def grid(self) -> Grid:
        """The square cells in which epochs are summed and compared."""
        return self.squares(self.cell)

    def squares(self, side: float) -> Grid:
        """Squares that cover the domain. On a horizontal frame their edges lie on multiples of the side."""
        corner = np.array(self.domain.origin)
        margin = (corner + self.origin[:2]) % side * (self.kind == "horizontal")
        rows, columns = (max(1, math.ceil(extent / side - 1e-9)) for extent in self.domain.extent + margin)
        u, v = (corner - margin).tolist()
        return Grid((u, v), (side, side), (rows, columns), self.domain.periodic)

    @property
    def mirrored(self) -> bool:
        """Whether u, v and the offset are left-handed, as on a horizontal frame that faces down."""
        return isinstance(self.base, PlaneBase) and bool(np.linalg.det(self.base.axes) < 0)

    @cached_property
    def normals(self) -> Array:
        """The base's normals at a few hundred evenly spread places, shape (n, 3)."""
        places = self.domain.about(300)
        return self.base.geometry_on_grid(places.centres(0), places.centres(1))[3].reshape(-1, 3)

    @cached_property
    def box(self) -> Array:
        """The lowest and the highest world coordinates of the base, as two rows."""
        places = self.domain.divided((12, 24))
        points = self.origin + self.base.geometry_on_grid(places.edges(0), places.edges(1))[0].reshape(-1, 3)
        return np.array([points.min(axis=0), points.max(axis=0)])

    @cached_property
    def identity(self) -> str:
        """Equal for frames that give every point the same coordinates and cell."""
        numbers = (self.origin, self.base.numbers, self.domain.origin, self.domain.extent, self.cell)
        return hashlib.sha256(b"".join(np.asarray(each, "<f8").tobytes() for each in numbers)).hexdigest()

    @cached_property
    def cell_areas(self) -> Array:
        """The true area of each cell on the base surface and within the domain, in square metres."""

        def areas(along_u: Array, along_v: Array) -> Array:
            return np.sqrt(np.maximum(dot(along_u, along_u) * dot(along_v, along_v) - dot(along_u, along_v) ** 2, 0))

        low, high = np.array(self.domain.origin), np.add(self.domain.origin, self.domain.extent)
        along, across = (np.diff(np.clip(self.grid.edges(axis), low[axis], high[axis])) for axis in (0, 1))
        stretch = self.over_grid(self.grid, lambda rows, geometry: areas(*geometry[1:3]))
        return (stretch * along[:, None] * across).astype(np.float32)

    @cached_property
    def is_tunnel(self) -> bool:
        """Whether the sheet lines a tunnel or a shaft that runs along u. An arch dam curves along u instead."""
        places = self.domain.about(300)
        tangents = self.base.geometry_on_grid(places.centres(0), places.centres(1))[1:3]
        along, across = (np.linalg.norm(each.mean(axis=(0, 1))) for each in tangents)
        return self.name.startswith("lining") and bool(self.domain.periodic or along > across)

    @cached_property
    def is_upright(self) -> bool:
        """Whether u runs straight up, as on a tank, a tower or a shaft."""
        ends = self.middle(self.domain.origin[0] + np.array([0, self.domain.extent[0]]))
        return bool(ends[2, 1] - ends[2, 0] > 0.9 * self.domain.extent[0])

    def middle(self, u: Array) -> Array:
        """The world points, shape (3, n), of the line along the middle of the base, or of a tunnel's axis."""
        v = self.domain.origin[1] + self.domain.extent[1] * (np.arange(12) + 0.5) / 12
        return (self.origin + self.base.geometry_on_grid(u, v)[0].mean(axis=1)).T

    def over_grid(self, grid: Grid, work: Callable[[slice, tuple[Array, Array, Array, Array]], Array]) -> Array:
        """Join `work(rows, base geometry at their cell centres)` over all rows of a grid, a few at a time."""
        step, u, v = max(1, 50_000 // grid.shape[1]), grid.centres(0), grid.centres(1)
        parts = [slice(start, start + step) for start in range(0, len(u), step)]
        return np.concatenate(list(in_threads(lambda rows: work(rows, self.base.geometry_on_grid(u[rows], v)), parts)))

    def place_cells(self, grid: Grid, heights: SplineSurface) -> Array:
        """The world points of a height field at the cell centres of a grid, shape (rows, columns, 3)."""
        offset = heights.in_cells(grid)
        return self.over_grid(grid, lambda rows, base: self.origin + base[0] + offset[rows, :, None] * base[3])

    def project(self, xyz: Array) -> Array:
        """(u, v, offset) of world points, both of shape (3, n). NaN where a point has no foot."""
        return self.base.project(xyz - self.origin[:, None])

    def normals_at(self, points: Array) -> Array:
        """The base's normal under world points, both of shape (n, 3)."""
        u, v, _ = np.nan_to_num(self.project(points.T))
        return self.base.geometry(u, v)[3]

    def require_facing(self, viewpoints: Array) -> None:
        """Refuse viewpoints that contradict the sign, which is fixed once a frame exists."""
        if np.all(self.project(viewpoints.T)[2] < 0) and not self.ground:
            raise SplineDeformError(
                f"The viewpoint lies on the negative side of the saved frame. {self.sign} Leave the viewpoint out, "
                "or make a new frame with it."
            )

    def place(self, u: Array, v: Array, offset: Array) -> Array:
        """The world points, shape (3, n), at these surface coordinates."""
        point, _, _, normal = self.base.geometry(u, v)
        return (self.origin + point + offset[:, None] * normal).T
