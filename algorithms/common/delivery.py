"""Writing an algorithm's outputs with QGIS's own libraries, and having them loaded in style."""

from __future__ import annotations

import math
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsPointCloudLayer,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingUtils,
    QgsRasterLayer,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

from ...core.accounting.objects import SiteObject
from ...core.base.errors import SplineDeformError
from ...core.base.geodata import Features, Raster
from ...core.base.progress import Progress
from ...core.delivery.reports import Page, pdf_library
from ...core.io.saved import record_beside, save
from ...core.io.staging import Writer, deliver, require_writable
from ...core.monitoring.record import Record
from ...core.products.site_map import Rasters, SiteMap
from . import styles
from .enums import FIELD_TYPES
from .indexing import untwine, write_copc

_ENDINGS = {
    "rasterDestination": (".tif", ".tiff"),
    "pointCloudDestination": (".laz", ".las"),
    "vectorDestination": (".gpkg",),
}


class Delivery:
    """The outputs of one run. Files are promised one by one, and `finish` writes them all or none."""

    def __init__(
        self,
        algorithm: QgsProcessingAlgorithm,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        inputs: list[object],
    ) -> None:
        self._algorithm, self._parameters, self._context = algorithm, parameters, context
        self._writers: dict[Path, Writer] = {}
        self._sinks: list[Callable[[], None]] = []
        self._progress = Progress()
        self.results: dict[str, Any] = {}
        self.beside: list[Path] = []
        readers = {
            "rasterDestination": algorithm.parameterAsOutputLayer,
            "pointCloudDestination": algorithm.parameterAsOutputLayer,
            "vectorDestination": algorithm.parameterAsOutputLayer,
        }
        readers |= dict.fromkeys(("fileDestination", "folderDestination"), algorithm.parameterAsFileOutput)
        self._places = {
            each.name(): readers[each.type()](parameters, each.name(), context)
            for each in algorithm.destinationParameterDefinitions()
            if each.type() in readers
        }
        self.paths = {name: Path(place) for name, place in self._places.items() if place}
        sinks = [each.name() for each in algorithm.destinationParameterDefinitions() if each.type() == "sink"]
        named = [algorithm.parameterAsString(parameters, each, context) for each in sinks]
        files = [
            path
            for name, path in self.paths.items()
            if algorithm.parameterDefinition(name).type() != "folderDestination"
        ]
        for name, path in self.paths.items():
            endings = _ENDINGS.get(algorithm.parameterDefinition(name).type())
            if endings and path.suffix.lower() not in endings:
                raise SplineDeformError(f"{path.name} cannot be written: its name must end in {' or '.join(endings)}.")
        if "PDF" in self.paths:
            pdf_library()
        self._inputs = inputs
        require_writable([*files, *(Path(each) for each in named if Path(each).is_file())], inputs)

    @property
    def polling(self) -> Progress:
        """Gives a writer chances to cancel."""
        return Progress(lambda *_: self._progress())

    def loads(self, name: str) -> bool:
        """Whether the user asked for this output to be opened."""
        return name in self._places and self._context.willLoadLayerOnCompletion(self._places[name])

    def folder(self, name: str) -> Path | None:
        if name in self.paths:
            self.results[name] = self._places[name]
        return self.paths.get(name)

    def extra_file(self, path: Path, write: Writer) -> None:
        """A file that is no declared output."""
        require_writable([path], self._inputs)
        self._writers[path] = write

    def file_beside(self, ending: str, write: Writer) -> None:
        """A file that belongs to the map OUTPUT, and is named after it."""
        self.extra_file(self._beside(ending), write)
        self.beside.append(self._beside(ending))

    def extra_raster(self, path: Path, make: Callable[[], Raster], style: styles.Style) -> None:
        self.extra_file(path, lambda draft: _write_styled(make(), draft, style))

    def file(self, name: str, write: Writer) -> None:
        if name in self.paths:
            self._writers[self.paths[name]] = write
            self.results[name] = self._places[name]

    def page(self, name: str, page: Page, result: Any) -> None:
        """A report, with the output PDF if that was asked for."""
        self._writers |= page.writers(result, self.paths.get(name), self.paths.get("PDF"))
        self.results |= {each: self._places[each] for each in (name, "PDF") if each in self.paths}

    def maps(self, rasters: Rasters, style: styles.Style, title: str = "", record: Record | None = None) -> None:
        """The main map as OUTPUT. A site that also has an unrolled one gets it as UNROLLED, or beside OUTPUT.

        The `record` goes beside each, so that a map's layer is all that sampling, sections and the preview need.
        """
        unrolled, wanted = f"{title} (unrolled)" if title else "", self.loads("OUTPUT")
        maps = {"OUTPUT": (rasters.main, "" if rasters.plan else unrolled)}
        if rasters.unrolled and (rasters.plan or "UNROLLED" in self.paths):
            maps["UNROLLED"] = rasters.unrolled, unrolled
            if "UNROLLED" not in self.paths:
                path = self.paths["UNROLLED"] = self._beside(".unrolled.tif")
                require_writable([path], self._inputs)
                self._places["UNROLLED"] = str(path)
                if wanted:
                    self.also_load(path, unrolled or "Unrolled map", style, 1)
        elif "UNROLLED" in self.paths:
            self._unload(self._places["UNROLLED"])
        for name, (raster, own_title) in maps.items():
            self._raster(name, raster, style, own_title)
            if record:
                self.extra_file(record_beside(self.paths[name]), partial(save, record))

    def _raster(self, name: str, raster: Raster, style: styles.Style, title: str) -> None:
        """A GeoTIFF with its style beside it. A `significant` band also becomes a grey layer above it."""
        veil = self.paths[name].with_suffix(".significant.vrt") if "significant" in raster.bands else None

        def write(path: Path) -> None:
            _write_styled(raster, path, style)
            if veil:
                band = list(raster.bands).index("significant") + 1
                gdal.Translate(str(path.with_name(veil.name)), str(path), format="VRT", bandList=[band]).FlushCache()
                _save_style(QgsRasterLayer(str(path.with_name(veil.name))), styles.no_change_veil)

        self.file(name, write)
        if self._on_load(self._places[name], style, 1, title) and veil:
            self.also_load(
                veil, "No detectable change" + " (unrolled)" * (name == "UNROLLED"), styles.no_change_veil, 2
            )

    def layer(self, name: str, features: Features | None, style: styles.Style) -> None:
        """A GeoPackage with its style beside it."""
        if features is not None:
            self.file(name, partial(_write_layer, features, style))
            self._on_load(self._places[name], style, 5)

    def layer_beside(self, ending: str, features: Features | None, style: styles.Style, title: str) -> None:
        """A GeoPackage that belongs to the map OUTPUT, and is loaded with it."""
        if features is None:
            return
        self.extra_file(self._beside(ending), partial(_write_layer, features, style))
        if self.loads("OUTPUT"):
            self.also_load(self._beside(ending), title, style, 4)

    def site_layers(self, view: SiteMap, objects: Sequence[SiteObject] = ()) -> None:
        """The names of the sheets and the objects, over each map."""
        self.layer_beside(".sheets.gpkg", view.outlines(objects), styles.sheets, "Sheets")
        self.layer_beside(".unrolled-sheets.gpkg", view.unrolled_outlines, styles.unrolled_sheets, "Sheets (unrolled)")

    def _beside(self, ending: str) -> Path:
        return self.paths["OUTPUT"].with_suffix(ending)

    def _unload(self, place: str) -> str:
        """Keep an output from being loaded. Returns the title that its layer would have had."""
        layers = self._context.layersToLoadOnCompletion()
        details = layers.pop(place, None)
        title = details.name if details else ""
        self._context.setLayersToLoadOnCompletion(layers)
        return title

    def cloud(self, name: str, write_las: Writer, style: styles.Style) -> None:
        """LAS, LAZ or COPC, as the name says. QGIS can load only COPC, so it gets a copy of the others."""
        if name not in self.paths:
            return

        def write_styled_copc(path: Path) -> None:
            write_copc(write_las, path, self._progress)
            layer = QgsPointCloudLayer("", "", "copc")  # one with the file as its source would keep it open
            style(layer)
            layer.saveNamedStyle(str(path.with_suffix(".qml")))

        path = self.paths[name]
        indexed = path.name.lower().endswith(".copc.laz")
        self.file(name, write_styled_copc if indexed else write_las)
        if self._on_load(self._places[name], style, 0) and not indexed:
            title = self._unload(self._places[name])
            if untwine():
                copy = Path(QgsProcessingUtils.generateTempFilename(f"{path.stem}.copc.laz"))
                self._writers[copy] = write_styled_copc
                self.also_load(copy, title, style, 0)

    def drafted_cloud(self, name: str, style: styles.Style = lambda _: None) -> Path | bool:
        """Where a verb is to write a cloud itself, which is then delivered with the other outputs."""
        if name not in self.paths:
            return False
        draft = Path(QgsProcessingUtils.generateTempFilename(f"draft{self.paths[name].suffix}"))
        self.cloud(name, partial(shutil.copyfile, draft), style)
        return draft

    def features(self, name: str, features: Features, style: styles.Style) -> None:
        self._sinks.append(partial(self._fill_sink, name, features, style))

    def also_load(self, path: Path, title: str, style: styles.Style, order: int, group: str = "") -> None:
        """Load a file that is no declared output."""
        hints = QgsProcessingUtils.LayerHint
        hint = {".laz": hints.PointCloud, ".gpkg": hints.Vector}.get(path.suffix, hints.Raster)
        details = QgsProcessingContext.LayerDetails(title, self._context.project(), title, hint)
        details.forceName, details.groupName = True, group
        self._context.addLayerToLoadOnCompletion(str(path), details)
        self._on_load(str(path), style, order)

    def finish(self, progress: Progress) -> dict[str, Any]:
        self._progress = progress
        if self._writers:
            # Qt's objects belong to the thread that makes them, and QGIS can crash once that thread has ended.
            deliver(self._writers, progress, threads=False)
        for fill in self._sinks:
            fill()
        return self.results

    def _on_load(self, layer: str, style: styles.Style, order: int, title: str = "") -> bool:
        if not self._context.willLoadLayerOnCompletion(layer):
            return False
        details = self._context.layerToLoadOnCompletionDetails(layer)
        details.setPostProcessor(styles.Styler(style))
        details.layerSortKey = order
        details.name = title or details.name
        return True

    def _fill_sink(self, name: str, features: Features, style: styles.Style) -> None:
        sink, layer = self._algorithm.parameterAsSink(self._parameters, name, self._context, *_layout(features))
        if sink is None:
            return
        if not _fill(sink, features):
            raise QgsProcessingException(self._algorithm.writeFeatureError(sink, self._parameters, name))
        self.results[name] = layer
        self._on_load(layer, style, 5)


