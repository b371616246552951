"""The summary of a tracking: the bodies, and the figures of the vectors."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..base.confidence import Z95
from ..frames.sides import bearing, compass_point
from ..monitoring.brief import NamedArea
from ..monitoring.judgement import Reading, everywhere, judge
from ..monitoring.limits import Limits
from ..products.tracking import Tracking
from ..tracking.bodies import RigidMotion
from .account import ACCOUNT
from .areas import area_state, on_surface, with_surfaces
from .findings import closure_findings, displaced_findings, place_of, plain_finding
from .limits import further_doubts, judged_sheets, sheet_standing, standing, with_doubts
from .registration import datum_figures
from .summaries import Summary, annex_figures, records, sheet_summary, summarize, summary_of

#: What a tracking shares with the comparison of the same surfaces.
_SHARED = (
    *("dates", "interval_days", "project", "chainage", "reference", "budget", "closure", "rate_period", *ACCOUNT),
    *("cell_size_m", "registration_error_m", "earlier", "later", "sheets_not_measured", "measured_share"),
)


@summary_of.register(Tracking)
def _tracking(result: Tracking) -> Summary:
    compared, brief = summarize(result.comparison), result.presentation.brief
    earlier, counts, missing = result.comparison.earlier, result.counts, compared["missing"]
    judged = judged_sheets(counts, [earlier], result.presentation, brief)
    others = [*closure_findings(compared["closure"]), *displaced_findings(result.comparison)]
    sheets = [
        sheet_summary(result.site, name)
        | _figures(result, [name])
        | sheet_standing(name, counts, judged, earlier, brief, others, missing, "displacement")
        for name in result.sheets
    ]
    areas = [_named_area(result, *each) for each in zip(brief.areas, compared["named_areas"])]
    state = standing(counts, judged, earlier, brief, "displacement", others)
    return {
        **summarize(result.site),
        **{key: compared[key] for key in _SHARED},
        **_figures(result, list(result.sheets)),
        **with_doubts(state, further_doubts(areas, missing, brief)),
        "subject": "tunnel" if compared["closure"] else "structure",
        "dismissed": _dismissed(result),
        "difference": compared["difference"] and compared["difference"] | _removed(result, compared["difference"]),
        "alignment": None if result.alignment is None else result.alignment.tolist(),
        "datum": datum_figures(result.comparison, result.whole_alignment),
        "verdict": result.verdict,
        "moved": result.moved,
        "sheets": [each | {"area_m2": each["measured_area_m2"]} for each in sheets],
        "bodies": [_body(result, number, each) for number, each in enumerate(result.bodies, 1)],
        "named_areas": areas,
        **annex_figures(result.samples, result.profiles),
        **{key: [each for each in compared[key] if "slid along itself" not in each] for key in ("notes", "remarks")},
    }


def _removed(result: Tracking, difference: Summary) -> Summary:
    """An alignment may have gone on along the surface."""
    along = result.displacement.removed
    doubtful = result.comparison.change.is_doubtful(along)
    return {"removed_m": math.hypot(difference["removed_m"], along), "removed_too_much": doubtful}


def _figures(result: Tracking, names: list[str]) -> Summary:
    """The peak is the longest vector that counts, in a finding."""
    sheets = [(result.site.sheets[name].cell_areas, result.sheets[name]) for name in names]
    known = [np.isfinite(each.vectors[0]) for _, each in sheets]
    vectors, bars = (
        np.concatenate([getattr(each, key)[:, own] for (_, each), own in zip(sheets, known)], axis=1)
        for key in ("vectors", "lod95")
    )
    areas = np.concatenate([each[own] for (each, _), own in zip(sheets, known)], dtype=float)
    moving = {name: result.counts[name].peaks for name in names if result.sheets[name].moved}
    peak = _vector_at(result, judge(result.counts, result.site.sheets, moving, Limits()).peak)
    return {
        "moved": bool(moving),
        "peak_displacement_m": peak["length_m"] if peak else 0.0,
        "peak": peak,
        "median_displacement_m": np.median(vectors, axis=1).tolist() if len(areas) else None,
        "median_displacement_lod95_m": np.median(bars, axis=1).tolist() if len(areas) else None,
        "significant_share": float(areas @ np.any(np.abs(vectors) > bars, axis=0) / max(areas.sum(), 1e-12)),
        "measured_area_m2": float(areas.sum()),
        "worn_area_m2": sum(float(each[own.worn].sum(dtype=float)) for each, own in sheets),
    }


def _dismissed(result: Tracking) -> list[Summary]:
    """For each of the user's reasons, the largest of the vectors that it sets aside."""
    rows, brief = [], result.presentation.brief
    for outline in brief.dismissals:
        aside = {}
        for name, each in result.counts.items():
            own = (
                np.isfinite(each.value)
                & np.isnan(each.counted)
                & result.site.sheets[name].grid.around(outline.mostly_inside(name), 0)
            )
            aside[name] = replace(each, counted=np.where(own, each.value, np.nan), against_rest=each.value)
        if peak := judge(aside, result.site.sheets, everywhere(aside), Limits()).peak:
            place = place_of(result.comparison.earlier, brief, peak.sheet, peak.cell)
            rows.append(
                {"reason": outline.name, **plain_finding("displacement", peak.value, peak.lod95, Limits(), place)}
            )
    return rows


