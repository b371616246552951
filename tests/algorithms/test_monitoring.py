import csv
import json
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
from qgis.core import (
    QgsApplication,
    QgsDateTimeRange,
    QgsFeature,
    QgsGeometry,
    QgsMeshLayer,
    QgsProcessingException,
    QgsProperty,
    QgsRasterLayer,
    QgsVectorLayer,
)
from simulated import SITE, SLAB, dome, write_las

import splinedeform
from splinedeform.algorithms.common.enums import ADVANCED, HIDDEN

TEMPORARY = "TEMPORARY_OUTPUT"
X, Y = (SITE[:2] + np.array([6, 4])).tolist()


def layer_of(wkt, project):
    layer = QgsVectorLayer(f"{wkt.partition('(')[0]}?crs=EPSG:25832&field=name:string", "drawn", "memory")
    feature = QgsFeature(layer.fields())
    feature.setGeometry(QgsGeometry.fromWkt(wkt))
    feature["name"] = "middle"
    layer.dataProvider().addFeature(feature)
    return project.addMapLayer(layer)


@pytest.fixture(scope="module")
def epochs(tmp_path_factory):
    """The bowl's middle sinks by 4 mm a year."""
    folder = tmp_path_factory.mktemp("epochs")
    return [str(write_las(folder / f"slab_{2021 + k}-06-01.laz", SLAB.scan(k / 2, 6000))) for k in range(3)]


def test_a_series_works_with_the_temporal_controller_and_grows_by_one_scan(run, project, epochs, tmp_path):
    run("series", EPOCHS=epochs[:2], OUTPUT=TEMPORARY, FOLDER=tmp_path)
    results = run(
        "series", load=True, EPOCHS=epochs[2:], SURFACES=tmp_path / "surfaces", OUTPUT=TEMPORARY, FOLDER=tmp_path
    )
    assert results["BEHAVIOUR"] == "steady"
    assert results["PEAK_RATE_M_PER_YEAR"] == pytest.approx(-0.004, rel=0.1)
    winter = QgsDateTimeRange(datetime(2023, 1, 1), datetime(2023, 1, 2))
    dated = [each.layer() for each in project.layerTreeRoot().findGroup("Change since the baseline").findLayers()]
    assert {each.name(): each.temporalProperties().isVisibleInTemporalRange(winter) for each in dated} == {
        "2022-06-01": True,
        "2023-06-01": False,
    }
    reopened = QgsRasterLayer(str(tmp_path / "previous" / "2023-06-01.tif"))
    assert reopened.renderer().type() == "singlebandpseudocolor"