def _layout(features: Features) -> tuple[QgsFields, Any, QgsCoordinateReferenceSystem]:
    """The fields, the type of geometry and the system of a layer for these features."""
    fields = QgsFields()
    for field, column in features.fields.items():
        fields.append(QgsField(field, FIELD_TYPES[column.dtype.kind]))
    return fields, getattr(Qgis.WkbType, features.kind), QgsCoordinateReferenceSystem.fromWkt(features.wkt)


def _fill(sink: Any, features: Features) -> bool:
    fields = _layout(features)[0]
    for wkb, *values in zip(features.geometries, *(each.tolist() for each in features.fields.values())):
        feature, geometry = QgsFeature(fields), QgsGeometry()
        geometry.fromWkb(wkb)
        feature.setGeometry(geometry)
        feature.setAttributes([None if isinstance(each, float) and math.isnan(each) else each for each in values])
        if not sink.addFeature(feature):
            return False
    return True


def _write_layer(features: Features, style: styles.Style, path: Path) -> None:
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = "GPKG"
    writer = QgsVectorFileWriter.create(str(path), *_layout(features), QgsCoordinateTransformContext(), options)
    if writer.hasError() or not _fill(writer, features):
        raise OSError(writer.errorMessage())
    del writer  # closes the file
    _save_style(QgsVectorLayer(str(path)), style)


