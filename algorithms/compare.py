"""splinedeform:compare"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..core.base.progress import Progress
from ..core.io.clouds import CloudFile
from ..core.io.layers import file_and_layer
from ..core.io.meshes import is_mesh
from ..core.requests.groups import Option
from ..core.requests.options import FormOptions
from ..core.summary.summaries import Summarized
from ..core.verbs.compare import compare
from .common.delivery import Delivery
from .common.mapping import READING_THE_MAP, MappingAlgorithm
from .common.parameters import Values


class Compare(MappingAlgorithm):
    ID = "compare"
    TAGS = "m3c2,change detection,difference,epoch,settlement,dam,wall,tunnel,slope,volume,dem,design,overbreak"
    UNUSED: tuple[Option, ...] = FormOptions.options
    HELP: tuple[str, ...] = (
        "Maps what moved between two laser scans. Choose the two scans and press Run: the walls and "
        "the ground are found, the smoothing is selected from the data, and plants and parked vehicles are left out.",
        "Either may be a DEM or a design (OBJ, STL, PLY with faces, DXF or LandXML). The map shows the deviation.",
        READING_THE_MAP,
        "Read the report for the verdict and for which side is positive. The error bars allow for the misfit that "
        "the scans show. To narrow them, align the scans or state the registration error.",
        "Scans that were never registered can be aligned too, from any heading and origin.",
        "Monitoring points and sections join the report. Tables for them and for the named areas are written beside "
        "the map.",
    )

    def add_inputs(self) -> None:
        self.add_epoch("EARLIER", "Earlier scan, DEM or design")
        self.add_epoch("LATER", "Later scan or DEM")

    def add_outputs(self) -> None:
        super().add_outputs()
        self.add_aligned()

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        return self.compared(values.cloud("EARLIER"), values, progress)

    def compared(
        self, earlier: CloudFile, values: Values, progress: Progress, **fixed: Any
    ) -> tuple[Delivery, Summarized | None]:
        later = values.cloud("LATER")
        delivery = self.delivery(values, earlier, later)
        placed = earlier if file_and_layer(Path(earlier))[0].exists() and not is_mesh(Path(earlier)) else later
        options, aligned = self.options(values, placed) | fixed, delivery.drafted_cloud("ALIGNED")
        result = compare(earlier, later, **options, write_aligned=aligned, progress=progress)
        self.promise_map(delivery, result)
        self.promise_job(delivery, options, earlier=earlier, later=later)
        return delivery, result