def test_sections_and_points_from_a_comparison(run, project, slab_files, tmp_path):
    result = run("compare", EARLIER=slab_files[0], LATER=QgsProperty.fromValue(str(slab_files[1])), OUTPUT=TEMPORARY)[
        "OUTPUT"
    ]
    line = layer_of(f"LineString({X - 4} {Y}, {X + 3} {Y})", project)
    run("profile", MAP=result, LINE=line, STATIONS="2.5, 6", OUTPUT=TEMPORARY, TABLE=tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as stream:
        rows = [each for each in csv.DictReader(stream) if each["deformation_m"]]
    assert {each["section"] for each in rows} == {"middle", "u = 2.5 m", "u = 6 m"}
    assert min(float(each["deformation_m"]) for each in rows) == pytest.approx(-0.008, rel=0.06)
    with pytest.raises(QgsProcessingException, match="'2,5' is not a number"):
        run("profile", MAP=result, STATIONS="2,5", OUTPUT=TEMPORARY)
    run("sample", load=True, MAP=result, POINTS=layer_of(f"Point({X} {Y})", project), OUTPUT=TEMPORARY)
    (point,) = project.mapLayersByName("Monitoring points")[0].getFeatures()
    assert (point["name"], point["state"]) == ("middle", "away")


def test_an_exported_surface_opens_in_qgis(run, slab_files):
    surface = run("fit", INPUT=slab_files[0], OUTPUT=TEMPORARY)["OUTPUT"]
    results = run("export", INPUT=surface, OUTPUT=TEMPORARY, MESH=TEMPORARY, SPLINE=TEMPORARY)
    mesh = QgsMeshLayer(results["MESH"], "mesh", "mdal")
    assert mesh.crs().authid() == "EPSG:25832"
    assert mesh.extent().width() == pytest.approx(10, abs=0.3)
    heights = QgsRasterLayer(results["OUTPUT"])
    assert heights.dataProvider().bandStatistics(1).mean == pytest.approx(SITE[2], abs=0.005)
    assert Path(results["SPLINE"]).read_bytes().startswith(b"3D Geometry File Format")


def test_the_demo_scans_load_and_compare(run, project):
    scans = run("demo", EARLIER=TEMPORARY, LATER=TEMPORARY)
    assert run("compare", **scans, OUTPUT=TEMPORARY)["PEAK_DEFORMATION_M"] == pytest.approx(-0.012, rel=0.1)


def test_preview_writes_a_picture(run, slab_files):
    assert Path(run("preview", SCAN=slab_files[0], PNG=TEMPORARY)["PNG"]).read_bytes().startswith(b"\x89PNG")


def run_model(run, name, **inputs):
    """Outputs by their titles."""
    model = QgsApplication.processingRegistry().algorithmById(f"splinedeform:{name}")
    assert model.group() == "Ready models"
    titles = {each.name(): each.description() for each in model.destinationParameterDefinitions()}
    results = run(model, **inputs, **dict.fromkeys(titles, TEMPORARY))
    return {title: results[name] for name, title in titles.items()}


def test_the_step_by_step_model_gives_the_map_of_compare(run, slab_files, slab_result):
    before = set(slab_files[0].parent.iterdir())
    results = run_model(run, "Compare step by step", earlier=slab_files[0], later=slab_files[1])
    layer = QgsRasterLayer(results["Deformation map"])
    assert layer.dataProvider().bandStatistics(1).minimumValue == np.nanmin(slab_result.deformation)
    assert set(slab_files[0].parent.iterdir()) == before


def test_the_clip_model_maps_only_the_area(run, project, slab_files):
    area = layer_of(
        f"Polygon(({X - 2} {Y - 2}, {X + 2} {Y - 2}, {X + 2} {Y + 2}, {X - 2} {Y + 2}, {X - 2} {Y - 2}))", project
    )
    layer = QgsRasterLayer(
        run_model(run, "Clip and compare", earlier=slab_files[0], later=slab_files[1], area=area)["Deformation map"]
    )
    assert layer.extent().width() == pytest.approx(4, abs=0.3)
    assert layer.dataProvider().bandStatistics(1).minimumValue == pytest.approx(-0.008, rel=0.08)


def test_the_series_model_reaches_the_monitoring_points(run, project, epochs):
    results = run_model(run, "Series to monitoring points", scans=epochs, points=layer_of(f"Point({X} {Y})", project))
    (point,) = results["Sampled points"].getFeatures()
    assert point["rate_m_per_year"] == pytest.approx(-0.004, rel=0.1)


def test_a_model_offers_the_deciding_options_and_its_report_names_the_users_files(run, project, slab_files):
    area = layer_of(
        f"Polygon(({X - 4} {Y - 3}, {X + 3} {Y - 3}, {X + 3} {Y + 3}, {X - 4} {Y + 3}, {X - 4} {Y - 3}))", project
    )
    inputs = {"earlier": slab_files[0], "later": slab_files[1], "area": area, "alarm": 0.005, "registration_error": 0}
    page = Path(run_model(run, "Clip and compare", **inputs)["Report"]).read_text(encoding="utf-8")
    assert all(each in page for each in ("before.laz", "after.laz", "Alarm: the limit of 5 mm", "free of error"))


def test_the_deciding_options_are_on_the_first_page(qgis_plugin):
    compare = QgsApplication.processingRegistry().algorithmById("splinedeform:compare")
    shown = [each.name() for each in compare.parameterDefinitions() if not each.flags() & (ADVANCED | HIDDEN)]
    wanted = (
        "WARNING_MM",
        "ALARM_MM",
        "DIRECTION",
        "VIEWPOINTS",
        "REGISTRATION_ERROR_MM",
        "STABLE",
        "ALIGN",
        "POINTS",
        "EVERY",
    )
    assert [each for each in shown if each in wanted or each.startswith("VIEWPOINT")] == list(wanted)
    assert compare.parameterDefinition("ALARM").type() == "distance"


def test_the_projects_metadata_and_named_areas_reach_the_report_and_the_map(run, project, slab_files, tmp_path):
    metadata = project.metadata()
    metadata.setTitle("Deck 4")
    project.setMetadata(metadata)
    area = layer_of(f"Polygon(({X - 2} {Y - 2}, {X + 2} {Y - 2}, {X + 2} {Y + 2}, {X - 2} {Y - 2}))", project)
    outputs = {"OUTPUT": tmp_path / "map.tif", "REPORT": tmp_path / "report.html"}
    run("compare", load=True, EARLIER=slab_files[0], LATER=slab_files[1], AREAS=area, ALARM_MM=20, **outputs)
    assert "<h1>Deck 4</h1>" in outputs["REPORT"].read_text(encoding="utf-8")
    assert [each["name"] for each in project.mapLayersByName("Named areas")[0].getFeatures()] == ["middle"]
    assert (tmp_path / "map.areas.csv").read_text().splitlines()[1].startswith("middle,")
    legend = project.mapLayersByName("Deformation map")[0].renderer().legendSymbologyItems()
    assert {"+20 mm (alarm)", "-30 mm (settlement)"} <= {label for label, _ in legend}


def test_a_load_test_with_a_spall_gets_its_deflection_map_its_stages_and_its_event(run, project, tmp_path):
    def stage(k):
        def change(a, b):
            return (0, 1, 0.1)[k] * SLAB.change(a, b) - 0.15 * dome(a, b, (1.5, 2), 0.9) * (k == 2)

        return str(write_las(tmp_path / f"deck_2025-06-01T{8 + k:02}00.laz", SLAB.but(change=change).scan(1, 5000, k)))

    (loads := tmp_path / "loads.csv").write_text(
        "date,load\n2025-06-01 08:00,0\n2025-06-01 09:00,50\n2025-06-01 10:00,0\n"
    )
    results = run("series", load=True, EPOCHS=[stage(k) for k in range(3)], LOADS=loads, OUTPUT=tmp_path / "map.tif")
    assert (results["VERDICT"], results["PEAK_RATE_M_PER_YEAR"], results["FAILURE_DATE"]) == ("moved", None, None)
    (event,) = project.mapLayersByName("Material lost or gained")[0].getFeatures()
    assert event["volume_m3"] == pytest.approx(-0.15 * np.pi * 0.9**2 / 4, rel=0.1)
    with (tmp_path / "map.stages.csv").open() as stream:
        assert [float(each["deflection_m"]) for each in csv.DictReader(stream)] == pytest.approx(
            [0, -0.008, -0.0008], abs=0.001
        )


def test_a_model_refuses_a_bad_option_before_any_fit(run, slab_files, monkeypatch):
    monkeypatch.setattr("splinedeform.algorithms.fit.fit", None)
    with pytest.raises(QgsProcessingException, match=r"warning limit .* is above the alarm limit"):
        run_model(run, "Compare step by step", earlier=slab_files[0], later=slab_files[1], warning_mm=20, alarm=0.01)
    with pytest.raises(QgsProcessingException, match="alarm limit is given twice"):
        run("compare", EARLIER=slab_files[0], LATER=slab_files[1], ALARM_MM=10, ALARM=0.01, OUTPUT=TEMPORARY)


def test_stockpiles_give_their_table_a_pdf_and_a_job_that_the_command_line_repeats(run, project, tmp_path):
    scan = write_las(tmp_path / "pile.laz", SLAB.but(relief=lambda a, b: dome(a, b, (6, 4), 3)).scan(0, 3000))
    toe = layer_of(
        f"Polygon(({X - 3} {Y - 3}, {X + 3} {Y - 3}, {X + 3} {Y + 3}, {X - 3} {Y + 3}, {X - 3} {Y - 3}))", project
    )
    outputs = {"OUTPUT": tmp_path / "map.tif", "SUMMARY": tmp_path / "map.json", "PDF": tmp_path / "piles.pdf"}
    results = run("stockpiles", load=True, LATER=scan, AREAS=toe, DENSITY=1.6, **outputs)
    piles = json.loads(outputs["SUMMARY"].read_text())["piles"]
    assert piles["tonnes"] == pytest.approx(1.6 * np.pi * 9 / 4, rel=0.01)
    assert Path(results["PDF"]).read_bytes().startswith(b"%PDF")
    job = json.loads((tmp_path / "map.job.json").read_text())
    (tmp_path / "map.job.json").write_text(json.dumps(job | {"options": job["options"] | {"pdf": False}}))
    assert not splinedeform.run(tmp_path / "map.job.json")[0].failed
    assert json.loads((tmp_path / "map" / "summary.json").read_text())["piles"] == piles
