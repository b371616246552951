"""splinedeform:difference"""

from __future__ import annotations

from ..core.base.progress import Progress
from ..core.summary.summaries import Summarized
from ..core.verbs.difference import difference
from .common.delivery import Delivery
from .common.mapping import READING_THE_MAP, MappingAlgorithm
from .common.parameters import Values, saved_file


class Difference(MappingAlgorithm):
    ID = "difference"
    TAGS = "m3c2,change detection,compare,epoch,volume"
    HELP = (
        "Maps what moved between two fitted surfaces. Both must have been fitted on the same frame; their scans "
        "are no longer needed.",
        READING_THE_MAP,
    )

    def add_inputs(self) -> None:
        self.addParameter(saved_file("EARLIER", "Earlier surface"))
        self.addParameter(saved_file("LATER", "Later surface"))

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        delivery = self.delivery(values)
        earlier, later, options = values.get("File", "EARLIER"), values.get("File", "LATER"), self.options(values)
        result = difference(earlier, later, **options, progress=progress)
        self.promise_map(delivery, result)
        self.promise_job(delivery, options, earlier=earlier, later=later)
        return delivery, result
