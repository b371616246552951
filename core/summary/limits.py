"""How a map stands against the client's limits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..base.arrays import Array
from ..epochs.surface import Surface
from ..monitoring.brief import Brief
from ..monitoring.counted import Counted
from ..monitoring.judgement import NEAR_A_LIMIT, Judgement, Reading, everywhere, judge
from ..monitoring.limits import INCONCLUSIVE, NOT_MEASURED, STATES, peak_index
from ..products.comparison import Presentation
from ..schema.account import PatchRow
from ..schema.areas import ComparedArea, ComparedPart, DatedArea, NamedState, TrackedArea, TrackedPart
from ..schema.findings import Doubt, Finding, LimitExtent, PeakState, SheetStanding, Standing, StateFigures
from .findings import finding, place_of, worst_of
from .rows import part
from .wording import the

#: A surface with this share of the measured area makes the whole site inconclusive, if it is so itself.
MAIN_SURFACE = 0.1
#: The reason for that state where a part is missing.
MISSING = "missing surface"
DOUBTFUL = INCONCLUSIVE, NOT_MEASURED


def doubt(
    name: str, quantity: str, reason: str, share: float = 0.0, near: Finding | None = None, decides: bool = True
) -> Doubt:
    return Doubt(name=name, quantity=quantity, reason=reason, measured_share=share, finding=near, decides=decides)


def judged_sheets(
    counts: Mapping[str, Counted], epochs: Sequence[Surface], presentation: Presentation, brief: Brief
) -> dict[str, Judgement]:
    """Each sheet's measured share is that of what all these `epochs` show of it, and the user has not left out."""
    judged, cells = {}, everywhere(counts)
    for name, sheet in ((name, x) for name, x in epochs[0].sheets.items() if name in epochs[-1].sheets):
        wanted = np.all([each.sheets[name].cells.covered for each in epochs], axis=0)
        wanted &= ~np.asarray((presentation.left_out or {}).get(name, False))
        found = judge(counts, epochs[0].site.sheets, {name: cells[name]} if name in counts else {}, brief)
        if area := float(sheet.frame.cell_areas[wanted].sum(dtype=float)):
            judged[name] = replace(found, share=min((found.measured + found.dismissed) / area, 1), extent=area)
        elif name in counts:
            judged[name] = found
    return judged


def against_rest(judged: Judgement) -> float | None:
    """The second figure of the worst place if the offset decides its state, and otherwise that of the peak."""
    reading = judged.worst if judged.worst and judged.worst.offset_decides else judged.peak
    return reading.against_rest if reading else None


def state_figures(judged: Judgement, surface: Surface, brief: Brief) -> StateFigures:
    """The peak is 0, without a place, if it has no finding and no significant offset."""
    peak, worst = judged.peak, judged.worst
    decides = bool(worst and worst.offset_decides)
    place = place_of(surface, brief, peak.sheet, peak.cell) if peak else None
    return {
        "peak_m": peak.value if peak else None if judged.state == NOT_MEASURED else 0.0,
        "peak_lod95_m": peak.lod95 if peak else None,
        "against_rest_m": against_rest(judged),
        "limit_reached": judged.state,
        "offset_decides": int(decides),
        "inconclusive": judged.doubt or "",
        "sheet": place["sheet"] if place else None,
        "x": place["x"] if place else None,
        "y": place["y"] if place else None,
        "z": place["z"] if place else None,
        "chainage_m": place["chainage_m"] if place else None,
    }


def standing(
    counts: Mapping[str, Counted],
    sheets: Mapping[str, Judgement],
    surface: Surface,
    brief: Brief,
    quantity: str = "change",
    others: Sequence[Finding | None] = (),
) -> Standing:
    """That of some `sheets`, with `others` that no map shows, such as the closure of a tunnel."""
    extent = sum(each.extent for each in sheets.values())
    whole = Judgement.joined(sheets.values(), sum(x.share * x.extent for x in sheets.values()) / (extent or 1))

    def found(reading: Reading | None) -> Finding | None:
        if reading is None:
            return None
        return finding(quantity, reading, place_of(surface, brief, reading.sheet, reading.cell))

    own = {name: counts[name] for name in sheets if name in counts}
    worst = worst_of([found(whole.worst or _surest(own, surface, brief)), *others]) if brief.has_limits else None
    state, doubts = worst["limit_reached"] if worst else "none", []
    for name, each in sheets.items() if brief.has_limits else ():
        if each.doubt:
            near = found(each.near) if each.doubt == NEAR_A_LIMIT else None
            decides = bool(each.near or whole.doubt or each.extent >= MAIN_SURFACE * extent)
            doubts.append(doubt(the(name), quantity, each.doubt, each.share, near, decides))
    for other in filter(None, others):
        if other["limit_reached"] == "none" and abs(other["value_m"]) + other["lod95_m"] >= (
            other["limit_m"] or np.inf
        ):
            doubts.append(doubt(other["sheet"], quantity, NEAR_A_LIMIT, 1.0, other))
    result: Standing = {
        "limit_reached": state,
        "present_state": state,
        "limits": _extents(own, surface, brief, state),
        "worst_place": worst,
        "inconclusive": [],
    }
    return with_doubts(result, doubts)


