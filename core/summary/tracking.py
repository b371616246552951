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
from ..schema.account import AccountFigures
from ..schema.areas import ComparedArea, TrackedArea, TrackedFigures, TrackedPart
from ..schema.comparison import BriefFigures
from ..schema.findings import DismissedFinding
from ..schema.registration import DifferenceFigures
from ..schema.site import Notes
from ..schema.tracking import BodyRow, PlacedVector, ShiftFigures, TrackedSheet, TrackingSummary, VectorFigures
from ..tracking.bodies import RigidMotion
from .annexes import annex_figures
from .areas import area_state, judged_by_surfaces, on_surface
from .comparison import figures_of
from .findings import closure_findings, displaced_findings, located, place_of, plain_finding
from .limits import area_doubts, judged_sheets, missing_doubts, sheet_standing, standing, with_doubts
from .memory import remembered
from .registration import datum_figures
from .rows import part
from .site import sheets_by_name, site_summary


@remembered
def tracking_summary(result: Tracking) -> TrackingSummary:
    """It shares its account and its budget with the comparison of the same surfaces. A slide is what it measures."""
    compared, brief = figures_of(result.comparison, slid=[]), result.presentation.brief
    earlier, counts, missing = result.comparison.earlier, result.counts, compared["missing"]
    judged = judged_sheets(counts, [earlier], result.presentation, brief)
    others = [*closure_findings(compared["closure"]), *displaced_findings(result.comparison)]
    own, named = {name: _figures(result, [name]) for name in result.sheets}, sheets_by_name(result.site)
    sheets: list[TrackedSheet] = [
        {
            **named[name],
            "area_m2": figures["measured_area_m2"],
            "moved": bool(result.sheets[name].moved),
            **figures,
            **sheet_standing(name, counts, judged, earlier, brief, others, missing, "displacement"),
        }
        for name, figures in own.items()
    ]
    whole = own[sheets[0]["name"]] if len(own) == 1 else _figures(result, list(own))
    areas = [_named_area(result, *each) for each in zip(brief.areas, compared["named_areas"])]
    state = standing(counts, judged, earlier, brief, "displacement", others)
    return {
        **site_summary(result.site),
        "dates": compared["dates"],
        "interval_days": compared["interval_days"],
        **part(compared, BriefFigures),
        "reference": compared["reference"],
        "budget": compared["budget"],
        "closure": compared["closure"],
        "rate_period": compared["rate_period"],
        **part(compared, AccountFigures),
        "cell_size_m": compared["cell_size_m"],
        "registration_error_m": compared["registration_error_m"],
        "earlier": compared["earlier"],
        "later": compared["later"],
        "sheets_not_measured": compared["sheets_not_measured"],
        "measured_share": compared["measured_share"],
        "moved": result.moved,
        **whole,
        **with_doubts(state, area_doubts(areas, brief) + missing_doubts(missing, brief)),
        "subject": "tunnel" if compared["closure"] else "structure",
        "dismissed": _dismissed(result),
        "difference": _with_slide(result, compared["difference"]) if compared["difference"] else None,
        "alignment": None if result.alignment is None else result.alignment.tolist(),
        "datum": datum_figures(result.comparison, result.whole_alignment),
        "verdict": result.verdict,
        "sheets": sheets,
        "bodies": [_body(result, number, each) for number, each in enumerate(result.bodies, 1)],
        "named_areas": areas,
        **annex_figures(result.samples, result.profiles),
        **part(compared, Notes),
    }


def _with_slide(result: Tracking, difference: DifferenceFigures) -> DifferenceFigures:
    """An alignment may have gone on along the surface."""
    along = result.displacement.removed
    doubtful = result.comparison.change.is_doubtful(along)
    return {**difference, "removed_m": math.hypot(difference["removed_m"], along), "removed_too_much": doubtful}


def _figures(result: Tracking, names: list[str]) -> VectorFigures:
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
        "peak_displacement_m": peak["length_m"] if peak else 0.0,
        "peak": peak,
        "median_displacement_m": np.median(vectors, axis=1).tolist() if len(areas) else None,
        "median_displacement_lod95_m": np.median(bars, axis=1).tolist() if len(areas) else None,
        "significant_share": float(areas @ np.any(np.abs(vectors) > bars, axis=0) / max(areas.sum(), 1e-12)),
        "measured_area_m2": float(areas.sum()),
        "worn_area_m2": sum(float(each[own.worn].sum(dtype=float)) for each, own in sheets),
    }


