"""DEMs as they are delivered: with fills, masks, odd systems and several rasters to a file."""

import hashlib

import numpy as np
import pyproj
import pytest
import rasterio
from rasterio.enums import ColorInterp, Resampling
from rasterio.transform import Affine
from references_made import ground, write_dem, write_rasters
from scipy import ndimage
from simulated import SITE

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.core.base.progress import Progress
from splinedeform.core.io.clouds import CloudFile, Filter, read_scan, window_round
from splinedeform.core.io.units import metres_per

ROW, COLUMN = np.indices((120, 120)) - 59.5
COLLAR, HOLE = np.abs(ROW) + np.abs(COLUMN) > 80, np.hypot(ROW, COLUMN) < 9


def read(path, crs=None, window=None):
    return read_scan(CloudFile(path, crs), Filter(), Progress(), window).whole


def heights(path, crs=None):
    return read(path, crs).sample(10**6)[:, 2]


def dem(path, store=lambda z: z, level=3.0, unit=None, **profile):
    """Ground of about this `level`, in 120 x 120 pixels."""
    write_dem(path, pixel=0.5, store=lambda z: store(z - SITE[2] + level), **profile)
    if unit:
        with rasterio.open(path, "r+") as file:
            file.set_band_unit(1, unit)
    return path


SCATTERED = (ROW % 7 < 1) & (COLUMN % 9 < 1)
FILLS = [(COLLAR, *each) for each in ((0, 3), (-1, 3), (0, -9), (-9.999, 30))] + [(SCATTERED, 0, 3)]
FILLS += [(HOLE, *each) for each in ((0, 12), (-99, 3), (-10000, 3), (255, 3), (1, 200))]


@pytest.mark.parametrize(("where", "fill", "level"), FILLS)
def test_an_undeclared_fill_is_no_ground(tmp_path, where, fill, level):
    found = heights(dem(tmp_path / "a.tif", lambda z: np.where(where, fill, z), level))
    assert (len(found), np.abs(found - level).max() < 1) == (np.count_nonzero(~where), True)


@pytest.mark.parametrize("value", [0, -1])
def test_a_patch_that_may_be_a_hole_or_a_floor_is_asked_about(tmp_path, value):
    with pytest.raises(SplineDeformError, match=f"exactly {value} with upright sides"):
        read(dem(tmp_path / "a.tif", lambda z: np.where(HOLE, value, z)))


@pytest.mark.parametrize("method", [Resampling.bilinear, Resampling.cubic, Resampling.lanczos])
def test_a_collar_that_was_resampled_goes_with_its_ripples(tmp_path, method):
    with rasterio.open(dem(tmp_path / "a.tif", lambda z: z * ~COLLAR, 300)) as file:
        finer = file.read(1, out_shape=(360, 360), resampling=method)
    found = heights(write_dem(tmp_path / "b.tif", lambda x, y: 0 * x, 1 / 6, store=lambda _: finer))
    assert (np.abs(found - 300).max() < 1, len(found) > 0.8 * 9 * np.count_nonzero(~COLLAR)) == (True, True)


def test_a_fill_is_found_beside_a_declared_one_in_whole_numbers_and_in_strips(tmp_path, monkeypatch):
    monkeypatch.setattr("splinedeform.core.io.rasters.CHUNK_POINTS", 1000)
    path = dem(tmp_path / "a.tif", lambda z: np.where(HOLE, -5, ~COLLAR * z), 40.5, dtype="int16", nodata=-5)
    assert read(path).source.left_out == {"without a value": HOLE.sum(), "filled with 0": COLLAR.sum()}


@pytest.mark.parametrize("fill", [0, -9999])
def test_the_pixels_into_which_a_fill_was_blended_go_with_it(tmp_path, fill):
    path = dem(tmp_path / "a.tif", lambda z: ndimage.shift(np.where(COLLAR, fill, z), 0.4, order=1, mode="nearest"), 20)
    found = heights(path)
    assert (np.abs(found - 20).max() < 1, len(found) > 0.93 * np.count_nonzero(~COLLAR)) == (True, True)


