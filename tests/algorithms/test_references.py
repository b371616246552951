"""DEMs, designs and ideal forms in Processing."""

import ezdxf
import numpy as np
import pytest
import shapely
from qgis.core import QgsProcessingException, QgsRasterLayer, QgsRasterRange, QgsRasterTransparency, QgsVectorLayer
from references_made import ground, triangles, write_dem, write_ground_scan, write_layers, write_obj, write_rasters
from simulated import SITE, dome

import splinedeform
from splinedeform.algorithms.common.drawings import places_of, polygons_of
from splinedeform.algorithms.common.rasters import GdalBand, raster_path
from splinedeform.core.base.progress import Progress
from splinedeform.core.io.clouds import CloudFile, Filter, read_scan


def test_a_raster_layer_gives_what_the_file_gives_in_python(run, project, tmp_path):
    dem = write_dem(tmp_path / "dem.tif", store=lambda z: np.where(np.eye(120), 0, z), pixel=0.5, nodata=0)
    scan = write_ground_scan(tmp_path / "scan.las", lambda x, y: ground(x, y) + 0.2 * dome(x, y, (30, 25), 9), 10_000)
    layer = project.addMapLayer(QgsRasterLayer(str(dem), "DEM"))
    found = run("compare", EARLIER=layer.id(), LATER=f"pdal://{scan}", OUTPUT=tmp_path / "map.tif")
    assert found["NET_VOLUME_M3"] == pytest.approx(
        splinedeform.summarize(splinedeform.compare(dem, scan))["net_volume_m3"]
    )
    assert found["PEAK_DEFORMATION_M"] == pytest.approx(0.2, abs=0.02)


@pytest.mark.parametrize("algorithm", ["compare", "form"])
def test_a_hollow_is_found_against_a_design_and_against_a_form(run, tmp_path, algorithm):
    x, y = np.meshgrid([0.0, 60], [0.0, 60])
    design = write_obj(tmp_path / "slab.obj", triangles(SITE + np.stack([x, y, 0 * x], axis=-1)))
    scan = write_ground_scan(tmp_path / "scan.las", lambda x, y: -0.05 * dome(x, y, (30, 25), 9), 10_000)
    found = run(algorithm, EARLIER="level" if algorithm == "form" else design, LATER=scan, OUTPUT=tmp_path / "map.tif")
    assert found["PEAK_DEFORMATION_M"] == pytest.approx(-0.05, abs=0.003)


def test_a_damaged_raster_is_named(run, slab_files, tmp_path):
    (tmp_path / "dem.tif").write_text("no raster")
    with pytest.raises(QgsProcessingException, match=r"^dem\.tif is not .* a raster that GDAL can read"):
        run("compare", EARLIER=tmp_path / "dem.tif", LATER=slab_files[0], OUTPUT=tmp_path / "map.tif")


def heights_of(layer):
    cloud = read_scan(CloudFile(raster_path(layer.source()), None, GdalBand.of(layer)), Filter(), Progress()).whole
    return cloud.sample(10**6)[:, 2]


def test_what_the_user_set_on_a_raster_layer_counts(project, tmp_path):
    def steps(x, y):
        return x // 15

    layer = QgsRasterLayer(str(write_dem(tmp_path / "a.tif", steps, 1, nodata=SITE[2])), "DEM")
    assert set(heights_of(layer) - SITE[2]) == {1, 2, 3}
    layer.dataProvider().setUseSourceNoDataValue(1, False)
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(SITE[2] + 1, SITE[2] + 1)])
    clear = QgsRasterTransparency()
    clear.setTransparentSingleValuePixelList([clear.TransparentSingleValuePixel(SITE[2] + 2.5, SITE[2] + 9, 0)])
    layer.renderer().setRasterTransparency(clear)
    assert set(heights_of(layer) - SITE[2]) == {0, 2}
    layer.elevationProperties().setEnabled(True)
    layer.elevationProperties().setZOffset(2)
    with pytest.raises(splinedeform.SplineDeformError, match="scale or an offset"):
        heights_of(layer)


def test_the_rasters_of_one_geopackage_are_told_apart(project, tmp_path):
    file = write_rasters(tmp_path / "job.gpkg", {"old": 1, "new": 2})
    assert [set(heights_of(QgsRasterLayer(f"GPKG:{file}:{each}"))) for each in ("old", "new")] == [{1}, {2}]


def test_a_drawing_gives_its_closed_polyline_as_an_area_and_its_arc_as_a_line(project, tmp_path):
    drawing = ezdxf.new()
    drawing.modelspace().add_lwpolyline([(0, 0, 1), (1000, 0, 0)], "xyb", close=True)
    drawing.modelspace().add_text("a label")
    drawing.saveas(tmp_path / "a.dxf")
    layer = QgsVectorLayer(str(tmp_path / "a.dxf"))
    assert polygons_of(layer, "", "a").area == pytest.approx(np.pi * 500**2 / 2, rel=1e-4)
    (line,) = places_of(layer, "", "a", 1).coordinates
    assert np.linalg.norm(line[1:-1, :2] + line[:-2, :2] - [1000, 0], axis=1).min() / 2 > 499.999


def test_the_first_layer_of_a_geopackage_is_not_taken_unasked(run, slab_files, tmp_path):
    file = write_layers(tmp_path / "job.gpkg", slide=shapely.box(0, 0, 1, 1), stable=shapely.box(2, 0, 4, 1))
    with pytest.raises(QgsProcessingException, match=r"holds 2 layers \(slide, stable\)"):
        run("compare", EARLIER=slab_files[0], LATER=slab_files[1], STABLE=file, OUTPUT=tmp_path / "map.tif")
