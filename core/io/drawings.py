"""Areas, lines and points from vector files and CAD drawings. Inside QGIS, its layers take their place."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.errors import SplineDeformError
from ..base.geodata import ARC_STEPS, Places, Polygons, bounds_an_area, is_label, name_field, polygon_attributes
from .layers import chosen_layer, chosen_layers, file_and_layer
from .tiles import require_file

KINDS = "points", "lines", "polygons or closed lines"
#: The words in the type of a layer that may hold each kind.
_TYPES = "Point", "LineString", "Polygon LineString"


@dataclass(frozen=True, eq=False)
class _Layer:
    """Single geometries, the number of the feature that is the `owner` of each, and the features' `fields`."""

    parts: Array
    owner: Array
    fields: dict[str, Array]
    wkt: str

    def only(self, chosen: Array) -> _Layer:
        return replace(self, parts=self.parts[chosen], owner=self.owner[chosen])

    def of_dimension(self, dimension: int) -> _Layer:
        """A closed line is an area too, unless it is merely an outline of a hatch or of its island."""
        import shapely

        sizes = np.where(shapely.is_empty(self.parts), -1, shapely.get_dimensions(self.parts))
        parts, filled = self.parts.copy(), [*map(shapely.get_coordinates, shapely.get_rings(self.parts[sizes == 2]))]
        for k in np.flatnonzero(sizes == 1) if dimension == 2 else ():
            if bounds_an_area(ring := shapely.get_coordinates(parts[k]), filled):
                parts[k], sizes[k] = shapely.Polygon(ring), 2
        return replace(self, parts=parts).only(sizes == dimension)


def read_polygons(path: Path) -> Polygons:
    import shapely

    layer = _read(path, 2)
    rings = [[shapely.get_coordinates(ring) for ring in shapely.get_rings(each)] for each in layer.parts]
    columns = {name: each.tolist() for name, each in layer.fields.items()}
    attributes = [
        polygon_attributes({k: each[at] for k, each in columns.items()}, at + 1) for at in layer.owner.tolist()
    ]
    return Polygons(rings, layer.wkt, path.name, attributes)


def read_places(path: Path, dimension: int) -> Places:
    """Points (dimension 0) or lines (1)."""
    import shapely

    layer = _read(path, dimension)
    title = name_field(list(layer.fields))
    names = [str(layer.fields[title][at] if title else at + 1) for at in layer.owner]
    return Places(names, [shapely.get_coordinates(each, include_z=each.has_z) for each in layer.parts], layer.wkt)


def _read(path: Path, dimension: int) -> _Layer:
    """The layer that the path names, or the only one that has geometries of this dimension."""
    import pyogrio

    require_file(path)
    (file, wanted), kind = file_and_layer(path), f"layers with {KINDS[dimension]}"
    try:
        suited = [
            name
            for name, held in pyogrio.list_layers(file)
            if held and any(each in held for each in f"Unknown Collection Curve Surface {_TYPES[dimension]}".split())
        ]
        with _fine_arcs(ARC_STEPS[dimension]):
            layers = {name: _layer(file, name).of_dimension(dimension) for name in set(suited) & {wanted} or suited}
    except (pyogrio.errors.DataSourceError, pyogrio.errors.DataLayerError) as error:
        raise SplineDeformError(
            f"{path.name} cannot be read as a vector layer. Use GeoPackage, GeoJSON, Shapefile or DXF."
        ) from error
    layers = {name: each for name, each in layers.items() if len(each.parts)}
    if not layers:
        raise SplineDeformError(f"{path.name} has no {KINDS[dimension]} with valid coordinates.")
    if file.suffix.lower() != ".dxf":
        return list(layers.values())[chosen_layer(path, list(layers), kind)]
    drawing = next(iter(layers.values()))
    names, own = np.unique(drawing.fields["Layer"][drawing.owner].astype(str), return_inverse=True)
    return drawing.only(np.isin(own, chosen_layers(path, names.tolist(), kind)))


def _layer(file: Path, name: str) -> _Layer:
    import pyogrio
    import shapely

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Measured")  # the M of a vertex is not needed
        meta, _, geometries, columns = pyogrio.raw.read(file, layer=name)
    parts = shapely.from_wkb(geometries, on_invalid="ignore")
    broken = np.flatnonzero(shapely.is_missing(parts) & geometries.astype(bool))
    if len(broken) and file.suffix.lower() != ".dxf":  # a drawing holds much that is neither line nor area
        raise SplineDeformError(f"{file.name}: feature {broken[0] + 1} has an open ring, or is otherwise not valid.")
    owner = np.arange(len(parts))
    for _ in range(2):  # a collection may hold multiple geometries
        parts, among = shapely.get_parts(parts, return_index=True)
        owner = owner[among]
    layer = _Layer(parts, owner, dict(zip(meta["fields"], columns)), meta["crs"] or "")
    kinds = layer.fields.get("SubClasses")
    return layer if kinds is None else layer.only(np.array([not is_label(kinds[at]) for at in owner], dtype=bool))


@contextmanager
def _fine_arcs(degrees: float) -> Iterator[None]:
    """GDAL makes chords of an arc, by default of four degrees."""
    import pyogrio

    before = pyogrio.get_gdal_config_option("OGR_ARC_STEPSIZE")
    pyogrio.set_gdal_config_options({"OGR_ARC_STEPSIZE": str(degrees)})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({"OGR_ARC_STEPSIZE": before})