def sheet_standing(
    name: str,
    counts: Mapping[str, Counted],
    sheets: Mapping[str, Judgement],
    surface: Surface,
    brief: Brief,
    others: Sequence[Finding | None],
    missing: Sequence[PatchRow],
    quantity: str = "change",
) -> SheetStanding:
    """That of one of the `sheets`, with those of the `others` and of the `missing` patches that lie on it."""
    own = standing(
        counts, {name: sheets[name]}, surface, brief, quantity, [x for x in others if x and x["sheet"] == name]
    )
    own = with_doubts(own, missing_doubts([each for each in missing if each["sheet"] == name], brief))
    row, worst = state_figures(sheets[name], surface, brief), own["worst_place"]
    return {
        **part(row, PeakState),
        "limit_reached": own["present_state"],
        "limits": own["limits"],
        "worst_place": worst,
        "offset_decides": bool(worst and worst["offset_decides"]),
    }


def with_doubts(figures: Standing, more: Iterable[Doubt]) -> Standing:
    doubts, state = [*figures["inconclusive"], *more], figures["present_state"]
    in_doubt = state == "none" and any(each["decides"] for each in doubts)
    return {**figures, "present_state": INCONCLUSIVE if in_doubt else state, "inconclusive": doubts}


def area_doubts(areas: Sequence[ComparedArea | TrackedArea | DatedArea], brief: Brief) -> list[Doubt]:
    """Those of the client's areas that have limits. A main surface that is in doubt is named in its area's place."""
    limited, doubts = {each.name for each in brief.areas if each.limits.given}, []
    for area in (each for each in areas if each["name"] in limited):
        parts: Sequence[ComparedPart | TrackedPart] = area["surfaces"]
        rows: list[tuple[str, NamedState]] = [
            (f"{the(x['surface'])} in {area['name']}", x) for x in parts if x["main"] and x["limit_reached"] in DOUBTFUL
        ]
        for name, row in rows or [(area["name"], area)]:
            if row["limit_reached"] in DOUBTFUL:
                doubts.append(doubt(name, "change", row["inconclusive"] or NOT_MEASURED, row["measured_share"]))
    return doubts


def missing_doubts(missing: Sequence[PatchRow], brief: Brief, quantity: str = "change") -> list[Doubt]:
    """One for each sheet that lacks a part, if there are limits."""
    lacking = dict.fromkeys(the(each["sheet"] or "site") for each in missing if not each["dismissed"])
    return [doubt(name, quantity, MISSING) for name in lacking if brief.has_limits]


def _surest(counts: Mapping[str, Counted], surface: Surface, brief: Brief) -> Reading | None:
    """Where nothing counts, the worst place is the cell of the largest sheet that is nearest to its error bar."""
    for name, each in counts.items():
        cell = peak_index((each.value + 0 * each.counted).ravel(), each.lod95.ravel())
        if np.isfinite(counted := float(each.counted.flat[cell])):
            limits = brief.limits_at(surface.site.sheets[name], cell)
            return Reading(name, cell, counted, float(each.lod95.flat[cell]), None, limits)
    return None


def _extents(counts: Mapping[str, Counted], surface: Surface, brief: Brief, state: str) -> dict[str, LimitExtent]:
    limits: dict[str, LimitExtent] = {}
    for limit in (name for name in STATES if any(name in each.given for each in brief.all_limits)):
        general, areas = brief.limits.given.get(limit), np.zeros(3)
        for name, each in counts.items():
            frame, size = surface.site.sheets[name], np.fmax(np.abs(each.counted), np.abs(each.against_rest))
            reaches: list[Array] = [
                size,
                np.abs(each.counted) - each.lod95,
                np.maximum(size, np.abs(each.value) + each.lod95),
            ]
            areas += [frame.cell_areas[x >= brief.thresholds(frame)[limit]].sum(dtype=float) for x in reaches]
        limits[limit] = {
            "limit_m": general,
            "reached": STATES.index(state) >= STATES.index(limit),
            "by_area": any(each.given.get(limit) != general for each in brief.all_limits),
            "area_m2": float(areas[0]),
            "certain_area_m2": float(areas[1]),
            "possible_area_m2": float(areas[2]),
        }
    return limits
