"""The unrolled view: maps of walls and tunnels have no place on Earth, so they are shown apart from the site.

QGIS draws a layer that it cannot transform at its raw coordinates, near the origin of the project's system.
So unrolled layers are switched off on the site. In their own view the site's layers are switched off instead, and
the project has a system in metres, so that its scale is true.
"""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsMapLayer, QgsProject, QgsRectangle
from qgis.PyQt.QtCore import QObject, QTimer
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QPushButton

from ..algorithms.common.entry import icon_path
from ..algorithms.common.enums import WKT
from ..algorithms.common.layers import UNROLLED, is_unrolled
from ..core.base.geodata import UNROLLED_NAME

#: Saved with the project: a layer was switched off for the other view.
PARKED = "splinedeform/parked"
#: Project entries. The site's system and extent stand there while the unrolled view is open.
SCOPE, SITE_CRS, SITE_EXTENT = "splinedeform", "site_crs", "site_extent"
#: The project's system in the unrolled view. QGIS reports errors for one that has no place on Earth, so this one has.
VIEW_WKT = (
    f'PROJCS["{UNROLLED_NAME} (view)",GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],'
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],'
    'PARAMETER["central_meridian",0.5],PARAMETER["scale_factor",1],UNIT["metre",1]]'
)


def _is_of_site(crs: QgsCoordinateReferenceSystem) -> bool:
    return crs.isValid() and UNROLLED_NAME not in crs.toWkt()


class UnrolledView(QObject):
    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface, self._project = iface, QgsProject.instance()
        self._new: list[str] = []
        self.action = iface.pluginToolBar().addAction(QIcon(icon_path("unrolled")), "SplineDeform: unrolled view")
        self.action.setCheckable(True)
        self.action.triggered.connect(self.switch)
        self._links: list[tuple[Any, Any]] = [(self._project.layersAdded, self._added)]
        self._links += [(each, self._sort_layers) for each in (self._project.crsChanged, self._project.cleared)]
        for signal, slot in self._links:
            signal.connect(slot)

    def unload(self) -> None:
        for signal, slot in self._links:
            signal.disconnect(slot)
        self._iface.pluginToolBar().removeAction(self.action)

    @property
    def shown(self) -> bool:
        return self._project.readEntry(SCOPE, SITE_EXTENT)[1] and not _is_of_site(self._project.crs())

    def switch(self, unrolled: bool) -> None:
        """Show the unrolled maps, or the site again."""
        project, canvas = self._project, self._iface.mapCanvas()
        layers = [each for each in project.layerTreeRoot().layerOrder() if is_unrolled(each) == unrolled]
        top = max(layers, key=lambda each: each.type() == Qgis.LayerType.Raster, default=None)
        extent = QgsRectangle() if top is None else top.extent().buffered(0.03 * top.extent().width())
        if unrolled and top and not self.shown:
            on_site = len(layers) < len(project.layerTreeRoot().layerOrder())
            project.writeEntry(SCOPE, SITE_CRS, project.crs().toWkt(WKT) if on_site else "")
            project.writeEntry(SCOPE, SITE_EXTENT, canvas.extent().asWktPolygon() if on_site else "")
            project.setCrs(QgsCoordinateReferenceSystem.fromWkt(VIEW_WKT))
            canvas.setExtent(extent)
        elif self.shown and not unrolled:
            crs, before = (project.readEntry(SCOPE, each)[0] for each in (SITE_CRS, SITE_EXTENT))
            project.removeEntry(SCOPE, SITE_EXTENT)
            self._sort_layers()
            project.setCrs(top.crs() if top and not crs else QgsCoordinateReferenceSystem.fromWkt(crs))
            canvas.setExtent(QgsRectangle.fromWkt(before) if crs else extent)
        self._sort_layers()
        canvas.refresh()

    def _added(self, layers: list[QgsMapLayer]) -> None:
        if not self._new:
            QTimer.singleShot(0, self._arrived)  # once they are in the layer tree
        for layer in layers:
            if UNROLLED_NAME in layer.crs().toWkt():  # QGIS would report every failure to transform it as an error
                layer.setCustomProperty(UNROLLED, True)
                layer.setCrs(QgsCoordinateReferenceSystem())
        self._new += [each.id() for each in layers]

    def _arrived(self) -> None:
        root, shown = self._project.layerTreeRoot(), self.shown
        nodes, self._new = [each for each in map(root.findLayer, self._new) if each and each.layer().isSpatial()], []
        for node in nodes:
            if shown and node.layer().type() == Qgis.LayerType.Vector and not node.layer().crs().isValid():
                node.layer().setCustomProperty(UNROLLED, True)
        if any(each.itemVisibilityChecked() and is_unrolled(each.layer()) != shown for each in nodes):
            if shown or not all(map(is_unrolled, root.layerOrder())):
                self._offer(not shown)
                if not shown and len(nodes) == len(root.layerOrder()):  # QGIS zooms to both views of its first layers
                    QTimer.singleShot(0, self._zoom_to_site)
            else:  # there is no site to keep in view
                self.switch(True)
        self._sort_layers()

    def _zoom_to_site(self) -> None:
        canvas, extent = self._iface.mapCanvas(), QgsRectangle()
        for layer in (each for each in self._project.layerTreeRoot().layerOrder() if not is_unrolled(each)):
            extent.combineExtentWith(canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent()))
        canvas.setExtent(extent.buffered(0.03 * extent.width()))
        canvas.refresh()

    def _offer(self, unrolled: bool) -> None:
        bar = self._iface.messageBar()
        text = "The map is unrolled, so it has a view of its own." if unrolled else "The new layer lies on the site."
        message = bar.createMessage("SplineDeform", text)
        button = QPushButton("Show the unrolled map" if unrolled else "Show the site")
        button.clicked.connect(lambda: self.switch(unrolled))
        button.clicked.connect(lambda: bar.popWidget(message))
        message.layout().addWidget(button)
        bar.pushWidget(message, Qgis.MessageLevel.Info, 0)

    def _sort_layers(self, *_: object) -> None:
        """Switch off the layers of the other view, and switch on those that were parked for this one."""
        shown = self.shown
        self.action.setChecked(shown)
        for node in self._project.layerTreeRoot().findLayers():
            if node.layer() is None or not node.layer().isSpatial():
                continue
            belongs = is_unrolled(node.layer()) == shown
            if not belongs and node.itemVisibilityChecked():
                node.setCustomProperty(PARKED, True)
                node.setItemVisibilityChecked(False)
            elif belongs and node.customProperty(PARKED):
                node.removeCustomProperty(PARKED)
                node.setItemVisibilityChecked(True)
