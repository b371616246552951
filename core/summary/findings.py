"""Single findings and their places, as the summary has them."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeVar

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
from ..schema.annexes import ClosureFigures, ConvergenceRow
from ..schema.findings import Finding, Located, Peaked, Place
from ..schema.unions import Judged
from .rows import records

AnyFinding = TypeVar("AnyFinding", bound=Finding)


def place_of(surface: Surface, brief: Brief, sheet: str, cell: int) -> Place:
    """Where a cell lies: its sheet, the client's area if any, its coordinates and its chainage."""
    own = surface.sheets[sheet]
    area = next((each.name for each in brief.areas if cell in each.mostly_inside(sheet)), None)
    return _place(brief, own.frame, own.place_of(np.array([cell])), area)


def _place(brief: Brief, frame: SheetFrame, xyzuv: Array, area: str | None = None) -> Place:
    return {"sheet": frame.name, "named_area": area, **located(brief, frame, xyzuv)}


def located(brief: Brief, frame: SheetFrame, xyzuv: Array) -> Located:
    """One place, given as a column of x, y, z, u and v in metres."""
    return records(brief.place(frame, xyzuv), Located)[0]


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


def worst_of(findings: Iterable[AnyFinding | None]) -> AnyFinding | None:
    """The finding in the highest state that goes furthest beyond its limit. One that needs no offset comes first."""

    def gravity(each: Finding) -> tuple[int, bool, float]:
        size, limit = abs(each["value_m"]), each["limit_m"] or 1
        rank, by_itself = STATES.index(each["limit_reached"]), abs(each["against_rest_m"] or 0) >= limit
        return rank, by_itself, size / limit

    return max((each for each in findings if each and each["limit_m"]), key=gravity, default=None)


def closure_figures(closures: Closures | None, brief: Brief) -> ClosureFigures | None:
    if closures is None or not (along := brief.chainage.along(tunnel := closures.frame)):
        return None
    table, spans = closures.table, {}
    for name, row in closures.largest.items():
        u = np.interp(table["chainage_m"][row : row + 1], *along)
        place = _place(brief, tunnel, np.array([*tunnel.middle(u), u, u * np.nan]))
        place["chainage_m"] = table["chainage_m"][row].item()
        value, lod95 = (table[f"{name}_change{each}_m"][row].item() for each in ("", "_lod95"))
        found = value if table[f"{name}_shown_by"][row] == FINDING else None
        spans[name] = finding(name, Reading(tunnel.name, 0, value, lod95, found, brief.limits), place)
    return {"width": spans.get("width"), "height": spans.get("height"), "rows": records(table, ConvergenceRow)}


def closure_findings(figures: ClosureFigures | None) -> list[Finding]:
    return [each for each in (figures["width"], figures["height"]) if each] if figures else []


def standing_findings(summary: Judged) -> list[Peaked]:
    """The zones of a comparison or the areas of a series, without those that were dismissed."""
    if "zones" in summary:
        return [each for each in summary["zones"] if not each["dismissed"]]
    return [each for each in summary["areas"] if not each["dismissed"]] if "areas" in summary else []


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
