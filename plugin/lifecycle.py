"""Loading and unloading the plugin."""

from __future__ import annotations

from html import escape
from typing import Any

from qgis.core import Qgis, QgsApplication

from .provider import Provider
from .unrolled import UnrolledView


class Plugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface
        self.provider = Provider()
        self.view: UnrolledView | None = None

    def initProcessing(self) -> None:
        QgsApplication.processingRegistry().addProvider(self.provider)
        # Models find their steps, and so their outputs, only in a provider that is registered.
        self.provider.refreshAlgorithms()

    def initGui(self) -> None:
        self.initProcessing()
        if problem := self.provider.warningMessage():
            self.iface.messageBar().pushMessage("SplineDeform", escape(problem), Qgis.MessageLevel.Warning, 0)
        self.view = UnrolledView(self.iface)

    def unload(self) -> None:
        if self.view:
            self.view.unload()
        QgsApplication.processingRegistry().removeProvider(self.provider)
