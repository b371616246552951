"""Which layers are in the coordinates of the unrolled map."""

from qgis.core import QgsMapLayer

#: The property, saved with the project, that marks such a layer.
UNROLLED = "splinedeform/unrolled"


def is_unrolled(layer: QgsMapLayer) -> bool:
    return not layer.crs().isValid() and bool(layer.customProperty(UNROLLED))
