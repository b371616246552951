"""A site of several sheets in QGIS."""

import laspy
import numpy as np
import pytest
import scanned
from qgis.core import QgsFeature, QgsGeometry, QgsPoint, QgsRasterLayer, QgsVectorLayer
from simulated import SITE, write_las
from unregistered import loosened

from splinedeform.algorithms.common.styles import shared_words

TEMPORARY = "TEMPORARY_OUTPUT"


def points_layer(*places):
    layer = QgsVectorLayer("PointZ?crs=EPSG:25832", "points", "memory")
    for each in places:
        feature = QgsFeature()
        feature.setGeometry(QgsGeometry(QgsPoint(*(SITE + each).tolist())))
        layer.dataProvider().addFeature(feature)
    return layer


def test_a_site_loads_both_maps_with_their_sheets_named(run, project, yard_files):
    results = run("compare", load=True, EARLIER=yard_files[0], LATER=yard_files[1], OUTPUT=TEMPORARY, ZONES=TEMPORARY)
    layers = {each.name(): each for each in project.mapLayers().values()}
    assert layers["Deformation map"].crs().authid() == "EPSG:25832"
    assert layers["Deformation map (unrolled)"].dataProvider().bandStatistics(1).maximumValue == pytest.approx(
        0.008, abs=0.001
    )
    assert [each["name"] for each in layers["Sheets"].getFeatures()] == ["ground", "wall 1", "wall 2", "object 1"]
    assert [each["name"] for each in layers["Sheets (unrolled)"].getFeatures()] == ["wall 1", "wall 2"]
    for name in ("Zones of change", "Zones of change (unrolled)"):
        assert [each["sheet"] for each in layers[name].getFeatures()] == ["wall 1"]
    sampled = run("sample", MAP=results["UNROLLED"], POINTS=points_layer((8.5, 0, 2)), OUTPUT=TEMPORARY)
    assert sampled["LARGEST_CHANGE_M"] == pytest.approx(0.008, abs=0.001)


def test_sheets_and_several_viewpoints_reach_the_result(run, yard_files, tmp_path):
    behind = points_layer((4, 5, 2), (8, 5, 2))
    inputs = {"EARLIER": yard_files[0], "LATER": yard_files[1], "OUTPUT": tmp_path / "map.tif"}
    results = run("compare", **inputs, SHEETS="wall 1, wall 2", VIEWPOINTS=behind)
    assert results["PEAK_DEFORMATION_M"] == pytest.approx(-0.008, abs=0.001)
    assert results["MEASURED_AREA_M2"] < 70


def test_a_series_and_an_export_of_a_site_write_their_unrolled_maps(run, yard_files, tmp_path):
    results = run("series", EPOCHS=list(map(str, yard_files[::2])), OUTPUT=TEMPORARY, FOLDER=tmp_path)
    assert results["PEAK_RATE_M_PER_YEAR"] == pytest.approx(0.008, abs=0.001)
    exported = run(
        "export", INPUT=tmp_path / "surfaces" / "2020-01-01.npz", OUTPUT=TEMPORARY, UNROLLED=tmp_path / "w.tif"
    )
    for path in (results["UNROLLED"], tmp_path / "baseline" / "2022-01-01-unrolled.tif", exported["UNROLLED"]):
        assert QgsRasterLayer(str(path)).extent().height() == pytest.approx(4.2, abs=0.3)


def test_track_loads_styled_arrows_that_can_be_sampled(run, project, yard_files):
    results = run("track", load=True, EARLIER=yard_files[0], LATER=yard_files[1], OUTPUT=TEMPORARY, ALIGN=True)
    assert results["PEAK_DISPLACEMENT_M"] == pytest.approx(0.008, abs=0.001)
    for name in ("Displacement arrows", "Displacement arrows (unrolled)"):
        (layer,) = project.mapLayersByName(name)
        _, line, head = layer.renderer().rootRule().children()[0].symbol().symbolLayers()
        assert (line.color().name(), head.subSymbol().symbolLayer(0).properties()["name"]) == (
            "#2166ac",
            "filled_arrowhead",
        )
    sampled = run("sample", MAP=results["OUTPUT"], POINTS=points_layer((8.5, 0, 2)), OUTPUT=TEMPORARY)["OUTPUT"]
    assert next(sampled.getFeatures())["dy_m"] == pytest.approx(-0.008, abs=0.001)


def test_a_collapse_is_a_figure_and_a_layer(run, project, collapse_files):
    results = run("compare", load=True, EARLIER=collapse_files[0], LATER=collapse_files[-1], OUTPUT=TEMPORARY)
    assert results["MISSING_AREA_M2"] == pytest.approx(16, rel=0.2)
    for name in ("Missing and new surface", "Missing and new surface (unrolled)"):
        (layer,) = project.mapLayersByName(name)
        assert [(each["kind"], each["sheet"]) for each in layer.getFeatures()] == [("missing", "wall")]
    assert next(layer.getFeatures()).geometry().area() == pytest.approx(16, rel=0.3)


def test_a_scan_that_was_never_registered_is_aligned_and_saved(run, tmp_path):
    true = scanned.sampled(scanned.YARD, 8000, 1)
    earlier = write_las(tmp_path / "a.laz", scanned.sampled(scanned.YARD, 8000))
    later = write_las(tmp_path / "b.laz", loosened(np.random.default_rng(0), true)[0], None)
    results = run("compare", EARLIER=earlier, LATER=later, ALIGN=True, OUTPUT=TEMPORARY, ALIGNED=tmp_path / "c.laz")
    assert results["VERDICT"] == "offset"
    np.testing.assert_allclose(laspy.read(results["ALIGNED"]).xyz, true, atol=0.002, rtol=0)


def test_a_legend_takes_its_words_from_the_surfaces_and_not_from_their_members():
    wall, face = {"positive": "outward", "negative": "inward"}, {"positive": "to the south", "negative": "to the north"}
    assert shared_words({"wall": wall, "face 1": face}) == wall
    assert shared_words({"face 1": face}) == face
