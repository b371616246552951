"""The convergence of a tunnel or a shaft: the change of its width and of its height at given chainages.

The width is taken where the sides are plumb, and the height from the crown to the invert or the floor. If one of
those four places was not scanned, it is read from the ellipse that best fits the movement of the ring,

    d(t) = a0 + a1 cos t + b1 sin t + a2 cos 2t + b2 sin 2t,

where t is the direction of the normal. In a shaft, the width runs east and west, and the height north and south.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..base.arrays import Array
from ..frames.chainage import Chainage
from ..frames.frame import SheetFrame
from ..frames.plane import unit
from .limits import Limits, gravest
from .record import Record, SheetRecord

#: A place stands for the crown or a side if its normal is within so many degrees of the direction.
SQUARE = 8.0
#: The ellipse is fitted only if the scanned ring turns through so many degrees.
LEAST_ARC = 200
#: What may show a change of the width or of the height.
FINDING, OFFSET = "finding", "offset"
#: The outward directions of the left side, the right side, the invert and the crown, across and up the section.
OUTWARDS = np.array([[-1.0, 0], [1, 0], [0, -1], [0, 1]])


@dataclass(frozen=True, eq=False)
class _Ring:
    """Places of a cross-section with their normals, both of shape (n, 2), and their `changes`.

    Those are indexed [epoch, layer, place], with the layers of `SheetRecord.at`.
    """

    places: Array
    normals: Array
    changes: Array

    def measured(self, epoch: int) -> _Ring:
        known = np.isfinite(self.changes[epoch, 0])
        return _Ring(self.places[known], self.normals[known], self.changes[epoch : epoch + 1, :, known])

    def movement(self, outward: Array, centre: Array, size: float) -> tuple[float, ...] | None:
        """How far the outermost face that is square to a direction has moved along it, in the ring's four layers."""
        reach, aside = (self.places - centre) @ outward, (self.places - centre) @ outward[::-1]
        cosines = self.normals @ outward
        angles = np.arccos(np.minimum(np.abs(cosines), 1))
        usable = (angles < np.radians(SQUARE)) & (reach > 0)
        if not usable.any():
            return None
        usable &= reach > reach[usable].max() - 0.05 * size
        best = np.argmin(np.where(usable, angles * size + 0.2 * np.abs(aside), np.inf))
        value, lod95, *counted = np.nan_to_num(self.changes[0, :, best])
        return value / cosines[best], lod95, *np.divide(counted, cosines[best])

    def fitted(self, outward: Array, centre: Array) -> tuple[float, ...]:
        """The same from the fitted ellipse, with an interval that allows for its misfit.

        The errors round a ring are smooth, and the ellipse carries just those into the gap, so they are added in full.
        """
        sides = np.sign(np.sum(self.normals * (self.places - centre), axis=1))
        turn = np.arctan2(*(sides[:, None] * self.normals).T)
        if len(turn) < 12 or 10 * len(np.unique(np.degrees(turn) // 10)) < LEAST_ARC:
            return (np.nan,) * 4
        design, (value, lod95, *counted) = (
            _harmonics(turn),
            self.changes[0] * [sides, np.ones(len(sides)), sides, sides],
        )
        inverse = np.linalg.pinv(design)
        shares = _harmonics(np.arctan2(*outward[:, None]))[0] @ inverse
        errors = np.hypot(lod95, 2 * np.std(value - design @ (inverse @ value)))
        return float(shares @ value), float(np.abs(shares) @ errors), *np.nan_to_num(counted) @ shares


def _harmonics(turn: Array) -> Array:
    return np.column_stack([np.ones(len(turn)), *(wave(k * turn) for k in (1, 2) for wave in (np.cos, np.sin))])


def tunnel_of(record: Record) -> SheetRecord | None:
    """The largest sheet that is the lining of a tunnel or a shaft."""
    return next((each for each in record.sheets.values() if each.frame.is_tunnel), None)


def convergence_table(
    record: Record, main: SheetRecord, chainage: Chainage, stations: Array, limits: Limits
) -> dict[str, Array]:
    """One row for each station and later epoch that shows a width or a height. A closure is negative.

    A significant change of either counts if findings make most of it, or else the offset. `shown_by` says which.
    """
    along, rows = chainage.along(main.frame), []
    others = [_thinned(each) for each in record.sheets.values() if each is not main]
    for station in stations if along else ():
        u = float(np.interp(station, *along or ((), ())))
        lining, whole, is_shaft = _rings(main, others, u, along is not None and along[1][0] > along[1][-1])
        for epoch, label in enumerate(record.labels[1:]):
            if (row := _closures(lining.measured(epoch), whole.measured(epoch), is_shaft)) is not None:
                spans = zip(row[0:4:2], row[1:4:2], row[-2:])
                state = gravest(limits.state(value * bool(by), value, lod95) for value, lod95, by in spans)
                rows.append((station, *row, state, label))
    sizes = "width_change", "height_change", "crown_settlement"
    titles = [
        "chainage_m",
        *(f"{name}{part}_m" for name in sizes for part in ("", "_lod95")),
        *("ovality_change", "ovality_change_lod95", "width_m", "height_m", "fitted"),
        *("width_shown_by", "height_shown_by", "limit_reached", "epoch"),
    ]
    return {title: np.array(column) for title, column in zip(titles, zip(*rows))}


def _closures(lining: _Ring, whole: _Ring, is_shaft: bool) -> tuple | None:
    if len(whole.places) < 4:
        return None
    sizes = np.ptp(whole.places, axis=0)
    centre = whole.places.min(axis=0) + sizes / 2
    seen = [whole.movement(each, centre, float(sizes.max())) for each in OUTWARDS]
    value, lod95, *parts = np.array([each or lining.fitted(way, centre) for each, way in zip(seen, OUTWARDS)]).T
    (width, height), bars = value.reshape(2, 2).sum(axis=1), np.hypot(*lod95.reshape(2, 2).T)
    if np.isnan(width) and np.isnan(height):
        return None
    names = ("left side", "right side", "invert", "crown")
    fitted = ", ".join(name for name, each, found in zip(names, seen, value) if each is None and np.isfinite(found))
    diameter = sizes.max() if fitted else sizes.mean()
    crown = (np.nan, np.nan) if is_shaft else (-value[3], lod95[3])
    ovality = (width - height) / diameter, np.hypot(*bars) / diameter
    spans = np.array([width, height])
    counted, found = (np.abs(spans) > bars) & (np.reshape(parts, (2, 2, 2)).sum(axis=2) * spans > spans**2 / 2)
    shown_by = np.where(found, FINDING, np.where(counted, OFFSET, "")).tolist()
    return width, bars[0], height, bars[1], *crown, *ovality, *sizes, fitted, *shown_by


def _thinned(sheet: SheetRecord) -> tuple[Array, Array, Array, float]:
    """The world places and normals of some of a sheet's measured cells, their changes, and their spacing."""
    frame, skip = sheet.frame, int(np.sqrt(sheet.frame.grid.size / 60_000)) + 1
    u, v, known = frame.grid.centres(0)[::skip], frame.grid.centres(1)[::skip], sheet.measured[::skip, ::skip]
    foot, _, _, normals = frame.base.geometry_on_grid(u, v)
    places = frame.origin + foot + sheet.splines[0].on_grid(u, v)[..., None] * normals
    layers = [each[:, :, ::skip, ::skip][:, :, known] for each in (sheet.changes, sheet.counted)]
    return places[known], normals[known], np.concatenate(layers, axis=1), skip * frame.cell


def section_axes(frame: SheetFrame, u: float, backwards: bool = False) -> Array:
    """The rows across, up and ahead at one station, looking the way that chainage rises."""
    v = frame.grid.centres(1)
    ahead = unit(frame.base.geometry(np.full(len(v), u), v)[1].mean(axis=0)) * (-1 if backwards else 1)
    across = unit(np.cross(ahead, [0.0, 0, 1]) if abs(ahead[2]) < 0.9 else np.cross([0.0, 1, 0], ahead))
    return np.array([across, np.cross(across, ahead) * (1 if abs(ahead[2]) < 0.9 else -1), ahead])


def _rings(
    main: SheetRecord, others: list[tuple[Array, Array, Array, float]], u: float, backwards: bool
) -> tuple[_Ring, _Ring, bool]:
    """The section through the main sheet, that through all sheets, and whether it is one of a shaft."""
    frame, axes = main.frame, section_axes(main.frame, u, backwards)
    v = frame.domain.origin[1] + np.linspace(0, frame.domain.extent[1], 721)
    uv = np.full(len(v), u), v
    world, changes = frame.place(*uv, main.splines[0](*uv)).T, main.at(*uv)
    parts = [(world, frame.base.geometry(*uv)[3], changes)]
    centre, reach = world.mean(axis=0), np.linalg.norm(np.ptp(world, axis=0)) * (0.6 if frame.is_tunnel else 5)
    for places, normals, own, spacing in others:
        near = np.flatnonzero(np.abs(places @ axes[2] - centre @ axes[2]) <= spacing / 2)
        near = near[np.linalg.norm(places[near] - centre, axis=1) <= reach]
        parts.append((places[near], normals[near], own[:, :, near]))

    def ring(chosen: list[tuple[Array, Array, Array]]) -> _Ring:
        places, normals, values = zip(*chosen)
        in_plane = ((np.concatenate(places) - centre) @ axes[:2].T, np.concatenate(normals) @ axes[:2].T)
        return _Ring(*in_plane, np.concatenate(values, axis=2))

    return ring(parts[:1]), ring(parts), bool(abs(axes[2, 2]) >= 0.9)


def ring_marks(frame: SheetFrame, chainage: Chainage, u: float) -> dict[str, float]:
    """The v of a tunnel's crown, sides and invert, or of the compass points round a shaft or a tank, in order."""
    if not (frame.is_tunnel or frame.domain.periodic):
        return {}
    along = chainage.along(frame)
    axes = section_axes(frame, u, bool(along and along[1][0] > along[1][-1]))
    v = frame.domain.origin[1] + np.linspace(0.002, 0.998, 721) * frame.domain.extent[1]
    places, _, _, normals = frame.base.geometry(np.full(len(v), u), v)
    outwards = normals * np.sign(np.sum(normals * (places - places.mean(axis=0)))) @ axes[:2].T
    names = (
        ("west", "east", "south", "north") if abs(axes[2, 2]) >= 0.9 else ("left side", "right side", "invert", "crown")
    )
    cosines = dict(zip(names, (-outwards[:, 0], outwards[:, 0], -outwards[:, 1], outwards[:, 1])))
    found = {name: float(v[each.argmax()]) for name, each in cosines.items() if each.max() > 0.99}
    return dict(sorted(found.items(), key=lambda each: each[1]))
