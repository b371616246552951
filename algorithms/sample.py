"""splinedeform:sample"""

from __future__ import annotations

from typing import ClassVar

from qgis.core import QgsProcessingParameterFeatureSink, QgsProcessingParameterFeatureSource, QgsProcessingParameterFile

from ..core.base.errors import SplineDeformError
from ..core.base.progress import Progress
from ..core.delivery.outputs import SAMPLE_FILES
from ..core.summary.summaries import Summarized
from ..core.verbs.sample import sample
from .common import styles
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.enums import POINTS
from .common.parameters import Values


class Sample(Algorithm):
    ID = "sample"
    TAGS = "virtual prism,target,levelling,history,time series,check"
    HELP = (
        "Reads a result at monitoring points: their change, its error bar and its history. Given prism or levelling "
        "readings, it also tabulates how well the scans agree with them.",
        "On ground, draw the points in plan. On a wall or tunnel, draw them on the unrolled map, or give them heights. "
        "A field called name or id names them.",
    )
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {
        "measured_points": (float, "Number of points that were measured"),
        "largest_change_m": (float, "Largest change at a point (m)"),
    }

    def add_inputs(self) -> None:
        self.add_map()
        self.addParameter(QgsProcessingParameterFeatureSource("POINTS", "Monitoring points", [POINTS], optional=True))
        self.addParameter(
            QgsProcessingParameterFile("POINTS_FILE", "Or a CSV file of points (name, x, y, z)", optional=True)
        )

    def add_outputs(self) -> None:
        self.addParameter(QgsProcessingParameterFeatureSink("OUTPUT", "Monitoring points", POINTS))
        self.add_file("HISTORY", "History", "CSV files (*.csv)", by_default=True)
        self.add_file("AGREEMENT", "Agreement with the readings", "CSV files (*.csv)")
        self.add_file("REPORT", "Report", "HTML files (*.html)", by_default=True)

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        delivery, points = self.delivery(values), values.get("File", "POINTS_FILE") or values.places("POINTS")
        if not points:
            raise SplineDeformError("Choose a layer or a CSV file of monitoring points.")
        samples = sample(values.map(), points, **self.options(values), progress=progress)
        delivery.features("OUTPUT", samples.features, styles.monitoring_points)
        names = {"HISTORY": "history.csv", "REPORT": "points.html"} | (
            {"AGREEMENT": "agreement.csv"} if samples.agreement else {}
        )
        self.promise(delivery, samples, SAMPLE_FILES, names)
        return delivery, samples
