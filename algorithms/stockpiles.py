"""splinedeform:stockpiles"""

from __future__ import annotations

from typing import Any

from ..core.base.progress import Progress
from ..core.io.clouds import CloudFile
from ..core.references.forms import TOE
from ..core.requests.options import LimitOptions
from ..core.requests.settings import Settings
from ..core.summary.summaries import Summarized
from .common.delivery import Delivery
from .common.parameters import Values
from .compare import Compare


class Stockpiles(Compare):
    ID = "stockpiles"
    OPTIONS_OF = "compare"
    FIRST_PAGE = (Settings.areas, Settings.density, Settings.level, Settings.dates, Settings.project, Settings.exclude)
    UNUSED = (
        *(Settings.frame, Settings.viewpoint, Settings.direction, Settings.sheets, Settings.straightedge),
        *(Settings.stable, Settings.align, Settings.distortion, Settings.dismiss),
        *LimitOptions.options,
    )
    TAGS = "stockpile,heap,volume,tonnes,toe,quarry,inventory"
    HELP = (
        "Measures the volume of piles from one scan. Draw a polygon round each pile, on the ground just outside its "
        "toe, with its name in a field called name. Each pile is measured above a base that is spanned from its "
        "boundary.",
        "If the piles stand on a level floor or against a wall, give the level of that floor instead. A density turns "
        "the volumes into tonnes. The table of piles is in the report, and beside the map.",
    )

    def add_inputs(self) -> None:
        self.add_epoch("LATER", "Scan or DEM")

    def initAlgorithm(self, configuration: Any = None) -> None:
        super().initAlgorithm(configuration)
        self.parameterDefinition("AREAS").setDescription("Boundaries of the piles")
        self.parameterDefinition("DATES").setDescription("Date of the scan, if it is not in its name")
        self.parameterDefinition("OUTPUT").setDescription("Map of the heights above the base")

    def add_aligned(self) -> None:
        """One scan has nothing to be aligned on."""

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        form = TOE if values.number("LEVEL") is None else "level"
        return self.compared(CloudFile(form), values, progress, direction="vertical")