LEVEL_GROUND = {
    "a sea at 0": (lambda z: np.maximum(z, 0), 0.1, None),
    "a sea behind a bank": (lambda z: np.clip(COLUMN / 12, 0, 1) * z, 8, None),
    "a pit with upright sides": (lambda z: np.where(HOLE, 195, z), 200, None),
    "a formation at the edge": (lambda z: np.where(COLLAR, 195, z), 200, None),
    "a block on a floor at 0": (lambda z: 2.0 * HOLE, 0, None),
    "a basement at 0, where voids are declared": (lambda z: z * ~HOLE, 3, -9999),
}


@pytest.mark.parametrize(("store", "level", "nodata"), LEVEL_GROUND.values(), ids=LEVEL_GROUND)
def test_ground_that_is_exactly_level_is_kept(tmp_path, store, level, nodata):
    assert len(heights(dem(tmp_path / "a.tif", store, level, nodata=nodata))) == 120**2


def test_a_part_or_a_tile_that_is_all_fill_is_no_ground(tmp_path):
    path = dem(tmp_path / "a.tif", lambda z: z * ~COLLAR)
    corner = window_round(SITE + np.array([[1, 1, 0], [6, 6, 0]]), read(path).reference, "the scan")
    with pytest.raises(SplineDeformError, match="has no heights where the scan lies"):
        read(path, window=corner)
    dem(tmp_path / "b.tif", lambda z: 0 * z, transform=Affine(0.5, 0, SITE[0] + 60, 0, -0.5, SITE[1] + 60))
    assert heights(tmp_path).min() > 2


def test_the_report_names_the_fill(tmp_path):
    path = write_dem(tmp_path / "a.tif", pixel=2, store=lambda z: z * ~COLLAR[::4, ::4])
    assert "pixels of a.tif are filled with 0" in splinedeform.summarize(splinedeform.fit(path))["notes"][-1]


@pytest.mark.parametrize("kind", ["alpha", "mask"])
def test_a_mask_or_an_alpha_band_counts_beside_the_nodata_value(tmp_path, kind):
    path = dem(tmp_path / "a.tif", lambda z: np.where(HOLE, 3.1, z), nodata=3.1, count=1 + (kind == "alpha"))
    with rasterio.open(path, "r+") as file:
        if kind == "mask":
            file.write_mask(~COLLAR)
        else:
            file.colorinterp = ColorInterp.gray, ColorInterp.alpha
            file.write(np.float32(255) * ~COLLAR, 2)
    assert len(heights(path)) == np.count_nonzero(~COLLAR & ~HOLE)


def test_a_raster_is_named_among_several(tmp_path):
    file = write_rasters(tmp_path / "job.gpkg", {"old": 1, "New survey": 2})
    assert [set(heights(f"{file}{each}")) for each in (":old", "|layername=new survey")] == [{1}, {2}]
    assert set(heights(f"{write_rasters(tmp_path / 'one.gpkg', {'only': 4})}:only")) == {4}
    for name, words in (("", r"holds 2 rasters \(old, New survey\)"), (":older", "no rasters named 'older'")):
        with pytest.raises(SplineDeformError, match=words):
            read(f"{file}{name}")


def virtual(path, tile):
    source = f'<SimpleSource><SourceFilename relativeToVRT="1">{tile}</SourceFilename></SimpleSource>'
    band = f'<VRTRasterBand dataType="Float32" band="1">{source}</VRTRasterBand>'
    place = f"<GeoTransform>{SITE[0]},0.5,0,{SITE[1] + 60},0,-0.5</GeoTransform>"
    path.write_text(f'<VRTDataset rasterXSize="120" rasterYSize="120">{place}{band}</VRTDataset>')
    return path


def test_the_checksum_of_a_virtual_raster_covers_its_tiles(tmp_path):
    files = virtual(tmp_path / "a.vrt", "b.vrt"), virtual(tmp_path / "b.vrt", "c.tif"), dem(tmp_path / "c.tif")
    (tmp_path / "c.tif.aux.xml").write_text("<PAMDataset/>")
    for first in (0, 2):
        data = b"".join(each.read_bytes() for each in files[first:])
        assert read(files[first]).source.sha256 == hashlib.sha256(data).hexdigest()


def placed(crs, latitude):
    east, north = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(-45, latitude)
    return {"crs": crs, "transform": Affine(0.5, 0, east, 0, -0.5, north)}


