"""A box for small lengths. It shows millimetres, and hands over metres as scripts and saved models give them."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from qgis.core import QgsProcessingOutputNumber, QgsProcessingParameterDistance, QgsProcessingParameterNumber
from qgis.gui import (
    QgsAbstractProcessingParameterWidgetWrapper,
    QgsDoubleSpinBox,
    QgsProcessingParameterWidgetFactoryInterface,
)

from ..algorithms.common.enums import MILLIMETRES

#: The box is empty at this value, which lies one step below 0.
UNSET = -1.0


class MillimetreBox(QgsAbstractProcessingParameterWidgetWrapper):
    def createWidget(self) -> QgsDoubleSpinBox:
        self._box = QgsDoubleSpinBox()
        self._box.setRange(UNSET, 1e6)
        self._box.setSuffix(" mm")
        self._box.setClearValue(UNSET, "Not set")
        self._box.setValue(UNSET)
        self._box.setToolTip(self.parameterDefinition().toolTip())
        self._box.valueChanged.connect(lambda _: self.widgetValueHasChanged.emit(self))
        return self._box

    def setWidgetValue(self, value: Any, context: Any) -> None:
        from ..core.base.errors import SplineDeformError
        from ..core.requests.lengths import in_metres  # it needs packages that QGIS may lack at its start

        self._box.setValue(UNSET)
        with suppress(SplineDeformError, TypeError):
            self._box.setValue(1e3 * in_metres(value, "length"))

    def widgetValue(self) -> float | None:
        return round(self._box.value() / 1e3, 8) if self._box.value() >= 0 else None


class MillimetreBoxes(QgsProcessingParameterWidgetFactoryInterface):
    """Makes them for the dialogs, the batch table and the model designer."""

    def parameterType(self) -> str:
        return MILLIMETRES

    def createWidgetWrapper(self, parameter: Any, kind: Any) -> MillimetreBox:
        return MillimetreBox(parameter, kind)

    def compatibleParameterTypes(self) -> list[str]:
        return [QgsProcessingParameterDistance.typeName(), QgsProcessingParameterNumber.typeName()]

    def compatibleOutputTypes(self) -> list[str]:
        return [QgsProcessingOutputNumber.typeName()]
