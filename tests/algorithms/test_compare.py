import json
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from osgeo import gdal
from qgis.core import (
    QgsApplication,
    QgsCoordinateReferenceSystem,
    QgsFeature,
    QgsGeometry,
    QgsPointCloudLayer,
    QgsProcessingAlgRunnerTask,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsRasterLayer,
    QgsRectangle,
    QgsRenderContext,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop
from simulated import SITE, SLAB, WALL, write_las

from splinedeform.algorithms import CATALOGUE
from splinedeform.algorithms.common import delivery
from splinedeform.core.requests.calls import OPTIONS

TEMPORARY = "TEMPORARY_OUTPUT"


def first_band(path):
    file = gdal.Open(str(path))
    return np.frombuffer(file.GetRasterBand(1).ReadRaster(), np.float32).reshape(file.RasterYSize, -1)


def cloud_layer(project, path):
    options = QgsPointCloudLayer.LayerOptions()
    options.skipIndexGeneration = True
    layer = QgsPointCloudLayer(str(path), Path(path).stem, "copc" if ".copc" in str(path) else "pdal", options)
    assert layer.isValid()
    return project.addMapLayer(layer)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_algorithm_has_help_an_icon_and_its_verbs_options(qgis_plugin, name):
    algorithm = QgsApplication.processingRegistry().algorithmById(f"splinedeform:{name}")
    assert len(algorithm.shortHelpString()) > 80
    assert Path(algorithm.svgIconPath()).is_file()
    names = [each.name() for each in algorithm.parameterDefinitions()]
    missing = [
        option.name
        for option in OPTIONS.get(name, ())
        if not any(each.startswith(option.name.upper()) for each in names)
    ]
    assert missing == (["straightedge", "level"] if name == "compare" else [])  # they belong to the algorithm for forms


def test_two_inputs_give_pythons_numbers_and_styled_layers(run, project, slab_files, slab_result):
    before = set(slab_files[0].parent.iterdir())
    results = run(
        "compare",
        load=True,
        EARLIER=slab_files[0],
        LATER=slab_files[1],
        OUTPUT=TEMPORARY,
        ZONES=TEMPORARY,
        CLOUD=TEMPORARY,
    )
    np.testing.assert_array_equal(first_band(results["OUTPUT"]), slab_result.raster.bands["deformation"])
    assert results["MOVED"] is True
    assert set(slab_files[0].parent.iterdir()) == before
    layers = {each.name(): each for each in project.mapLayers().values()}
    ramp = layers["Deformation map"].renderer()
    assert -ramp.classificationMin() == ramp.classificationMax() == pytest.approx(0.008, rel=0.3)
    assert layers["Deformation map"].crs().authid() == "EPSG:25832"
    assert layers["No detectable change"].renderer().type() == "paletted"
    assert layers["Deformation cloud"].renderer().attribute() == "deformation"
    assert layers["Deformation cloud"].pointCount() == len(slab_result.points.xyz)
    (zone,) = layers["Zones of change"].getFeatures()
    assert zone.geometry().area() == pytest.approx(zone["area_m2"], rel=0.03)
    reopened = QgsRasterLayer(results["OUTPUT"])
    assert reopened.renderer().classificationMax() == ramp.classificationMax()


def test_a_plain_laz_output_still_loads(run, project, slab_files, tmp_path):
    run(
        "compare", load=True, EARLIER=slab_files[0], LATER=slab_files[1], OUTPUT=TEMPORARY, CLOUD=tmp_path / "plain.laz"
    )
    assert [each.name for each in tmp_path.iterdir()] == ["plain.laz"]
    assert any(isinstance(each, QgsPointCloudLayer) and each.isValid() for each in project.mapLayers().values())


def test_viewpoint_and_stable_polygons_reach_the_result(run, project, wall_files, tmp_path):
    stable = QgsVectorLayer("Polygon", "left end", "memory")
    feature = QgsFeature()
    feature.setGeometry(QgsGeometry.fromRect(QgsRectangle(7, 0, 12, 5)))
    stable.dataProvider().addFeature(feature)
    x, y, z = 2 * WALL.at(np.array([6.0]), np.array([2.5]))[0] - WALL.viewpoint  # behind the wall
    project.setCrs(QgsCoordinateReferenceSystem("EPSG:4326"))
    inputs = {"EARLIER": wall_files[0], "LATER": wall_files[1], "OUTPUT": TEMPORARY, "SUMMARY": tmp_path / "s.json"}
    results = run("compare", **inputs, VIEWPOINT=f"{x},{y}", VIEWPOINT_Z=float(z), STABLE=stable, ALARM=0.004)
    assert results["PEAK_DEFORMATION_M"] == pytest.approx(-0.006, abs=0.001)
    assert results["LIMIT_REACHED"] == "alarm"
    assert json.loads((tmp_path / "s.json").read_text())["datum"]["stable_share"] == pytest.approx(0.4, abs=0.05)


def test_a_layers_crs_override_is_honoured(run, project, slab_files, tmp_path):
    mislabelled = cloud_layer(project, write_las(tmp_path / "wrong.las", SLAB.scan(1, 5000), "EPSG:25833"))
    inputs = {"EARLIER": cloud_layer(project, slab_files[0]), "LATER": mislabelled.id(), "OUTPUT": TEMPORARY}
    with pytest.raises(QgsProcessingException, match="zone 33N"):
        run("compare", **inputs)
    mislabelled.setCrs(QgsCoordinateReferenceSystem("EPSG:25832"))
    assert run("compare", **inputs)["MOVED"]


def test_a_layers_filter_is_refused(run, project, slab_files):
    layer = cloud_layer(project, run("parameterize", INPUT=slab_files[0], OUTPUT=TEMPORARY, CLOUD=TEMPORARY)["CLOUD"])
    assert run("fit", INPUT=layer, OUTPUT=TEMPORARY)["RESIDUAL_RMS_M"] == pytest.approx(0.002, rel=0.05)
    assert layer.setSubsetString(f"Z > {SITE[2]}")
    with pytest.raises(QgsProcessingException, match="has a filter"):
        run("fit", INPUT=layer, OUTPUT=TEMPORARY)


def test_runs_in_the_background_can_follow_each_other(project, slab_files):
    """As the dialog runs them: in pooled threads that are not Python's own."""
    algorithm, finished = QgsApplication.processingRegistry().algorithmById("splinedeform:parameterize"), []
    for _ in range(4):
        context, feedback, loop = QgsProcessingContext(), QgsProcessingFeedback(), QEventLoop()
        task = QgsProcessingAlgRunnerTask(
            algorithm, {"INPUT": str(slab_files[0]), "OUTPUT": TEMPORARY}, context, feedback
        )
        task.executed.connect(lambda _, results, loop=loop: (finished.append(results["FRAME"]), loop.quit()))
        QgsApplication.taskManager().addTask(task)
        loop.exec()
    assert finished == ["horizontal"] * 4


def test_cancelling_writes_nothing(run, slab_files, tmp_path):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda percent: percent > 40 and feedback.cancel())
    with pytest.raises(QgsProcessingException, match="Cancelled"):
        run("compare", feedback=feedback, EARLIER=slab_files[0], LATER=slab_files[1], OUTPUT=tmp_path / "map.tif")
    assert not list(tmp_path.iterdir())


