"""The outputs that `compare` and `difference` share."""

from __future__ import annotations

from functools import partial
from typing import ClassVar

from qgis.core import (
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterPointCloudDestination,
)

from ...core.products.comparison import Comparison
from ...core.report.palette import change_limit
from ...core.verbs.outputs import COMPARISON_FILES
from . import styles
from .base import Algorithm
from .delivery import Delivery
from .enums import POLYGONS

READING_THE_MAP = (
    "The map has three bands in metres: deformation (later minus earlier), lod95 (the half-width of its 95 % interval) "
    "and significant (1 towards, -1 away, 0 no detectable change). Blank cells were not measured. Ground is mapped in "
    "plan; walls, dams and tunnels are unrolled, in metres along the surface. A whole site gets both maps."
)


class MappingAlgorithm(Algorithm):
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
        "net_volume_m3": (float, "Net volume (m³)"),
        "gain_volume_m3": (float, "Gain in zones (m³)"),
        "loss_volume_m3": (float, "Loss in zones (m³)"),
        "limit_reached": (str, "Highest limit reached: none, warning or alarm"),
        "frame": (str, "Kind of frame"),
        "sign": (str, "Which side is positive"),
    }

    def add_outputs(self) -> None:
        self.add_maps("Deformation map")
        self.addParameter(QgsProcessingParameterFeatureSink("ZONES", "Zones of change", POLYGONS, optional=True))
        self.addParameter(QgsProcessingParameterPointCloudDestination("CLOUD", "Deformation cloud", None, True, False))
        self.add_report()

    def promise_map(self, delivery: Delivery, result: Comparison) -> None:
        limit = change_limit(result.values.values())
        delivery.maps(result.site, result.rasters, styles.diverging_raster(limit), "Deformation map", result.record)
        delivery.features("ZONES", result.zone_features, styles.zones)
        delivery.site_layers(result.map, result.objects)
        if result.rasters.plan:
            zones = result.unrolled_zone_features
            delivery.layer_beside(".unrolled-zones.gpkg", zones, styles.zones, "Zones of change (unrolled)")
        delivery.cloud(
            "CLOUD", partial(COMPARISON_FILES["deformation.laz"], result), styles.diverging_cloud("deformation", limit)
        )
        self.promise(
            delivery,
            result,
            COMPARISON_FILES,
            {"REPORT": "report.html", "SUMMARY": "summary.json"},
        )
