"""splinedeform:profile"""

from __future__ import annotations

from typing import Any

from ..core.base.progress import Progress
from ..core.verbs.outputs import PROFILE_FILES
from ..core.verbs.profile import profile
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import Values


class Profile(Algorithm):
    ID = "profile"
    TAGS = "section,cross-section,station,chainage,convergence,curve"
    HELP = (
        "Cuts sections along lines, or across a wall or tunnel at stations. Through a result, it plots the epochs and "
        "the deformation with its error band.",
        "Through a raw scan, it fits a B-spline curve with as many control points as the data call for.",
    )

    def add_inputs(self) -> None:
        self.add_source()

    def add_outputs(self) -> None:
        self.add_file("OUTPUT", "Sections", "HTML files (*.html)", optional=False)
        self.add_file("TABLE", "Table of the sections", "CSV files (*.csv)")

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Any]:
        source = values.source()
        delivery = self.delivery(values, source)
        profiles = profile(
            source, **self.options(values, None if isinstance(source, str) else source), progress=progress
        )
        self.promise(delivery, profiles, PROFILE_FILES, {"OUTPUT": "sections.html", "TABLE": "sections.csv"})
        return delivery, profiles