def test_an_output_may_not_replace_an_input(run, slab_files, tmp_path):
    later = shutil.copy(slab_files[1], tmp_path / "later.laz")
    with pytest.raises(QgsProcessingException, match="overwrite an input"):
        run("compare", EARLIER=slab_files[0], LATER=later, OUTPUT=TEMPORARY, CLOUD=later)


def test_qgis_process_runs_it_and_names_a_bad_file(qgis_process, slab_files, slab_result, tmp_path):
    arguments = [
        "run",
        "splinedeform:compare",
        "--json",
        "--",
        f"EARLIER={slab_files[0]}",
        f"OUTPUT={tmp_path / 'map.tif'}",
    ]
    done = qgis_process(*arguments, f"LATER={slab_files[1]}", "DIRECTION=vertical")
    assert json.loads(done.stdout)["results"]["MEDIAN_DEFORMATION_M"] == pytest.approx(
        np.nanmedian(slab_result.deformation)
    )
    failed = qgis_process(*arguments, "LATER=nowhere.laz")
    assert failed.returncode == 1
    assert "nowhere.laz does not exist" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_layers_are_styled_on_the_thread_that_runs_the_algorithm(run, slab_files, monkeypatch):
    threads, save_style = [], delivery._save_style

    def watched(*arguments):
        threads.append(threading.current_thread())
        save_style(*arguments)

    monkeypatch.setattr(delivery, "_save_style", watched)
    run("compare", EARLIER=slab_files[0], LATER=slab_files[1], OUTPUT=TEMPORARY)
    assert set(threads) == {threading.current_thread()}


def test_a_map_may_not_take_the_name_of_another_kind_of_file(run, slab_files, tmp_path):
    (tmp_path / "survey.gpkg").write_text("layers")
    with pytest.raises(QgsProcessingException, match=r"must end in \.tif"):
        run("compare", EARLIER=slab_files[0], LATER=slab_files[1], OUTPUT=tmp_path / "survey.gpkg")
    assert (tmp_path / "survey.gpkg").read_text() == "layers"


# Once pyogrio is loaded, GDAL's remarks on a shapefile's fields are warnings. As errors they would hold its sink open.
@pytest.mark.filterwarnings("ignore:(Normalized/laundered field|Field .* truncated):RuntimeWarning")
def test_zones_in_a_shapefile_are_drawn_and_no_draft_is_open_when_it_is_moved(
    run, project, slab_files, tmp_path, monkeypatch
):
    replace, held = Path.replace, []

    def watched(source, target):
        held.extend(each for each in Path("/proc/self/fd").glob("*") if each.resolve() == source)
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", watched)
    outputs = {"OUTPUT": TEMPORARY, "ZONES": tmp_path / "zones.shp", "CLOUD": tmp_path / "c.copc.laz"}
    run("compare", load=True, EARLIER=slab_files[0], LATER=slab_files[1], ALARM="5mm", **outputs)
    (zones,) = (each for each in project.mapLayers().values() if each.source().endswith(".shp"))
    context, renderer = QgsRenderContext(), zones.renderer()
    renderer.startRender(context, zones.fields())
    context.expressionContext().setFeature(zone := next(zones.getFeatures()))
    assert renderer.willRenderFeature(zone, context)
    renderer.stopRender(context)
    assert not held
    assert cloud_layer(project, outputs["CLOUD"]).renderer().attribute() == "deformation"
