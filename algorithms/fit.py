"""splinedeform:fit"""

from __future__ import annotations

from typing import ClassVar

from ..core.base.progress import Progress
from ..core.delivery.outputs import surface_fit_files
from ..core.summary.summaries import Summarized
from ..core.verbs.fit import fit
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import SAVED_FILTER, Values


class Fit(Algorithm):
    ID = "fit"
    TAGS = "surface,b-spline,aic,bic,model selection,control points"
    HELP = (
        "Fits a B-spline surface to one scan, with as many spline control points as the data call for. The saved "
        "surface is "
        "all that later comparisons need of this scan.",
        "Surfaces can be compared only if they share a frame. For every scan after the first, choose the first one's "
        "surface or frame under Advanced.",
    )
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {
        "residual_rms_m": (float, "Residual RMS (m)"),
        "rejected_share": (float, "Share of points rejected"),
        "at_limit": (bool, "Whether the lattice is at the limit of the search"),
    }

    def add_inputs(self) -> None:
        self.add_cloud("INPUT", "Scan")

    def add_outputs(self) -> None:
        self.add_file("OUTPUT", "Surface", SAVED_FILTER, optional=False)
        self.add_file("SCORES", "Scores of the candidates", "CSV files (*.csv)")
        self.add_report()

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        cloud = values.cloud("INPUT")
        delivery = self.delivery(values, cloud)
        options = self.options(values, cloud)
        surface = fit(cloud, **options, progress=progress)
        names = {"OUTPUT": "surface.npz", "SCORES": "scores.csv", "REPORT": "report.html", "SUMMARY": "summary.json"}
        self.promise(delivery, surface, surface_fit_files(options["project"]), names)
        return delivery, surface
