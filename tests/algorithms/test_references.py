"""DEMs, designs and ideal forms in Processing."""

import numpy as np
import pytest
from qgis.core import QgsProcessingException, QgsRasterLayer
from references_made import ground, triangles, write_dem, write_ground_scan, write_obj
from simulated import SITE, dome

import splinedeform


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
