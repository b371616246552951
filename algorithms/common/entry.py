"""How an algorithm appears in the toolbox. Nothing here needs more than QGIS itself."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsProcessingAlgorithm, QgsProcessingException
from qgis.PyQt.QtGui import QIcon

from ...core.base.version import RESOURCES
from .. import CATALOGUE


def icon_path(name: str) -> str:
    return str(RESOURCES / "icons" / f"{name}.svg")


class Entry(QgsProcessingAlgorithm):
    """An algorithm's id, title, group and icon."""

    ID = ""

    def name(self) -> str:
        return self.ID

    def displayName(self) -> str:
        return CATALOGUE[self.ID][0]

    def group(self) -> str:
        return CATALOGUE[self.ID][1]

    def groupId(self) -> str:
        return self.group().lower().replace(" ", "_")

    def svgIconPath(self) -> str:
        return icon_path(self.groupId())

    def icon(self) -> QIcon:
        return QIcon(self.svgIconPath())

    def createInstance(self) -> Entry:
        return type(self)()


class Unavailable(Entry):
    """Stands in for an algorithm while a package is missing, so that dialogs and models name the remedy."""

    def __init__(self, name: str, remedy: str) -> None:
        super().__init__()
        self.ID, self._remedy = name, remedy

    def createInstance(self) -> Unavailable:
        return Unavailable(self.ID, self._remedy)

    def initAlgorithm(self, configuration: Any = None) -> None:
        """It has no parameters."""

    def canExecute(self) -> tuple[bool, str]:
        return False, self._remedy

    def processAlgorithm(self, parameters: Any, context: Any, feedback: Any) -> dict[str, Any]:
        raise QgsProcessingException(self._remedy)
