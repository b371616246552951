"""Single findings and their places, as the summary has them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypedDict, cast

import numpy as np

from ..base.arrays import Array
from ..epochs.surface import Surface
from ..frames.frame import SheetFrame
from ..monitoring.brief import Brief
from ..monitoring.closures import Closures
from ..monitoring.convergence import FINDING
from ..monitoring.counted import MOSTLY
from ..monitoring.judgement import Reading
from ..monitoring.limits import STATES, Limits
from ..products.comparison import Comparison
from .summaries import Summary, records


class Place(TypedDict):
    """x, y and z are in the input's coordinates, and the others in metres."""

    sheet: str
    named_area: str | None
    x: float
    y: float
    z: float
    u: float | None
    v: float | None
    chainage_m: float | None


class Finding(Place):
    """A value against the limit that it reaches, or else against the next.

    It has no `against_rest_m` if it is only an offset. If the `offset_decides`, those two reach different limits.
    """

    quantity: str
    value_m: float
    lod95_m: float
    against_rest_m: float | None
    offset_decides: bool
    limit_reached: str
    limit_m: float | None


def place_of(surface: Surface, brief: Brief, sheet: str, cell: int) -> Place:
    """Where a cell lies: its sheet, the client's area if any, its coordinates and its chainage."""
    own = surface.sheets[sheet]
    area = next((each.name for each in brief.areas if cell in each.mostly_inside(sheet)), None)
    return _place(brief, own.frame, own.place_of(np.array([cell])), area)


def _place(brief: Brief, frame: SheetFrame, xyzuv: Array, area: str | None = None) -> Place:
    return cast(Place, {"sheet": frame.name, "named_area": area, **records(brief.place(frame, xyzuv))[0]})


def finding(quantity: str, reading: Reading, place: Place) -> Finding:
    return {
        "quantity": quantity,
        "value_m": reading.value,
        "lod95_m": reading.lod95,
        "against_rest_m": reading.against_rest,
        "offset_decides": reading.offset_decides,
        "limit_reached": reading.reached,
        "limit_m": reading.limit if reading.limits.given else None,
        **place,
    }


def plain_finding(quantity: str, value: float, lod95: float, limits: Limits, place: Place) -> Finding:
    """One in which no offset between the scans has a part."""
    return finding(quantity, Reading(place["sheet"], 0, value, lod95, value, limits), place)


def worst_of(findings: Iterable[Finding | None]) -> Finding | None:
    """The finding in the highest state that goes furthest beyond its limit. One that needs no offset comes first."""

    def gravity(each: Finding) -> tuple[int, bool, float]:
        size, limit = abs(each["value_m"]), each["limit_m"] or 1
        rank, by_itself = STATES.index(each["limit_reached"]), abs(each["against_rest_m"] or 0) >= limit
        return rank, by_itself, size / limit

    return max((each for each in findings if each and each["limit_m"]), key=gravity, default=None)


def closure_figures(closures: Closures | None, brief: Brief) -> Summary | None:
    """The `rows` of a tunnel's convergence, and the largest confirmed change of its `width` and of its `height`."""
    if closures is None or not (along := brief.chainage.along(tunnel := closures.frame)):
        return None
    figures: Summary = {"width": None, "height": None, "rows": records(closures.table)}
    for name, row in closures.largest.items():
        u = np.interp(closures.table["chainage_m"][row : row + 1], *along)
        place = _place(brief, tunnel, np.array([*tunnel.middle(u), u, u * np.nan]))
        place["chainage_m"] = figures["rows"][row]["chainage_m"]
        value, lod95 = (figures["rows"][row][f"{name}_change{each}_m"] for each in ("", "_lod95"))
        found = value if figures["rows"][row][f"{name}_shown_by"] == FINDING else None
        figures[name] = finding(name, Reading(tunnel.name, 0, value, lod95, found, brief.limits), place)
    return figures


def closure_findings(figures: Summary | None) -> list[Finding]:
    return [figures[name] for name in ("width", "height") if figures and figures[name]]


def displaced_findings(result: Comparison) -> list[Finding]:
    """The displacement of each part of the structure that has left its place, unless the user has dismissed it."""
    findings, brief = [], result.presentation.brief
    for each, frame in zip(result.account.displaced, displaced_frames(result)):
        if not (each.portable or reason_to_dismiss(each.facets.centres, frame, brief)):
            place = _place(brief, frame, np.vstack([centre := each.centre[:, None], frame.project(centre)[:2]]))
            length = float(np.linalg.norm(each.shift))
            findings.append(plain_finding("displacement", length, each.lod95, brief.limits, place))
    return findings


def displaced_frames(result: Comparison) -> list[SheetFrame]:
    """That of the sheet which each displaced thing belongs to, or else the largest."""
    owners = (result.earlier.owner[each.indices[0]] for each in result.account.displaced)
    return [result.site.frames[max(int(np.median(each)), 0)] for each in owners]


def reason_to_dismiss(points: Array, frame: SheetFrame, brief: Brief) -> str:
    """The user's, if nearly all of these world points, shape (n, 3), lie where it holds."""
    for each in brief.dismissals:
        x, y = np.nan_to_num(frame.project(points.T)[:2]) if each.unrolled else points.T[:2] / frame.reference.units[0]
        if not (each.unrolled and frame.ground) and each.outline.contain(x, y).mean() >= MOSTLY:
            return each.name
    return ""