def test_a_grid_that_is_far_from_true_scale_is_refused_and_one_that_is_near_it_is_noted(tmp_path):
    with pytest.raises(SplineDeformError, match=r"Pseudo-Mercator.* 3\.99 times their true size"):
        read(dem(tmp_path / "a.tif", **placed("EPSG:3857", 60)))
    assert len(heights(tmp_path / "a.tif", "local")) == 120**2
    system, path = pyproj.Proj("EPSG:3413"), write_dem(tmp_path / "b.tif", pixel=2, **placed("EPSG:3413", 72))
    smaller = f"{1 - system.get_factors(-45, 72).areal_scale:.1%} smaller"
    assert smaller in splinedeform.summarize(splinedeform.parameterize(path))["notes"][0]


@pytest.mark.parametrize("crs", [None, "EPSG:25832", "EPSG:25832+5715"])
def test_depths_are_counted_downwards(tmp_path, crs):
    assert heights(dem(tmp_path / "a.tif", level=12, crs="EPSG:25832+5715"), crs).mean() == pytest.approx(-12, abs=0.1)


def test_depths_are_not_compared_with_values_that_may_be_heights(tmp_path):
    with pytest.raises(SplineDeformError, match="does not say whether it holds depths or heights"):
        splinedeform.compare(dem(tmp_path / "a.tif"), dem(tmp_path / "b.tif", crs="EPSG:25832+5715"))


def test_a_heap_near_a_collar_is_no_part_of_its_rim(tmp_path):
    heap = 3 * np.exp(-(ROW**2 + (COLUMN + 25) ** 2) / 200) * (COLUMN > -40)
    assert len(heights(dem(tmp_path / "a.tif", lambda z: (z + heap) * (COLUMN > -50), 30))) == 120 * 110


def test_silt_on_a_bed_of_depths_is_a_gain_and_the_results_are_depths_again(tmp_path):
    def depths(silt):
        return lambda x, y: 12 - SITE[2] - ground(x, y) - silt * np.exp(-((x - 15) ** 2 + (y - 15) ** 2) / 8)

    files = [write_dem(tmp_path / f"{k}.tif", depths(k), 0.5, 30, "EPSG:25832+5715") for k in (0, 1)]
    summary = splinedeform.summarize(splinedeform.compare(*files, tmp_path / "out", direction="vertical"))
    assert summary["net_volume_m3"] == pytest.approx(8 * np.pi, rel=0.03)
    assert summary["zones"][0]["z"] == pytest.approx(12, abs=0.5)
    assert heights(tmp_path / "out" / "deformation.laz").mean() == pytest.approx(-12, abs=0.2)


@pytest.mark.parametrize(("crs", "metres"), [(None, 1200 / 3937), ("EPSG:25832", 1200 / 3937), ("EPSG:25832+7837", 1)])
def test_stated_heights_outrank_the_unit_of_the_band(tmp_path, crs, metres):
    path = dem(tmp_path / "a.tif", lambda z: 0 * z + 100, unit="Foot_US")
    assert heights(path, crs) == pytest.approx(100 * metres, rel=1e-9)
    assert heights(dem(tmp_path / "b.tif", lambda z: 0 * z + 100, unit="cm"), crs) == pytest.approx(1)


def test_a_system_for_the_plan_alone_leaves_the_height_datums_checked(tmp_path):
    files = [dem(tmp_path / f"{code}.tif", crs=f"EPSG:25832+{code}") for code in (5783, 7837)]
    with pytest.raises(SplineDeformError, match="has heights on"):
        splinedeform.compare(*files, crs="EPSG:25832")


def test_units_have_many_spellings_and_a_foot_is_that_of_the_grid():
    spellings = {
        1: ["m", "Metres", "meter", "m.", "m a.s.l.", "metres above sea level", "m ü. NHN", "mAOD"],
        0.3048: ["ft", "Feet", "international foot", "Foot_International", "ft (NAVD88)"],
        1200 / 3937: ["US survey foot", "ftUS", "us-ft", "Foot_US", "USSurveyFoot", "U.S. Survey Feet"],
        0.001: ["mm", "millimetre"],
        None: ["degrees", "Pa", "m/s", "", "asl"],
    }
    assert {
        size: [each for each in names if metres_per(each) == size] for size, names in spellings.items()
    } == spellings
    assert (metres_per("foot", 1200 / 3937), metres_per("USSurveyFoot", 0.3048)) == (1200 / 3937, 0.3048)
