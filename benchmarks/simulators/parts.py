"""What a whole site is made of: permanent surfaces, things in the way, and the scanner's stations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .clouds import Array
from .fields import Base, Field, Vector, normals_of, zero
from .scanner import Mesh

#: From s, t and the points there, the movement of the material in 3D.
Shift = Callable[[Array, Array, Array], Array]


class Nodes(NamedTuple):
    """A mesh of the earlier surface. At each point the material moves by `vector`, and `wear` is added or lost."""

    points: Array
    normals: Array
    vector: Array
    wear: Array
    faces: Array


@dataclass(frozen=True)
class Part:
    """One permanent surface over metric coordinates (s, t). Its open side is that of d/ds cross d/dt."""

    name: str
    size: tuple[float, float]
    base: Base
    relief: Field = zero
    push: Field = zero  # the material moves along the normal
    wear: Field = zero  # the surface changes along the normal, and nothing moves
    shift: Shift | None = None
    step: float = 0.05  # of the mesh

    def still(self) -> Part:
        return replace(self, push=zero, wear=zero, shift=None)

    @cached_property
    def nodes(self) -> Nodes:
        counts = [int(each / self.step) + 2 for each in self.size]
        ticks = (np.linspace(0, extent, count) for extent, count in zip(self.size, counts))
        s, t = (each.ravel() for each in np.meshgrid(*ticks, indexing="ij"))
        normals = normals_of(self.base, s, t)
        points = self.base(s, t) + self.relief(s, t)[:, None] * normals
        vector = self.push(s, t)[:, None] * normals + (self.shift(s, t, points) if self.shift else 0)
        index = np.arange(s.size).reshape(counts)
        a, b, c, d = index[:-1, :-1].ravel(), index[1:, :-1].ravel(), index[1:, 1:].ravel(), index[:-1, 1:].ravel()
        faces = np.vstack([np.column_stack([a, b, c]), np.column_stack([a, c, d])])
        return Nodes(points, normals, vector, self.wear(s, t), faces)

    def mesh(self, epoch: int) -> Mesh:
        points, normals, vector, wear, faces = self.nodes
        return points + epoch * (vector + wear[:, None] * normals), faces


@dataclass(frozen=True)
class Site:
    """A site, how it is scanned, and the sizes by which it is scored. Lengths are in metres."""

    parts: list[Part]
    stations: list[Vector]  # each epoch sets up within half a metre of these
    degrees: float  # the angular step
    objects: tuple[list[Mesh], list[Mesh]] = ([], [])  # what else stands there in each epoch
    reach: float = 0.2  # a place counts as seen if both epochs have 8 points this near
    radii: tuple[float, ...] = (0.06, 0.12, 0.25, 0.5)  # for M3C2, and four times these for windowed ICP
    depth: float = 0.15  # M3C2's search depth
    least: float = 0.003  # changes of this size or more count as moved
