"""splinedeform:demo"""

from __future__ import annotations

from functools import partial

from qgis.core import QgsProcessingParameterPointCloudDestination

from ..core.base.progress import Progress
from ..core.io.las import write_las
from ..core.summary.summaries import Summarized
from ..core.verbs.demo_scans import demo_scan
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import Values


class Demo(Algorithm):
    ID = "demo"
    TAGS = "example,sample data,tutorial,try,simulated"
    HELP = (
        "Makes two simulated scans of a paved embankment to try the plugin on. Between them, its face bulges by 6 mm "
        "and one slab sinks by 12 mm; the scans have 2 mm of noise, weeds and a shadow.",
        "The whole site is a yard. Its long wall bulges by 8 mm, the ground before it sinks by 10 mm, and a van parks.",
        "Then run 'Compare two scans' on the two new layers.",
    )

    def add_outputs(self) -> None:
        self.addParameter(QgsProcessingParameterPointCloudDestination("EARLIER", "Demo, earlier scan"))
        self.addParameter(QgsProcessingParameterPointCloudDestination("LATER", "Demo, later scan"))

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        delivery = self.delivery(values)
        for epoch, name in enumerate(("EARLIER", "LATER")):
            delivery.cloud(name, partial(write_las, demo_scan(epoch, **self.options(values))), lambda layer: None)
        return delivery, None