def _vector_at(result: Tracking, peak: Reading | None) -> Summary | None:
    if peak is None:
        return None
    sheet, cell, length, lod95 = peak.sheet, peak.cell, peak.value, peak.lod95
    vector, bars = (
        each.reshape(3, -1)[:, cell].astype(float)
        for each in (result.sheets[sheet].vectors, result.sheets[sheet].lod95)
    )
    if np.isnan(vector).any():  # it slid off the rim, so only the change along the normal is known
        own = result.comparison.sheets[sheet]
        normal = own.frame.base.geometry(*own.earlier.place_of(np.array([cell]))[3:])[3][0]
        along = np.fmax.reduce(result.sheets[sheet].lod95, axis=None, initial=length)
        vector = np.sign(own.deformation.flat[cell]) * length * normal
        bars = np.hypot(lod95 * normal, along * np.sqrt(np.maximum(1 - normal**2, 0)))
    place = place_of(result.comparison.earlier, result.presentation.brief, sheet, cell)
    return {**place, "length_m": length, "length_lod95_m": lod95, **_in_words(vector, np.diag((bars / Z95) ** 2))}


def _in_words(vector: np.ndarray, covariance: np.ndarray) -> Summary:
    """A shift with its intervals, and its level part as a length and a bearing."""
    length, lod95, direction, _ = _polar(vector[:2], covariance[:2, :2])
    level = {
        "horizontal_m": length,
        "horizontal_lod95_m": lod95,
        "bearing_deg": direction,
        "towards": compass_point(vector),
    }
    return {"shift_m": vector.tolist(), "shift_lod95_m": (Z95 * np.sqrt(np.diag(covariance))).tolist(), **level}


def _polar(vector: np.ndarray, covariance: np.ndarray) -> tuple[float, float, float, float]:
    """The length and the bearing of a vector in plan, each with its lod95."""
    length = float(np.linalg.norm(vector))
    along = vector / length if length else np.array([1.0, 0])
    own, across = (Z95 * math.sqrt(each @ covariance @ each) for each in (along, along[::-1] * [1, -1]))
    return length, own, bearing(vector), math.degrees(math.asin(across / length)) if across < length else 180.0


def _body(result: Tracking, number: int, motion: RigidMotion) -> Summary:
    """The tilt is the lean of a line that was plumb, and the spin is clockwise as seen from above."""
    areas = {
        name: float(result.site.sheets[name].cell_areas[each.body == number].sum(dtype=float))
        for name, each in result.sheets.items()
    }
    names = [name for name in sorted(areas, key=areas.__getitem__, reverse=True) if areas[name]] or list(areas)[:1]
    frame, to_lean = result.site.sheets[names[0]], 1e3 * np.array([[0, 1, 0], [-1, 0, 0]])
    lean = to_lean @ motion.turn
    tilt = _polar(lean, to_lean @ motion.covariance[3:, 3:] @ to_lean.T)
    centre = motion.centre[:, None]
    place = records(result.presentation.brief.place(frame, np.vstack([centre, frame.project(centre)[:2]])))[0]
    return {
        "body": number,
        "sheets": names,
        "sheet": names[0],
        "area_m2": sum(areas.values()),
        "centre": [place[axis] for axis in "xyz"],
        **place,
        **_in_words(motion.shift, motion.covariance[:3, :3]),
        **dict(zip(("tilt_mm_per_m", "tilt_lod95_mm_per_m", "tilt_bearing_deg", "tilt_bearing_lod95_deg"), tilt)),
        "tilt_towards": compass_point(lean),
        "spin_mm_per_m": -1e3 * float(motion.turn[2]),
        "spin_lod95_mm_per_m": 1e3 * Z95 * math.sqrt(motion.covariance[5, 5]),
    }


def _named_area(result: Tracking, area: NamedArea, compared: Summary) -> Summary:
    """Its peak is the longest vector that counts. It has the measured shares of the `compared` row."""

    def row(part: NamedArea, given: Summary) -> Summary:
        share, brief = given["measured_share"], result.presentation.brief
        cells = {name: part.mostly_inside(name) for name in part.cells}
        peak = _vector_at(result, judge(result.counts, result.site.sheets, cells, part.limits).peak) or {}
        return {
            **{key: given[key] for key in ("name", "surface", "measured_share", "surface_area_m2") if key in given},
            **area_state(result.counts, part, share, result.comparison.earlier, brief),
            **dict(zip(("dx_m", "dy_m", "dz_m"), peak.get("shift_m", [None] * 3))),
        }

    return with_surfaces(row(area, compared), [row(on_surface(area, x["surface"]), x) for x in compared["surfaces"]])
