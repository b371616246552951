"""The monitoring points and the sections that are a part of a result."""

from __future__ import annotations

from ..monitoring.points import Samples
from ..products.sections import Profiles
from ..schema.annexes import AnnexFigures
from .points import samples_summary
from .sections import profiles_summary


def annex_figures(samples: Samples | None, profiles: Profiles | None) -> AnnexFigures:
    figures: AnnexFigures = {}
    if samples:
        read = samples_summary(samples)
        figures["points"], figures["measured_points"] = read["points"], read["measured_points"]
        figures["largest_change_m"] = read["largest_change_m"]
        if "agreement" in read:
            figures["agreement"] = read["agreement"]
    if profiles:
        cut = profiles_summary(profiles)
        figures["sections"], figures["convergence"] = cut["sections"], cut["convergence"]
    return figures
