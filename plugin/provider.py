"""The Processing provider."""

from __future__ import annotations

from importlib import import_module

from qgis.core import QgsProcessingModelAlgorithm, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..algorithms import CATALOGUE
from ..algorithms.common.entry import Unavailable, icon_path
from ..algorithms.common.indexing import untwine
from ..core.base.version import RESOURCES, VERSION
from .dependencies import missing_packages, remedy


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "splinedeform"

    def name(self) -> str:
        return "SplineDeform"

    def versionInfo(self) -> str:
        return VERSION

    def svgIconPath(self) -> str:
        return icon_path("splinedeform")

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def warningMessage(self) -> str:
        missing = missing_packages()
        return remedy(missing) if missing else ""

    def loadAlgorithms(self) -> None:
        problem = self.warningMessage()
        for name in CATALOGUE:
            if problem:
                self.addAlgorithm(Unavailable(name, problem))
            else:
                self.addAlgorithm(getattr(import_module(f"..algorithms.{name}", __package__), name.capitalize())())
        for path in () if problem else sorted((RESOURCES / "models").glob("*.model3")):
            model = QgsProcessingModelAlgorithm()
            if model.fromFile(str(path)):
                self.addAlgorithm(model)

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        """QGIS 3 asks this, and QGIS 4 the next."""
        return [extension for _, extension in self.supportedOutputRasterLayerFormatAndExtensions()]

    def supportedOutputRasterLayerFormatAndExtensions(self) -> list[tuple[str, str]]:
        return [("GTiff", "tif"), ("GTiff", "tiff")]

    def supportedOutputPointCloudLayerExtensions(self) -> list[str]:
        return ["copc.laz", "laz", "las"]

    def defaultPointCloudFileExtension(self) -> str:
        """QGIS loads extra dimensions from COPC only."""
        return "copc.laz" if untwine() else "laz"
