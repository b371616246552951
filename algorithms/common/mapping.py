"""The outputs that `compare`, `difference` and `series` share."""

from __future__ import annotations

from functools import partial
from typing import Any, ClassVar

from qgis.core import (
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterPointCloudDestination,
)

from ...core.delivery.layers import chainage_layers, missing_layer, named_area_layer, zone_layers
from ...core.delivery.outputs import AREA_FILES, COMPARISON_FILES, POINT_FILES, SECTION_FILES
from ...core.products.comparison import Comparison
from ...core.products.series import Series
from ...core.products.tracking import Tracking
from ...core.report.palette import change_scale
from ...core.requests.calls import OPTIONS
from ...core.requests.groups import Option
from ...core.requests.jobs import JOB_FILE, Job
from ...core.requests.settings import Settings
from ...core.summary.summaries import summarize
from . import styles
from .base import Algorithm
from .delivery import Delivery
from .enums import POLYGONS

READING_THE_MAP = (
    "The map has three bands in metres: deformation (later minus earlier), lod95 (the half-width of its 95 % interval) "
    "and significant (1 towards, -1 away, 0 no detectable change). Blank cells were not measured. Ground is mapped in "
    "plan; walls, dams and tunnels are unrolled, in metres along the surface. A whole site gets both maps."
)


class ReportingAlgorithm(Algorithm):
    """An algorithm that reports in the client's terms."""

    LESS_USED: tuple[Option, ...] = (Settings.readings,)

    def promise_job(self, delivery: Delivery, given: dict[str, Any], **inputs: Any) -> None:
        """The file from which the command line repeats the run. Options that the dialog lacks have their defaults."""
        command = self.OPTIONS_OF or self.ID
        defaults = {each.name: each.default for each in OPTIONS[command]}
        job = Job(command, defaults | given | inputs | {"pdf": "PDF" in delivery.paths})
        delivery.file_beside(f".{JOB_FILE}", partial(job.write, delivery.paths["OUTPUT"].parent, delivery.polling))

    def add_zones(self, label: str) -> None:
        self.addParameter(QgsProcessingParameterFeatureSink("ZONES", label, POLYGONS, optional=True))

    def add_aligned(self) -> None:
        aligned = QgsProcessingParameterPointCloudDestination("ALIGNED", "Later scan, aligned", None, True, False)
        aligned.setHelp("All points of the later scan in the coordinates of the earlier, with their attributes.")
        self.addParameter(aligned)

    def promise_terms(self, delivery: Delivery, result: Comparison | Series) -> None:
        """The zones, and beside the map whatever else the options asked for."""
        zones, marks, words = zone_layers(result), chainage_layers(result), summarize(result)["words"]
        if zones.main:
            delivery.features("ZONES", zones.main, styles.zones(words))
        delivery.layer_beside(".chainage.gpkg", marks.main, styles.chainage, "Chainage")
        if result.rasters.plan:
            delivery.layer_beside(
                ".unrolled-zones.gpkg", zones.unrolled, styles.zones(words), "Zones of change (unrolled)"
            )
            delivery.layer_beside(".unrolled-chainage.gpkg", marks.unrolled, styles.chainage, "Chainage (unrolled)")
        self.promise_annexes(delivery, result)

    def promise_annexes(self, delivery: Delivery, result: Comparison | Series | Tracking) -> None:
        """What is missing or new, and the named areas, the monitoring points and the sections, if there are any."""
        title, unrolled = "Missing and new surface", missing_layer(result, unrolled=True)
        delivery.layer_beside(".missing.gpkg", missing_layer(result), styles.missing, title)
        delivery.layer_beside(".unrolled-missing.gpkg", unrolled, styles.missing, f"{title} (unrolled)")
        delivery.layer_beside(".areas.gpkg", named_area_layer(result), styles.named_areas, "Named areas")
        points = result.samples.features if result.samples else None
        delivery.layer_beside(".points.gpkg", points, styles.monitoring_points, "Monitoring points")
        for files, given in (
            (AREA_FILES, result.presentation.brief.areas),
            (POINT_FILES, points),
            (SECTION_FILES, result.profiles),
        ):
            for name in (each for each in files if given and not each.endswith(".gpkg")):
                delivery.file_beside(f".{name}", partial(files[name], result))


class MappingAlgorithm(ReportingAlgorithm):
    FIGURES: ClassVar[dict[str, tuple[type, str]]] = {
        "moved": (bool, "Whether anything moved; empty for an offset"),
        "verdict": (str, "moved, offset or none"),
        "p_value": (float, "p-value of 'nothing moved'"),
        "peak_deformation_m": (float, "Largest change in a zone (m)"),
        "median_deformation_m": (float, "Median deformation (m)"),
        "median_lod95_m": (float, "Median lod95 (m)"),
        "significant_share": (float, "Significant share of the area"),
        "measured_area_m2": (float, "Measured area (m²)"),
        "measured_share": (float, "Share of the earlier points on measured cells"),
        "missing_area_m2": (float, "Surface that is gone or was not scanned (m²)"),
        "net_volume_m3": (float, "Net volume (m³)"),
        "fill_volume_m3": (float, "Fill (m³)"),
        "cut_volume_m3": (float, "Cut (m³)"),
        "gain_volume_m3": (float, "Gain in zones (m³)"),
        "loss_volume_m3": (float, "Loss in zones (m³)"),
        "limit_reached": (str, "Highest limit reached: none, warning or alarm"),
        "present_state": (str, "The same, or inconclusive"),
        "frame": (str, "Kind of frame"),
        "sign": (str, "Which side is positive"),
    }

    def add_outputs(self) -> None:
        self.add_maps("Deformation map")
        self.add_zones("Zones of change")
        self.addParameter(QgsProcessingParameterPointCloudDestination("CLOUD", "Deformation cloud", None, True, False))
        self.add_report()

    def promise_map(self, delivery: Delivery, result: Comparison) -> None:
        brief, words = result.presentation.brief, styles.shared_words(summarize(result)["words"])
        scale = change_scale(result.values, brief)
        delivery.maps(result.rasters, styles.diverging_raster(scale, words), "Deformation map", result.record)
        delivery.site_layers(result.map, result.objects)
        self.promise_terms(delivery, result)
        delivery.cloud(
            "CLOUD",
            partial(COMPARISON_FILES["deformation.laz"], result),
            styles.diverging_cloud("deformation", scale, words),
        )
        self.promise(
            delivery,
            result,
            COMPARISON_FILES,
            {"REPORT": "report.html", "SUMMARY": "summary.json"},
        )