def _write_styled(raster: Raster, path: Path, style: styles.Style) -> None:
    _write_geotiff(raster, path)
    _save_style(QgsRasterLayer(str(path)), style)


def _write_geotiff(raster: Raster, path: Path) -> None:
    rows, columns = raster.shape
    memory = gdal.GetDriverByName("MEM").Create("", columns, rows, len(raster.bands), gdal.GDT_Float32)
    memory.SetGeoTransform((raster.left, raster.pixel, 0, raster.top, 0, -raster.pixel))
    memory.SetProjection(raster.wkt)
    for number, (name, values) in enumerate(raster.bands.items(), 1):
        band = memory.GetRasterBand(number)
        band.WriteRaster(0, 0, columns, rows, values.tobytes())
        band.SetDescription(name)
        band.SetNoDataValue(math.nan)
    options = ["COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=3", "TILED=YES", "INTERLEAVE=BAND"]
    gdal.ErrorReset()
    try:
        file = gdal.GetDriverByName("GTiff").CreateCopy(str(path), memory, options=options)
        written, file = file is not None, None
    except RuntimeError as error:  # whether GDAL raises depends on what other plugins have set
        raise OSError(str(error)) from error
    if not written or gdal.GetLastErrorType() >= gdal.CE_Failure:
        raise OSError(gdal.GetLastErrorMsg())


def _save_style(layer: Any, style: styles.Style) -> None:
    """Beside the file, where QGIS finds it when the file is opened later."""
    style(layer)
    layer.saveNamedStyle(str(Path(layer.source()).with_suffix(".qml")))
