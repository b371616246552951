"""Areas and lines from GIS and CAD."""

import ezdxf
import numpy as np
import pytest
import shapely
from references_made import write_layers
from simulated import SITE

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.core.io.drawings import read_places, read_polygons
from splinedeform.core.io.staging import require_writable
from splinedeform.core.requests.briefing import brief_on
from splinedeform.core.requests.settings import Settings

SQUARE = np.array([(0, 0), (2, 0), (2, 2), (0, 2)])


def test_a_layer_is_named_among_those_that_would_do(tmp_path):
    layers = {"slide": shapely.box(0, 0, 1, 1), "stable": shapely.box(2, 0, 4, 1), "marks": shapely.Point(7, 8)}
    file = write_layers(tmp_path / "job.gpkg", **layers)
    assert [read_polygons(tmp_path / f"job.gpkg{each}").area for each in (":slide", "|layername=Stable")] == [1, 2]
    assert read_places(file, 0).coordinates[0].tolist() == [[7, 8]]
    for name, words in (("", r"holds 2 layers .*\(slide, stable\)"), (":marks", "no layers .* named 'marks'")):
        with pytest.raises(SplineDeformError, match=words):
            read_polygons(tmp_path / f"job.gpkg{name}")
    with pytest.raises(SplineDeformError, match="would overwrite an input"):
        require_writable([file], [f"{file}:stable"])


def test_closed_lines_and_hatches_of_a_drawing_are_areas_once(tmp_path):
    drawing = ezdxf.new()
    space = drawing.modelspace()
    space.add_lwpolyline(SQUARE, close=True, dxfattribs={"layer": "pile"})
    space.add_hatch(dxfattribs={"layer": "pile"}).paths.add_polyline_path(SQUARE)
    space.add_lwpolyline(SQUARE + 5, dxfattribs={"layer": "open"})
    space.add_circle((20, 20), 10, {"layer": "tank"})
    space.add_text("a label")
    drawing.saveas(tmp_path / "a.dxf")
    areas = [read_polygons(tmp_path / f"a.dxf:{each}").area for each in ("pile", "tank", "*")]
    assert areas == pytest.approx([4, 100 * np.pi, 4 + 100 * np.pi], rel=1e-4)
    with pytest.raises(SplineDeformError, match=r"holds 2 layers .*\(pile, tank\)"):
        read_polygons(tmp_path / "a.dxf")


def test_the_island_of_a_hatch_stays_a_hole_and_a_label_is_no_point(tmp_path):
    drawing = ezdxf.new()
    space, hatch = drawing.modelspace(), drawing.modelspace().add_hatch()
    for ring in (5 * SQUARE, SQUARE + 4):
        space.add_lwpolyline(ring, close=True)
        hatch.paths.add_polyline_path(ring)
    space.add_point((1, 2))
    space.add_text("P1")
    drawing.saveas(tmp_path / "a.dxf")
    assert (read_polygons(tmp_path / "a.dxf").area, len(read_places(tmp_path / "a.dxf", 0).names)) == (96, 1)


def test_a_centreline_of_loose_lines_and_arcs_keeps_to_them(tmp_path, slab_result):
    """It runs east to the site, and turns right on a radius of 500 m. CAD holds that arc the other way round."""
    drawing, (east, north, _) = ezdxf.new(), SITE
    drawing.modelspace().add_arc((east, north - 500), 500, 60, 90)
    drawing.modelspace().add_line((east - 100, north), (east, north))
    drawing.saveas(tmp_path / "a.dxf")
    brief = brief_on(Settings(centreline=tmp_path / "a.dxf"), slab_result.site, slab_result.earlier.shapes)
    turns = np.linspace(0, 0.5, 37)
    truth = SITE[:2] + 500 * np.column_stack([np.sin(turns), np.cos(turns) - 1])
    assert brief.chainage.on_centreline(100 + 500 * turns)[0] == pytest.approx(truth, abs=0.0002)


def test_coordinates_that_are_no_numbers_are_named(slab_result):
    with pytest.raises(SplineDeformError, match="A vertex of the polygons"):
        Settings(areas=splinedeform.Polygons([[SQUARE * [1, np.nan]]]))
    with pytest.raises(SplineDeformError, match="point P1 has a coordinate that is not a number"):
        splinedeform.sample(slab_result, splinedeform.Places(["P1"], [np.array([[np.nan, 1]])]))
