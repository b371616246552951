"""splinedeform:parameterize"""

from __future__ import annotations

from typing import Any, ClassVar

from qgis.core import QgsProcessingParameterPointCloudDestination

from ..core.base.progress import Progress
from ..core.delivery.outputs import FRAME_FILES
from ..core.report.palette import Scale
from ..core.summary.summaries import Summarized
from ..core.verbs.parameterize import parameterize
from .common import styles
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import SAVED_FILTER, Values


class Parameterize(Algorithm):
    ID = "parameterize"
    TAGS = "frame,unroll,develop,chainage,tunnel,dam,wall"
    HELP = (
        "Finds the sheets of a site, such as its walls and its ground, and fits the frames that all its scans share. A "
        "frame is a smooth surface on which every point has a place along and across it, and an offset from the "
        "surface. "
        "The log names the sheets.",
        "Fit every scan on the saved frame, and their surfaces can be compared.",
    )
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {
        "frame": (str, "Kind of frame"),
        "sign": (str, "Which side is positive"),
    }

    def add_inputs(self) -> None:
        self.add_cloud("INPUT", "Scan")

    def add_outputs(self) -> None:
        self.add_file("OUTPUT", "Frame", SAVED_FILTER, optional=False)
        self.addParameter(
            QgsProcessingParameterPointCloudDestination("CLOUD", "Scan with its surface coordinates", None, True, False)
        )

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        cloud = values.cloud("INPUT")
        delivery = self.delivery(values, cloud)

        def style(layer: Any) -> None:
            scale = Scale(0.005 * min(frame.frames[0].domain.extent), {})
            styles.diverging_cloud("offset", scale, {"positive": "in front", "negative": "behind"})(layer)

        draft = delivery.drafted_cloud("CLOUD", style)
        frame = parameterize(cloud, **self.options(values, cloud), write_cloud=draft, progress=progress)
        self.promise(delivery, frame, FRAME_FILES, {"OUTPUT": "frame.npz"})
        return delivery, frame
