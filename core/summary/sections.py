"""The summary of sections."""

from __future__ import annotations

import numpy as np

from ..monitoring.convergence import ring_marks
from ..monitoring.limits import GRAVITY, gravest, highest_reached
from ..products.sections import Profiles, Section
from ..schema.annexes import ConvergenceRow, ProfilesSummary, SectionRow, SectionValue
from .limits import against_rest
from .memory import remembered
from .numbers import coordinate, stated
from .rows import records
from .site import site_summary

#: A section without a crown and sides is tabulated at so many places.
TABULATED = 7


@remembered
def profiles_summary(profiles: Profiles) -> ProfilesSummary:
    sections = [_section(profiles, each) for each in profiles.sections]
    convergence = records(profiles.convergence, ConvergenceRow)
    latest = [each for each in convergence if each["epoch"] == profiles.labels[-1]]
    rings = {each["chainage_m"]: each["limit_reached"] for each in latest}
    for row, section in zip(sections, profiles.sections):
        ring = (
            rings.get(section.chainage, "none") if section.frame.is_tunnel and section.chainage is not None else "none"
        )
        if GRAVITY.index(ring) > GRAVITY.index(row["limit_reached"]) and ring != "none":
            row |= {"limit_reached": ring, "reached_by": "its convergence"}
    states = [each["limit_reached"] for each in sections]
    return {
        **site_summary(profiles.site),
        "source": profiles.source,
        "sections": sections,
        "convergence": convergence,
        "limit_reached": highest_reached([*states, *(each["limit_reached"] for each in convergence)]),
        "present_state": gravest([*states, *(each["limit_reached"] for each in latest)]),
    }


def _section(profiles: Profiles, section: Section) -> SectionRow:
    """Its figures for the last epoch, and its `values` at its crown and sides or at even steps, and at its peak."""
    frame, brief, seen = section.frame, profiles.brief, np.flatnonzero(np.isfinite(section.offsets[0]))
    value, lod95 = section.changes[-1] if len(section.changes) else section.layers[:2]
    samples = {
        name: int(np.nanargmin(np.abs(section.uv[1] - v))) for name, v in section_marks(profiles, section).items()
    }
    steps = seen[np.linspace(0, len(seen) - 1, 2 * TABULATED + 1).astype(int)[1::2]]
    samples = samples or {f"{coordinate(section.distance[each])} m": int(each) for each in steps}
    judged = section.judged(brief)
    if peak := judged.peak:
        # The curve is drawn between the cells, and the peak is that of a cell.
        samples["peak"], is_peak = peak.cell, np.arange(len(value)) == peak.cell
        tops = is_peak | (np.isfinite(section.layers[3]) & (value * peak.value > peak.value**2))
        value, lod95 = np.where(tops, peak.value, value), np.where(is_peak, peak.lod95, lod95)
    at = np.array(list(samples.values()))
    places = brief.place(
        frame, np.array([*section.world(np.nan_to_num(section.offsets[0]))[:, at], *section.uv[:, at]])
    )
    rows = records(
        {"place": np.array(list(samples)), **places, "deformation_m": value[at], "lod95_m": lod95[at]}, SectionValue
    )
    decides = bool(judged.worst and judged.worst.offset_decides)
    title = section.name if section.chainage is None else f"Chainage {stated(section.chainage)}"
    measured = section.distance[np.isfinite(section.offsets[-1])]
    measured = measured if len(measured) else section.distance[seen[:1]]
    return {
        "name": section.name,
        "title": title + f", {frame.name}" * (not profiles.site.is_only(frame.name) and section.chainage is not None),
        "sheet": frame.name,
        "length_m": float(np.ptp(measured)),
        "from_m": float(measured[0]),
        "to_m": float(measured[-1]),
        "has_gaps": bool(len(seen) <= np.ptp(seen) or np.isnan(section.offsets[-1, seen]).any()),
        "control_points": section.control_points,
        "regular": section.regular,
        "largest_change_m": peak.value if peak else 0.0 if judged.measured else None,
        "largest_change_lod95_m": peak.lod95 if peak else None,
        "against_rest_m": against_rest(judged),
        "offset_decides": decides,
        "limit_reached": judged.state if len(section.changes) else "none",
        "values": rows,
    }


def section_marks(profiles: Profiles, section: Section) -> dict[str, float]:
    return {} if section.chainage is None else ring_marks(section.frame, profiles.brief.chainage, section.uv[0, 0])
