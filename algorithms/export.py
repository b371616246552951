"""splinedeform:export"""

from __future__ import annotations

from typing import ClassVar

from ..core.base.progress import Progress
from ..core.delivery.outputs import EXPORT_FILES
from ..core.summary.summaries import Summarized
from ..core.verbs.export import export
from .common.base import Algorithm
from .common.delivery import Delivery
from .common.parameters import Values, saved_file


class Export(Algorithm):
    ID = "export"
    TAGS = "dem,dtm,raster,mesh,ply,cad,nurbs,rhino,3dm"
    HELP = (
        "Writes a fitted surface for other programs: as a raster, as a PLY mesh, and as a B-spline for CAD. The raster "
        "holds heights for ground, and offsets on the unrolled map for walls and tunnels.",
        "The B-spline is an openNURBS (.3dm) file. It needs the Python package rhino3dm.",
    )
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {
        "cad_error_m": (float, "Largest distance of the CAD surface from the fit (m)")
    }

    def add_inputs(self) -> None:
        self.addParameter(saved_file("INPUT", "Surface"))

    def add_outputs(self) -> None:
        self.add_maps("Surface raster")
        self.add_file("MESH", "Mesh", "PLY files (*.ply)")
        self.add_file("SPLINE", "B-spline for CAD", "openNURBS files (*.3dm)")

    def run_verb(self, values: Values, progress: Progress) -> tuple[Delivery, Summarized | None]:
        delivery = self.delivery(values)
        result = export(values.get("File", "INPUT"), **self.options(values), progress=progress)
        delivery.maps(result.rasters, lambda layer: None)
        self.promise(delivery, result, EXPORT_FILES, {"MESH": "surface.ply", "SPLINE": "surface.3dm"})
        return delivery, result
