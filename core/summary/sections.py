"""The summary of sections."""

from __future__ import annotations

import numpy as np

from ..monitoring.convergence import ring_marks
from ..monitoring.limits import peak_index, worst
from ..products.sections import Profiles, Section
from .summaries import Summary, records, summarize, summary_of

#: A section without a crown and sides is tabulated at so many places.
TABULATED = 7


@summary_of.register(Profiles)
def _profiles(profiles: Profiles) -> Summary:
    sections, convergence = [_section(profiles, each) for each in profiles.sections], records(profiles.convergence)
    return {
        **summarize(profiles.site),
        "source": profiles.source,
        "sections": sections,
        "convergence": convergence,
        "limit_reached": worst(each["limit_reached"] for each in (*sections, *convergence)),
    }


def _section(profiles: Profiles, section: Section) -> Summary:
    """Its figures for the last epoch, and its `values` at its crown and sides or at even steps, and at its peak."""
    frame, brief, seen = section.frame, profiles.brief, np.flatnonzero(np.isfinite(section.offsets[0]))
    value, lod95 = section.changes[-1] if len(section.changes) else np.full((2, len(section.distance)), np.nan)
    samples = {
        name: int(np.nanargmin(np.abs(section.uv[1] - v))) for name, v in section_marks(profiles, section).items()
    }
    steps = seen[np.linspace(0, len(seen) - 1, 2 * TABULATED + 1).astype(int)[1::2]]
    samples = samples or {f"{section.distance[each]:.1f} m": int(each) for each in steps}
    if np.isfinite(value).any():
        samples["peak"] = peak_index(value, lod95, brief.limits.ranks(value))
    at = np.array(list(samples.values()))
    places = brief.place(
        frame, np.array([*section.world(np.nan_to_num(section.offsets[0]))[:, at], *section.uv[:, at]])
    )
    rows = records({"place": np.array(list(samples)), **places, "deformation_m": value[at], "lod95_m": lod95[at]})
    peak = rows[-1] if "peak" in samples else {}
    limits = brief.limits_at(frame, int(frame.grid.cell(*section.uv[:, at[-1:]])[0])) if peak else brief.limits
    title = section.name if section.chainage is None else f"Chainage {section.chainage:.10g}"
    return {
        "name": section.name,
        "title": title + f", {frame.name}" * (not profiles.site.is_only(frame.name) and section.chainage is not None),
        "sheet": frame.name,
        "length_m": float(np.ptp(section.distance)),
        "control_points": section.control_points,
        "largest_change_m": peak.get("deformation_m"),
        "limit_reached": limits.reached(peak.get("deformation_m", 0)),
        "values": rows,
    }


def section_marks(profiles: Profiles, section: Section) -> dict[str, float]:
    return {} if section.chainage is None else ring_marks(section.frame, profiles.brief.chainage, section.uv[0, 0])
