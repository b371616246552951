"""Meshes as PLY, and B-spline surfaces as openNURBS (.3dm), both in the input's coordinates."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from ..base.arrays import Array
from ..base.cloud import Reference
from ..splines.surface import SplineSurface
from .crs import plan_code
from .reader import optional_library

#: The units that CAD knows, in metres. It has one foot for both kinds. Any other unit is left unnamed.
CAD_UNITS = {"Meters": 1, "Feet": 0.3048, "Millimeters": 1e-3, "Centimeters": 0.01, "Inches": 0.0254, "Yards": 0.9144}


def write_mesh(mesh: tuple[Array, Array], reference: Reference, path: Path) -> None:
    """Binary, with double coordinates so that millimetres survive. QGIS reads the CRS from the comment."""
    vertices, triangles = mesh
    code = plan_code(reference)
    header = ["ply", "format binary_little_endian 1.0", *([f"comment crs: EPSG:{code}"] if code else [])]
    header += [f"element vertex {len(vertices)}", *(f"property double {axis}" for axis in "xyz")]
    header += [f"element face {len(triangles)}", "property list uchar uint vertex_indices", "end_header", ""]
    faces = np.empty(len(triangles), dtype=[("corners", "u1"), ("vertices", "<u4", 3)])
    faces["corners"], faces["vertices"] = 3, triangles
    path.write_bytes(
        "\n".join(header).encode() + (vertices / reference.units).astype("<f8").tobytes() + faces.tobytes()
    )


def write_nurbs(splines: Mapping[str, SplineSurface], reference: Reference, path: Path) -> None:
    """One named surface for each sheet. CAD has one unit for all axes, so heights take that of the plan."""
    rhino3dm = optional_library("rhino3dm", "Writing a B-spline for CAD")
    model = rhino3dm.File3dm()
    unit = next(
        (name for name, metres in CAD_UNITS.items() if np.isclose(metres, reference.horizontal_unit, 3e-6)), "None"
    )
    model.Settings.ModelUnitSystem = getattr(rhino3dm.UnitSystem, unit)
    model.Settings.ModelAbsoluteTolerance = 1e-5
    for name, spline in splines.items():
        control = spline.control_points / reference.horizontal_unit
        nurbs, attributes = (
            rhino3dm.NurbsSurface.Create(3, False, 4, 4, *control.shape[:2]),
            rhino3dm.ObjectAttributes(),
        )
        for knots, basis in zip((nurbs.KnotsU, nurbs.KnotsV), spline.bases):
            for at, knot in enumerate(basis.knots[1:-1].tolist()):  # openNURBS leaves out the outermost knots
                knots[at] = knot
        points = nurbs.Points
        for i, row in enumerate(control.tolist()):
            for j, (x, y, z) in enumerate(row):
                points[i, j] = rhino3dm.Point4d(x, y, z, 1)
        attributes.Name = name
        model.Objects.AddSurface(nurbs, attributes)
    if not model.Write(str(path), 6):
        raise OSError("openNURBS could not write the file")
