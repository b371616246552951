"""The verbs' options as Processing parameters, and their values back as the verbs take them."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsMapLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterDistance,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterPoint,
    QgsProcessingParameterString,
    QgsProcessingUtils,
    QgsRasterLayer,
)

from ...core.base.cloud import Reference
from ...core.base.errors import SplineDeformError
from ...core.base.geodata import UNROLLED_WKT, Places, Polygons
from ...core.io.clouds import CloudFile, declared_reference
from ...core.io.crs import to_site
from ...core.io.project import read_project
from ...core.requests.groups import Option
from ...core.requests.lengths import in_metres
from .drawings import places_of, polygons_of, require_one_layer
from .enums import ADVANCED, HIDDEN, LINES, NUMBER, POINTS, POLYGONS, WKT
from .layers import is_unrolled
from .rasters import GdalBand, raster_path

SAVED_FILTER = "SplineDeform files (*.npz)"
Drawn = TypeVar("Drawn")
#: The kinds of option that are plain numbers, with what their labels say of the unit.
_NUMBERS = {"chainage": " (m)", "level": " of the base, in the scan's units", "density": " (t/m³)"}


def number(
    name: str, label: str, default: float | None = None, decimals: int = 4, **bounds: float
) -> QgsProcessingParameterNumber:
    parameter = QgsProcessingParameterNumber(name, label, NUMBER.Double, default, optional=default is None, **bounds)
    parameter.setMetadata({"widget_wrapper": {"decimals": decimals}})
    return parameter


def saved_file(name: str, label: str, optional: bool = False) -> QgsProcessingParameterFile:
    return QgsProcessingParameterFile(name, label, optional=optional, fileFilter=SAVED_FILTER)


def length(name: str, label: str) -> QgsProcessingParameterDistance:
    """A number of metres, which the dialog lets the user type in any unit."""
    parameter = QgsProcessingParameterDistance(name, label, optional=True, minValue=0)
    parameter.setDefaultUnit(Qgis.DistanceUnit.Meters)
    parameter.setMetadata({"widget_wrapper": {"decimals": 4}})
    return parameter


def definitions(option: Option, prominent: bool) -> list[QgsProcessingParameterDefinition]:
    """The parameters for one option. One has the option's name; some kinds need more."""
    name, label, kind = option.name.upper(), option.label, option.kind
    made: list[QgsProcessingParameterDefinition] = []
    if kind in ("choice", "frame"):
        made.append(
            QgsProcessingParameterEnum(name, label, list(option.choices), False, option.default, usesStaticStrings=True)
        )
    if kind == "frame":
        made.append(saved_file("FRAME_FILE", "Saved frame or surface to use instead", optional=True))
    if kind == "point":
        made.append(QgsProcessingParameterPoint(name, f"{label}, in plan", optional=True))
        made.append(number(f"{name}_Z", f"{label}'s height, in the scan's units"))
        for each in made:  # a script or a model may give one point so; the dialog has one way for any number
            each.setFlags(each.flags() | HIDDEN)
        title = "Scanner positions, as points with heights"
        made.append(QgsProcessingParameterFeatureSource(f"{name}S", title, [POINTS], optional=True))
    if kind == "names":
        made.append(QgsProcessingParameterString(name, f"{label}, such as wall 1, ground", optional=True))
    if kind == "classes":
        made.append(QgsProcessingParameterString(name, f"{label}, such as 2,6", optional=True))
    if kind in ("polygons", "stable"):
        made.append(QgsProcessingParameterFeatureSource(name, label, [POLYGONS, LINES], optional=True))
    if kind == "stable":
        made.append(QgsProcessingParameterBoolean("STABLE_AUTO", "Find the stable area from the scans", False))
    if kind == "crs":
        made.append(QgsProcessingParameterCrs(name, f"{label}, if the files' own is missing or wrong", optional=True))
    if kind == "lattice":
        made += [
            QgsProcessingParameterNumber(f"{name}_{axis.upper()}", f"{label} {way}", NUMBER.Integer, None, True, 4)
            for axis, way in zip("uv", ("along", "across"))
        ]
    if kind == "length" and option.small:
        made += [
            number(f"{name}_MM", f"{label} (mm)", decimals=2, minValue=0),
            length(name, f"{label}, in another unit"),
        ]
        made[1].setFlags(made[1].flags() | ADVANCED)
    elif kind == "length":
        made.append(length(name, label))
    if kind in _NUMBERS:
        made.append(number(name, f"{label}{_NUMBERS[kind]}"))
    if kind == "rate":
        made.append(QgsProcessingParameterString(name, f"{label}, such as 2mm/month", optional=True))
    if kind == "project":
        made.append(QgsProcessingParameterFile(name, label, optional=True, fileFilter="Project files (*.ini *.txt)"))
    if kind == "points":
        made.append(QgsProcessingParameterFeatureSource(name, label, [POINTS], optional=True))
    if kind in ("dates", "numbers"):
        made.append(
            QgsProcessingParameterString(
                name, f"{label}{' (m)' if kind == 'numbers' else ''}, with spaces between", optional=True
            )
        )
    if kind == "table":
        made.append(QgsProcessingParameterFile(name, label, optional=True, fileFilter="CSV files (*.csv *.txt *.CSV)"))
    if kind == "lines":
        made.append(QgsProcessingParameterFeatureSource(name, label, [LINES], optional=True))
    if kind == "factor":
        made.append(number(name, label, minValue=0))
    if kind in ("flag", "switch"):
        made.append(QgsProcessingParameterBoolean(name, label, option.default))
    for each in made:
        each.setHelp(escape(option.help))
        if not prominent:
            each.setFlags(each.flags() | ADVANCED)
    return made


