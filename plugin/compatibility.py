"""Names that moved between QGIS 3.34 and QGIS 4."""

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsProcessing,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
)
from qgis.PyQt.QtCore import QMetaType, QVariant

if Qgis.QGIS_VERSION_INT >= 33600:
    _SOURCE = Qgis.ProcessingSourceType
    POLYGONS, LINES, POINTS, CLOUDS = _SOURCE.VectorPolygon, _SOURCE.VectorLine, _SOURCE.VectorPoint, _SOURCE.PointCloud
    ADVANCED, NUMBER = Qgis.ProcessingParameterFlag.Advanced, Qgis.ProcessingNumberParameterType
    WKT, FOLDER = Qgis.CrsWktVariant.Preferred, Qgis.ProcessingFileParameterBehavior.Folder
else:
    POLYGONS, LINES = QgsProcessing.TypeVectorPolygon, QgsProcessing.TypeVectorLine
    POINTS, CLOUDS = QgsProcessing.TypeVectorPoint, QgsProcessing.TypePointCloud
    ADVANCED, NUMBER = QgsProcessingParameterNumber.FlagAdvanced, QgsProcessingParameterNumber
    WKT, FOLDER = QgsCoordinateReferenceSystem.WKT_PREFERRED, QgsProcessingParameterFile.Folder

#: The type of a field, by the kind of its numpy array.
if Qgis.QGIS_VERSION_INT >= 33800:
    FIELD_TYPES = {"f": QMetaType.Type.Double, "i": QMetaType.Type.Int, "U": QMetaType.Type.QString}
else:
    FIELD_TYPES = {"f": QVariant.Double, "i": QVariant.Int, "U": QVariant.String}
