"""splinedeform:profile"""

from __future__ import annotations

from ..core.base.progress import Progress
from ..core.delivery.outputs import PROFILE_FILES
from ..core.requests.settings import Settings
from ..core.summary.summaries import Summarized
from ..core.verbs.profile import profile
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import Values


class Profile(Algorithm):
    ID = "profile"
    TAGS = "section,cross-section,station,chainage,convergence,curve"
    HELP = (
        "Cuts sections along lines, or across a wall or tunnel at chainages. Through a result, it plots the epochs and "
        "the deformation with its error band. In a tunnel it also gives the convergence.",
        "Through a raw scan, it fits a B-spline curve with as many spline control points as the data call for.",
    )

    LESS_USED = (Settings.viewpoint, Settings.exclude)

    def add_inputs(self) -> None:
        self.add_source()

    def add_outputs(self) -> None:
        self.add_file("OUTPUT", "Sections", "HTML files (*.html)", optional=False)
        self.add_file("TABLE", "Table of the sections", "CSV files (*.csv)")
        self.add_file("CONVERGENCE", "Convergence of a tunnel", "CSV files (*.csv)")
        self.add_file("DXF", "Sections for CAD", "DXF files (*.dxf)")

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        source = values.source()
        delivery = self.delivery(values, source)
        profiles = profile(
            source, **self.options(values, None if isinstance(source, str) else source), progress=progress
        )
        names = {"OUTPUT": "sections.html", "TABLE": "sections.csv", "DXF": "sections.dxf"}
        self.promise(
            delivery,
            profiles,
            PROFILE_FILES,
            names | ({"CONVERGENCE": "convergence.csv"} if profiles.convergence else {}),
        )
        return delivery, profiles
