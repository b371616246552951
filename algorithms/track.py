"""splinedeform:track"""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from qgis.core import QgsProcessingParameterPointCloudDestination, QgsProcessingParameterVectorDestination

from ..core.base.progress import Progress
from ..core.delivery.outputs import TRACK_FILES
from ..core.io.saved import record_beside
from ..core.report.palette import scale_for
from ..core.schema.site import SignWords
from ..core.summary.summaries import Summarized
from ..core.verbs.track import track
from .common import styles
from .common.delivery import Delivery
from .common.enums import LINES
from .common.mapping import ReportingAlgorithm
from .common.parameters import Values


class Track(ReportingAlgorithm):
    ID = "track"
    TAGS = "3d,vector,displacement,landslide,creep,glacier,tilt,lean,icp,rigid body"
    HELP = (
        "Measures how far and in which direction each place moved between two scans, also along the surface. It finds "
        "the parts that moved as rigid bodies, and reports how each shifted and leans.",
        "Movement along a surface is read from its relief, so a smooth surface gets wide error bars along itself. The "
        "arrows are exaggerated. Their colour shows the change of level, and grey dots are within their error bars.",
    )
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {
        "moved": (bool, "Whether anything moved; empty for an offset"),
        "verdict": (str, "moved, offset or none"),
        "peak_displacement_m": (float, "Longest certain vector (m)"),
        "measured_area_m2": (float, "Tracked area (m²)"),
        "missing_area_m2": (float, "Surface that is gone or was not scanned (m²)"),
        "limit_reached": (str, "Highest limit reached: none, warning or alarm"),
        "present_state": (str, "The same, or inconclusive"),
    }

    def add_inputs(self) -> None:
        self.add_epoch("EARLIER", "Earlier scan or DEM")
        self.add_epoch("LATER", "Later scan or DEM")

    def add_outputs(self) -> None:
        self.addParameter(QgsProcessingParameterVectorDestination("OUTPUT", "Displacement arrows", LINES))
        self.addParameter(QgsProcessingParameterPointCloudDestination("CLOUD", "Displacement cloud", None, True, False))
        self.add_report()
        self.add_aligned()

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        earlier, later = values.cloud("EARLIER"), values.cloud("LATER")
        delivery = self.delivery(values, earlier, later)
        options, aligned = self.options(values, earlier), delivery.drafted_cloud("ALIGNED")
        result = track(earlier, later, **options, write_aligned=aligned, progress=progress)
        arrows, words = result.arrows, SignWords(positive="up", negative="down")
        delivery.layer("OUTPUT", arrows.main, styles.arrows)
        delivery.extra_file(record_beside(delivery.paths["OUTPUT"]), partial(TRACK_FILES["displacement.npz"], result))
        delivery.layer_beside(".unrolled.gpkg", arrows.unrolled, styles.arrows, "Displacement arrows (unrolled)")
        delivery.site_layers(result.map, result.comparison.objects)
        self.promise_annexes(delivery, result)
        style = styles.diverging_cloud("dz", scale_for(result.values), words)
        delivery.cloud("CLOUD", partial(TRACK_FILES["displacement.laz"], result), style)
        self.promise(delivery, result, TRACK_FILES, {"REPORT": "report.html", "SUMMARY": "summary.json"})
        self.promise_job(delivery, options, earlier=earlier, later=later)
        return delivery, result
