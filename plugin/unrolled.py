"""The unrolled view: maps of walls and tunnels have no place on Earth, so they are shown apart from the site.

QGIS draws a layer that it cannot transform at its raw coordinates, near the origin of the project's system.
So unrolled layers are switched off while the project is on Earth, and one button swaps the two views.
"""

from __future__ import annotations

from typing import Any

from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsMapLayer, QgsProject, QgsRectangle
from qgis.PyQt.QtCore import QObject, QTimer
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QPushButton

from ..core.geodata import UNROLLED_NAME
from .entry import icon_path

#: Marks the layers that were switched off for the other view, in the project file too.
PARKED = "splinedeform/parked"


def is_unrolled(crs: QgsCoordinateReferenceSystem) -> bool:
    return UNROLLED_NAME in crs.toWkt()


class UnrolledView(QObject):
    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface, self._project = iface, QgsProject.instance()
        self._site: tuple[QgsCoordinateReferenceSystem, QgsRectangle] | None = None
        self._new: list[str] = []
        self.action = iface.pluginToolBar().addAction(QIcon(icon_path("unrolled")), "SplineDeform: unrolled view")
        self.action.setCheckable(True)
        self.action.triggered.connect(self.switch)
        self._project.layersAdded.connect(self._added)
        self._project.crsChanged.connect(self._sort_layers)
        self._project.cleared.connect(self._forget)

    def unload(self) -> None:
        self._project.layersAdded.disconnect(self._added)
        self._project.crsChanged.disconnect(self._sort_layers)
        self._project.cleared.disconnect(self._forget)
        self._iface.pluginToolBar().removeAction(self.action)

    def switch(self, unrolled: bool) -> None:
        """Show the unrolled maps, or the site again."""
        canvas = self._iface.mapCanvas()
        layers = [each for each in self._project.layerTreeRoot().layerOrder() if is_unrolled(each.crs()) == unrolled]
        if unrolled == is_unrolled(self._project.crs()) or not (layers or (self._site and not unrolled)):
            self._sort_layers()
            return
        if unrolled:
            self._site = self._project.crs(), canvas.extent()
        shown = (
            max(layers, key=lambda each: each.type() == Qgis.LayerType.Raster) if unrolled or not self._site else None
        )
        crs, extent = (shown.crs(), shown.extent().buffered(0.03 * shown.extent().width())) if shown else self._site  # type: ignore[misc]
        self._project.setCrs(crs)
        canvas.setExtent(extent)
        canvas.refresh()

    def _forget(self) -> None:
        self._site = None

    def _added(self, layers: list[QgsMapLayer]) -> None:
        if not self._new:
            QTimer.singleShot(0, self._arrived)  # once they are in the layer tree
        self._new += [each.id() for each in layers]

    def _arrived(self) -> None:
        layers, self._new = [each for each in map(self._project.mapLayer, self._new) if each and each.isSpatial()], []
        root, unrolled = self._project.layerTreeRoot(), is_unrolled(self._project.crs())
        apart = [each for each in layers if each.crs().isValid() and is_unrolled(each.crs()) != unrolled]
        if any((node := root.findLayer(each)) and node.itemVisibilityChecked() for each in apart):
            bar = self._iface.messageBar()
            text = (
                "The new layer lies on the site." if unrolled else "The map is unrolled, so it has a view of its own."
            )
            message, button = (
                bar.createMessage("SplineDeform", text),
                QPushButton("Show the site" if unrolled else "Show the unrolled map"),
            )
            button.clicked.connect(lambda: (self.switch(not unrolled), bar.popWidget(message)))
            message.layout().addWidget(button)
            bar.pushWidget(message, Qgis.MessageLevel.Info, 0)
        self._sort_layers()

    def _sort_layers(self) -> None:
        """Switch off the layers of the other view, and switch on those that were parked for this one."""
        unrolled = is_unrolled(self._project.crs())
        self.action.setChecked(unrolled)
        for node in self._project.layerTreeRoot().findLayers():
            if node.layer() is None or not node.layer().isSpatial():
                continue
            if is_unrolled(node.layer().crs()) != unrolled and node.itemVisibilityChecked():
                node.setCustomProperty(PARKED, True)
                node.setItemVisibilityChecked(False)
            elif is_unrolled(node.layer().crs()) == unrolled and node.customProperty(PARKED):
                node.removeCustomProperty(PARKED)
                node.setItemVisibilityChecked(True)
