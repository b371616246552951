"""From drafts and members to the frames of a site: turned to their open sides, named and laid out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..base.arrays import Array, weighted_median
from ..base.cloud import Cloud
from ..base.progress import Progress
from ..base.sheets import FACE, PIPE, POST
from ..frames.choice import LEVEL_TILT, is_ground
from ..frames.frame import Base, SheetFrame
from ..frames.framing import cell_size, forwards, frame_on, moved_to, reversed_base
from ..frames.plane import PlaneBase, tilt
from ..frames.sides import side_in_words
from ..frames.survey import Survey, View
from ..frames.tube import cylinder_base
from .atlas import corners, numbered, plain_word
from .facets import Facets
from .members import Member
from .open_sides import Faces, open_sides
from .outline import NO_SHEET
from .sheets import Draft
from .site import Site


@dataclass(frozen=True, eq=False)
class _Part:
    """A sheet before its frame is finished: its base about an `origin`, its facets, and the base's normal at each."""

    kind: str
    origin: Array
    base: Base
    reason: str
    facets: Facets
    normals: Array

    @classmethod
    def on(cls, frame: SheetFrame, facets: Facets) -> _Part:
        return cls(frame.kind, frame.origin, frame.base, frame.reason, facets, frame.normals_at(facets.centres))

    @classmethod
    def of(cls, member: Member) -> _Part:
        form, own = member.form, member.facets
        if form.radius is None:
            return cls("plane", form.centre, PlaneBase.facing(form.axis), "it is a flat face", own, own.normals)
        along = (own.centres - form.centre) @ form.axis
        base = cylinder_base(form, form.radius, along.min(), along.max())
        return cls("tube", form.centre, base, f"it is round, and {2 * form.radius:.3f} m thick", own, own.normals)


@dataclass(frozen=True, eq=False)
class Finishing:
    """The `cloud` has `scale` points for each one that its `facets` count. `viewpoints` are world points in metres."""

    cloud: Cloud
    facets: Facets
    scale: float
    viewpoints: Array

    def site(self, drafts: Sequence[Draft]) -> Site:
        owner = np.full(len(self.facets), NO_SHEET)
        for k, each in enumerate(drafts):
            owner[each.members] = k
        parts = [_Part.on(each.frame, self.facets[each.members]) for each in drafts]
        sides = zip(*open_sides(_faces(parts), self.viewpoints)) if parts else ()
        frames = [self._frame(each, sign, guessed, False) for each, (sign, guessed) in zip(parts, sides)]
        return Site(_laid_out(frames, parts, []), self.facets, owner)

    def with_members(self, site: Site, members: Sequence[Member]) -> Site:
        """The other sheets keep their names, their numbers and their places on the unrolled map."""
        if not members:
            return site
        members = sorted(members, key=lambda each: (each.form.radius is None, -each.facets.areas.sum()))
        known = [_Part.on(each, self.facets[site.owner == k]) for k, each in enumerate(site.frames)]
        parts = [_Part.of(each) for each in members]
        settled = [each.guessed for each in site.frames] + [False for each in parts if each.kind == "tube"]
        signs, guessed = open_sides(_faces([*known, *parts]), self.viewpoints, settled)
        frames = [self._frame(each, signs[k], guessed[k], True) for k, each in enumerate(parts, len(known))]
        owner = site.owner.copy()
        for k, each in enumerate(parts, len(known)):
            nearest = self.facets.tree.query(each.facets.centres)[1]
            owner[nearest[owner[nearest] == NO_SHEET]] = k
        return Site(site.sheets | _laid_out(frames, parts, site.frames), self.facets, owner)

    def _frame(self, part: _Part, sign: float, guessed: bool, member: bool) -> SheetFrame:
        """The frame turned to its open side, with cells that suit its points, and with the word for it as its name."""
        own, normals, kind, base = part.facets, sign * part.normals, part.kind, part.base
        ground = not member and bool(normals[:, 2].mean() > 0) and is_ground(normals)
        if isinstance(base, PlaneBase):
            kind, base = _flat_base(sign * base.axes[2], own.centres, ground, member)
        elif sign < 0:
            base = reversed_base(base, kind)
        view = View(Survey(own.centres - part.origin, 0.0, self.cloud.source.name, Progress()), forwards(base))
        # The points of a scan crowd near its stations, so their mean spacing says little of the far parts.
        # But those must not make the cells much coarser than the facets, which suit the parts where the points are.
        typical, points = weighted_median(np.sqrt(own.areas / (self.scale * own.count)), own.areas), own.count.sum()
        spacing = max(math.sqrt(own.areas.sum() / (self.scale * points)), min(typical, own.spacing))
        cell = cell_size(view.domain, spacing, self.scale * points, 0.0, 6 if member else 12)
        # The points at the very edge of a flat member are those of the face round the corner.
        margin = -min(own.spacing, min(view.domain.extent) / 10) if member and kind != "tube" else own.spacing
        frame = frame_on(view, kind, part.origin, margin, cell, part.reason, self.cloud)
        word = FACE if kind != "tube" else POST if frame.is_upright else PIPE
        return replace(
            frame,
            ground=ground,
            sign="Positive is away from the axis."
            if member and kind == "tube"
            else side_in_words(own.centres, normals),
            name=word if member else plain_word(own.centres, normals),
            guessed=bool(guessed),
        )


def _faces(parts: Sequence[_Part]) -> Faces:
    owner = np.repeat(np.arange(len(parts)), [len(each.facets) for each in parts])
    return Faces(Facets.joined([each.facets for each in parts]), owner, np.concatenate([x.normals for x in parts]))


def _laid_out(frames: list[SheetFrame], parts: Sequence[_Part], placed: Sequence[SheetFrame]) -> dict[str, SheetFrame]:
    """The frames by their numbered names, on the unrolled map above those that are `placed` already."""
    unrolled = [k for k, each in enumerate(frames) if not each.ground]
    below = [each.domain for each in placed if not each.ground]
    start = [0, max((each.origin[1] + each.extent[1] + max(each.extent) / 20 for each in below), default=0)]
    places = corners([frames[k] for k in unrolled], [parts[k].facets for k in unrolled]) if unrolled else []
    moved = {k: moved_to(frames[k], corner + start) for k, corner in zip(unrolled, places)}
    names = numbered([each.name for each in frames])
    return {name: replace(moved.get(k, frames[k]), name=name) for k, name in enumerate(names)}


def _flat_base(normal: Array, points: Array, ground: bool, member: bool) -> tuple[str, PlaneBase]:
    """Level ground lies along east and north and a `member` upright, unless it is a strip that runs askew.

    Other level sheets lie lengthwise.
    """
    base, level = PlaneBase.facing(normal), tilt(normal) < LEVEL_TILT
    if not (level or member):
        return "plane", base
    angles = np.radians(np.arange(-90, 90, 0.5))
    along = np.outer(np.cos(angles), base.axes[0]) + np.outer(np.sin(angles), base.axes[1])
    lengths = np.ptp((points - points[0])[:: len(points) // 3000 + 1] @ along.T, axis=0)
    widths = np.roll(lengths, len(angles) // 2)
    best = np.argmin(np.where(lengths >= widths, lengths * widths, np.inf))
    if (ground or not level) and lengths[0] * widths[0] < 2 * lengths[best] * widths[best]:
        return ("horizontal", PlaneBase(np.eye(3))) if ground else ("plane", base)
    return "plane", PlaneBase(np.array([along[best], np.cross(normal, along[best]), normal]))
