"""The summary of monitoring points."""

from __future__ import annotations

import numpy as np

from ..monitoring.limits import worst
from ..monitoring.points import Samples
from .summaries import Summary, records, summarize, summary_of


@summary_of.register(Samples)
def _samples(samples: Samples) -> Summary:
    summary = {**summarize(samples.record.site), "epochs": samples.record.names, "points": records(samples.table)}
    measured = np.isfinite(samples.table["deformation_m"])
    summary |= {
        "limit_reached": worst(samples.table["limit_reached"].tolist()),
        "measured_points": int(measured.sum()),
        "largest_change_m": max(samples.table["deformation_m"][measured].tolist(), key=abs, default=0.0),
    }
    if samples.agreement and samples.readings:
        difference = samples.agreement["difference_m"]
        summary["agreement"] = {
            "readings": len(samples.readings.names),
            "compared": len(difference),
            "agreeing": int(np.sum(samples.agreement["agrees"] == "yes")),
            "mean_difference_m": float(difference.mean()),
            "rms_difference_m": float(np.sqrt(np.mean(difference**2))),
        }
    return summary
