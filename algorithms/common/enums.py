"""Short names for QGIS's enumerations."""

from qgis.core import Qgis
from qgis.PyQt.QtCore import QMetaType

_SOURCE = Qgis.ProcessingSourceType
POLYGONS, LINES, POINTS, CLOUDS = _SOURCE.VectorPolygon, _SOURCE.VectorLine, _SOURCE.VectorPoint, _SOURCE.PointCloud
RASTERS, MESHES, ANY_LAYER = _SOURCE.Raster, _SOURCE.Mesh, _SOURCE.MapLayer
ADVANCED, NUMBER = Qgis.ProcessingParameterFlag.Advanced, Qgis.ProcessingNumberParameterType
WKT, FOLDER = Qgis.CrsWktVariant.Preferred, Qgis.ProcessingFileParameterBehavior.Folder
NO_GEOMETRY = Qgis.WkbType.NoGeometry

#: The type of a field, by the kind of its numpy array.
FIELD_TYPES = {"f": QMetaType.Type.Double, "i": QMetaType.Type.Int, "U": QMetaType.Type.QString}
HIDDEN = Qgis.ProcessingParameterFlag.Hidden