def _listed(text: str, option: Option) -> list[Any] | None:
    """Dates or numbers between spaces, semicolons, or commas that no digit follows."""
    if option.kind == "dates":
        return re.sub(r"\s+(?=\d\d?:)", "T", text).replace(",", " ").replace(";", " ").split() or None
    words = re.sub(r";|,(?!\d)", " ", text).split()
    if unclear := [each for each in words if not re.fullmatch(r"-?\d+(\.\d*)?", each)]:
        raise SplineDeformError(
            f"{option.label}: {unclear[0]!r} is not a number. Use a decimal point, and spaces between the numbers."
        )
    return [float(each) for each in words] or None


@dataclass(frozen=True)
class Values:
    """The parameter values of one run."""

    algorithm: QgsProcessingAlgorithm
    parameters: dict[str, Any]
    context: QgsProcessingContext

    def get(self, kind: str, name: str, *more: Any) -> Any:
        """The result of `parameterAs<kind>`."""
        return getattr(self.algorithm, f"parameterAs{kind}")(self.parameters, name, self.context, *more)

    def number(self, name: str) -> float | None:
        return self.get("Double", name) if self.get("String", name) else None

    def cloud(self, name: str) -> CloudFile:
        value = self.parameters.get(name)
        return self._cloud(value if isinstance(value, QgsMapLayer) else self.get("String", name))

    def clouds(self, name: str) -> list[CloudFile]:
        value = self.parameters.get(name) or []
        return [self._cloud(each) for each in (value if isinstance(value, list) else [value])]

    def map(self) -> str:
        """The file of the layer MAP, or nothing."""
        layer = self.get("Layer", "MAP")
        return layer.source().partition("|")[0].replace(".significant.vrt", ".tif") if layer else ""

    def source(self) -> str | CloudFile:
        """The one that was given of a map, a saved surface and a scan."""
        given = [
            each
            for each in (self.map(), self.get("File", "SURFACE"), self.parameters.get("SCAN") and self.cloud("SCAN"))
            if each
        ]
        if len(given) != 1:
            raise SplineDeformError("Choose one of the three: a map, a fitted surface or a scan.")
        return given[0]

    def _cloud(self, value: Any) -> CloudFile:
        """A path is never opened as a layer: QGIS rejects many valid files, and would write an index beside them."""
        layer = (
            value
            if isinstance(value, QgsMapLayer)
            else QgsProcessingUtils.mapLayerFromString(value, self.context, False)
        )
        if layer is None:
            return CloudFile(raster_path(re.sub(r"^(pdal|copc|vpc|gdal|mdal)://", "", value)), None, GdalBand())
        if getattr(layer, "subsetString", str)():
            raise SplineDeformError(
                f"The layer {layer.name()} has a filter, which SplineDeform cannot apply. Clear it and use Point "
                "classes or Crop polygons, or run QGIS's point-cloud algorithm Filter first."
            )
        if isinstance(layer, QgsRasterLayer) and layer.isValid():
            source, opener = raster_path(layer.source()), GdalBand.of(layer)
        else:  # a mesh layer has its driver in front, and a drawing its kind of geometry behind
            source, opener = re.sub(r'^\w+:"(.*)"$', r"\1", layer.source().partition("|")[0]), GdalBand()
        overridden = layer.isValid() and layer.crs().isValid() and layer.crs() != layer.dataProvider().crs()
        return CloudFile(source, layer.crs().toWkt(WKT) if overridden else None, opener)

    def polygons(self, name: str) -> Polygons | None:
        return self._drawn(name, polygons_of)

    def places(self, name: str, dimension: int = 0) -> Places | None:
        return self._drawn(name, partial(places_of, dimension=dimension))

    def _drawn(self, name: str, read: Callable[[Any, str, str], Drawn]) -> Drawn | None:
        source, layer = self.get("Source", name), self.get("VectorLayer", name)
        if source is None:
            if given := self.get("String", name):
                raise SplineDeformError(f"{given} cannot be read as a vector layer.")
            return None
        require_one_layer(self.parameters.get(name), source)
        wkt = UNROLLED_WKT if layer is not None and is_unrolled(layer) else source.sourceCrs().toWkt(WKT)
        return read(source, wkt, source.sourceName() or name)

    def option(self, option: Option, cloud: CloudFile | None) -> Any:
        """The option's value. A point is brought into the system of `cloud`."""
        name, kind = option.name.upper(), option.kind
        if kind in ("choice", "frame"):
            return (kind == "frame" and self.get("File", "FRAME_FILE")) or self.get("String", name)
        if kind == "point":
            return self._viewpoints(name, cloud) or None
        if kind in ("classes", "names"):
            return self.get("String", name).strip() or None
        if kind in ("polygons", "stable"):
            return self.polygons(name) or ("auto" if kind == "stable" and self.get("Boolean", "STABLE_AUTO") else None)
        if kind == "crs":
            return self.get("Crs", name).toWkt(WKT) or None
        if kind in ("dates", "numbers"):
            return _listed(self.get("String", name), option)
        if kind == "table":
            return self.get("File", name) or None
        if kind in ("lines", "points"):
            return self.places(name, int(kind == "lines"))
        if kind == "factor" or kind in _NUMBERS:
            return self.number(name)
        if kind == "project":
            return self._project(name)
        if kind == "lattice":
            counts = [self.number(f"{name}_{axis}") for axis in "UV"]
            return [int(each) for each in counts if each] or None
        if kind in ("length", "rate"):
            return self._length(option)
        return self.get("Boolean", name)

    def _length(self, option: Option) -> str | None:
        """From either of its boxes. Unless 0 means something, it stands for an empty box."""
        name, label = option.name.upper(), option.label.lower()
        in_mm = self.number(f"{name}_MM") if self.algorithm.parameterDefinition(f"{name}_MM") else None
        texts = self.get("String", name).strip(), "" if in_mm is None else f"{in_mm}mm"
        given = [each for each in texts if each and (option.zero or in_metres(each, label, option.kind == "rate"))]
        if len(given) > 1:
            raise SplineDeformError(
                f"The {label} is given twice: in millimetres, and under Advanced. Clear one of them."
            )
        return next(iter(given), None)

    def _project(self, name: str) -> dict[str, str] | None:
        """The entries of the project file, over those that the metadata of the QGIS project give."""
        project, path, entries = self.context.project(), self.get("File", name), {}
        if project:
            metadata = project.metadata()
            clients = (
                each.organization or each.name
                for each in metadata.contacts()
                if each.role.lower() in ("client", "owner")
            )
            entries = {"title": metadata.title(), "report_number": metadata.identifier(), "client": next(clients, "")}
            entries |= {"comments": metadata.abstract()}
            # QGIS fills in the user's name unasked, so it counts only in metadata that somebody has edited.
            entries["surveyor"] = metadata.author() if any(entries.values()) else ""
        return {key: each for key, each in entries.items() if each} | (read_project(Path(path)) if path else {}) or None

    def _viewpoints(self, name: str, cloud: CloudFile | None) -> list[list[float]]:
        """The one that was typed or picked, and those of a layer."""
        given, height, layer = bool(self.parameters.get(name)), self.number(f"{name}_Z"), self.places(f"{name}S")
        if given == (height is None) or (layer and any(each.shape[1] < 3 for each in layer.coordinates)):
            raise SplineDeformError(
                "A viewpoint needs both its place in plan and its height. Give the points of a layer a z value, as "
                "the algorithm 'Set Z value' does."
            )
        if not (given or layer):
            return []
        stated = self.get("Crs", "CRS").toWkt(WKT)
        wkt, points = (cloud and (cloud.crs or stated or declared_reference(cloud).wkt)) or "", []
        if layer:
            xyz = np.concatenate(layer.coordinates)
            points += np.column_stack([to_site(xyz[:, :2], layer.wkt, Reference(wkt)), xyz[:, 2]]).tolist()
        if given:
            # Without a system of its own, the point is in the scan's: not in the project's, as QGIS would assume.
            tagged = not isinstance(self.parameters[name], str) or "[" in self.parameters[name]
            point = self.get("Point", name, QgsCoordinateReferenceSystem.fromWkt(wkt if tagged else ""))
            points.append([point.x(), point.y(), height])
        return points
