"""splinedeform:check"""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsProcessingOutputFile

from ..core.base.progress import Progress
from ..core.requests.annexes import Annexes
from ..core.requests.fitting import Framing
from ..core.requests.judging import Judging, given_dates
from ..core.requests.settings import Settings
from ..core.summary.summaries import Summarized
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import Values, saved_file


class Check(Algorithm):
    ID = "check"
    OPTIONS_OF = "difference"
    HELP = (
        "Checks the options of 'Difference two surfaces' against a frame. In a model, put it before the fits, so that "
        "a mistake stops the model at once. Its output is the same frame.",
    )

    def flags(self) -> Any:
        return super().flags() | Qgis.ProcessingAlgorithmFlag.HideFromToolbox

    def add_inputs(self) -> None:
        self.addParameter(saved_file("INPUT", "Frame"))

    def add_outputs(self) -> None:
        self.addOutput(QgsProcessingOutputFile("OUTPUT", "Frame"))

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        delivery, frame = self.delivery(values), values.get("File", "INPUT")
        settings = Settings(**self.options(values))
        judging, site = Judging.of(settings), Framing.of(Settings(frame=frame)).saved
        given_dates(settings.dates)
        if site:
            judging.require_usable(site)
            Annexes.of(settings, site)
        delivery.results["OUTPUT"] = frame
        return delivery, None
