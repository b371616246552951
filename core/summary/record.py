"""The summary of a result that was read from its file."""

from __future__ import annotations

import numpy as np

from ..base.arrays import weighted_median
from ..monitoring.record import Record
from ..products.comparison import MOVED
from ..schema.site import RecordSummary
from .memory import remembered
from .site import site_summary


@remembered
def record_summary(record: Record) -> RecordSummary:
    """What a saved result still holds: its figures for the last epoch, and in a series those of its rate."""
    sheets, verdict = record.sheets.values(), record.verdicts[-1] if record.verdicts else None
    known = [np.isfinite(each.changes[-1, 0]) for each in sheets]
    value, lod95 = np.concatenate([each.changes[-1][:, own] for each, own in zip(sheets, known)], axis=1, dtype=float)
    areas = np.concatenate([each.frame.cell_areas[own] for each, own in zip(sheets, known)], dtype=float)
    squares = np.repeat([each.frame.cell**2 for each in sheets], [each.sum() for each in known])
    certain = np.abs(value) - lod95
    counted, found = np.concatenate([x.counted[-1][:, own] for x, own in zip(sheets, known)], axis=1, dtype=float)
    shown = np.where(np.isfinite(found) & (certain > 0), counted, 0)
    summary: RecordSummary = {
        **site_summary(record.site),
        "files": record.names,
        "dates": record.labels if record.dates else None,
        "verdict": verdict,
        "moved": MOVED[verdict] if verdict else None,
        "median_deformation_m": weighted_median(value, squares),
        "median_lod95_m": weighted_median(lod95, squares),
        "peak_deformation_m": float(shown[np.abs(shown).argmax()]),
        "significant_share": float(areas @ (certain > 0) / areas.sum()),
        "measured_area_m2": float(areas.sum()),
    }
    if rates := [each.rate[0][np.isfinite(each.rate[0])] for each in sheets if each.rate is not None]:
        summary["median_rate_m_per_year"] = float(np.median(np.concatenate(rates)))
    return summary