def _dismissed(result: Tracking) -> list[DismissedFinding]:
    """For each of the user's reasons, the largest of the vectors that it sets aside."""
    rows: list[DismissedFinding] = []
    brief = result.presentation.brief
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


def _vector_at(result: Tracking, peak: Reading | None) -> PlacedVector | None:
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


def _in_words(vector: np.ndarray, covariance: np.ndarray) -> ShiftFigures:
    length, lod95, direction, _ = _polar(vector[:2], covariance[:2, :2])
    return {
        "shift_m": vector.tolist(),
        "shift_lod95_m": (Z95 * np.sqrt(np.diag(covariance))).tolist(),
        "horizontal_m": length,
        "horizontal_lod95_m": lod95,
        "bearing_deg": direction,
        "towards": compass_point(vector),
    }


def _polar(vector: np.ndarray, covariance: np.ndarray) -> tuple[float, float, float, float]:
    """The length and the bearing of a vector in plan, each with its lod95."""
    length = float(np.linalg.norm(vector))
    along = vector / length if length else np.array([1.0, 0])
    own, across = (Z95 * math.sqrt(each @ covariance @ each) for each in (along, along[::-1] * [1, -1]))
    return length, own, bearing(vector), math.degrees(math.asin(across / length)) if across < length else 180.0


def _body(result: Tracking, number: int, motion: RigidMotion) -> BodyRow:
    """The tilt is the lean of a line that was plumb, and the spin is clockwise as seen from above."""
    areas = {
        name: float(result.site.sheets[name].cell_areas[each.body == number].sum(dtype=float))
        for name, each in result.sheets.items()
    }
    names = [name for name in sorted(areas, key=areas.__getitem__, reverse=True) if areas[name]] or list(areas)[:1]
    frame, to_lean = result.site.sheets[names[0]], 1e3 * np.array([[0, 1, 0], [-1, 0, 0]])
    lean = to_lean @ motion.turn
    tilt, tilt_bar, way, way_bar = _polar(lean, to_lean @ motion.covariance[3:, 3:] @ to_lean.T)
    centre = motion.centre[:, None]
    place = located(result.presentation.brief, frame, np.vstack([centre, frame.project(centre)[:2]]))
    return {
        "body": number,
        "sheets": names,
        "sheet": names[0],
        "area_m2": sum(areas.values()),
        "centre": [place["x"], place["y"], place["z"]],
        **place,
        **_in_words(motion.shift, motion.covariance[:3, :3]),
        "tilt_mm_per_m": tilt,
        "tilt_lod95_mm_per_m": tilt_bar,
        "tilt_bearing_deg": way,
        "tilt_bearing_lod95_deg": way_bar,
        "tilt_towards": compass_point(lean),
        "spin_mm_per_m": -1e3 * float(motion.turn[2]),
        "spin_lod95_mm_per_m": 1e3 * Z95 * math.sqrt(motion.covariance[5, 5]),
    }


def _named_area(result: Tracking, area: NamedArea, compared: ComparedArea) -> TrackedArea:
    """Its peak is the longest vector that counts. It has the measured shares of the `compared` row."""

    def figures(own: NamedArea, share: float) -> TrackedFigures:
        cells = {name: own.mostly_inside(name) for name in own.cells}
        peak = _vector_at(result, judge(result.counts, result.site.sheets, cells, own.limits).peak)
        state = area_state(result.counts, own, share, result.comparison.earlier, result.presentation.brief)
        dx, dy, dz = peak["shift_m"] if peak else (None, None, None)
        return {"name": area.name, "measured_share": share, **state, "dx_m": dx, "dy_m": dy, "dz_m": dz}

    parts: list[TrackedPart] = [
        {
            "name": area.name,
            "surface": each["surface"],
            "measured_share": each["measured_share"],
            "surface_area_m2": each["surface_area_m2"],
            **figures(on_surface(area, each["surface"]), each["measured_share"]),
            "main": 0,
        }
        for each in compared["surfaces"]
    ]
    whole: TrackedArea = {**figures(area, compared["measured_share"]), "surfaces": parts}
    return judged_by_surfaces(whole)
