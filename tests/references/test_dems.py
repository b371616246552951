"""A raster of heights as an epoch."""

from functools import partial

import numpy as np
import pytest
import rasterio
from rasterio.transform import Affine
from references_made import ground, write_dem, write_ground_scan
from simulated import SITE, dome, square

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.core.base.progress import Progress
from splinedeform.core.io.clouds import CloudFile, Filter, read_scan


def patched(x, y, slope=0.0):
    return ground(x, y, slope) + 0.05 * square(x, y, (30, 30), 6)


def figures(result):
    """The mean change well inside the patch, and the mean and the flagged share well outside."""
    points = result.points
    distance, value = np.abs(points.xyz[:, :2] - SITE[:2] - 30).max(axis=1), points.attributes["deformation"]
    flagged = np.abs(value) > points.attributes["lod95"]
    return value[distance < 2.3].mean(), value[distance > 3.7].mean(), flagged[distance > 3.7].mean()


@pytest.mark.parametrize(("slope", "direction"), [(0, "normal"), (30, "vertical")])
def test_a_scan_against_a_dem_finds_a_patch_and_has_no_bias_on_a_slope(tmp_path, slope, direction):
    dem = write_dem(tmp_path / "dem.tif", partial(ground, slope=slope))
    scan = write_ground_scan(tmp_path / "scan.las", partial(patched, slope=slope))
    result = splinedeform.compare(dem, scan, direction=direction)
    patch, rest, flagged = figures(result)
    assert (patch, rest) == (pytest.approx(0.05, abs=0.005), pytest.approx(0, abs=0.001))
    assert flagged <= 0.07
    summary = splinedeform.summarize(result)
    assert (summary["verdict"], summary["reference"]) == ("moved", {"kind": "dem", "file": "dem.tif"})
    assert summary["earlier"]["stored_points"] == 240**2
    assert summary["earlier"]["left_out"]["beyond the other epoch"] > 0.7 * 240**2


def test_a_later_dem_gives_the_cells_if_it_is_the_coarser(tmp_path):
    scan, dem = write_ground_scan(tmp_path / "scan.las", count=150_000), write_dem(tmp_path / "dem.tif", patched)
    result = splinedeform.compare(scan, dem)
    assert result.site.frames[0].cell == pytest.approx(0.5, rel=0.1)
    assert figures(result)[0] == pytest.approx(0.05, abs=0.005)


def test_dems_are_compared_with_each_other_and_are_epochs_of_a_series(tmp_path):
    def year(k):
        noise = np.random.default_rng(k)
        return lambda x, y: ground(x, y) + k * (patched(x, y) - ground(x, y)) + noise.normal(0, 0.01, len(x))

    dems = [write_dem(tmp_path / f"dem_202{k}-06-01.tif", year(k), (0.3, 0.25, 0.3)[k]) for k in range(3)]
    result = splinedeform.compare(*dems[:2])
    assert figures(result)[0] == pytest.approx(0.05, abs=0.005)
    assert splinedeform.summarize(result)["reference"] is None
    assert splinedeform.summarize(splinedeform.series(dems))["peak_rate_m_per_year"] == pytest.approx(0.05, rel=0.3)


def points_of(path):
    cloud = read_scan(CloudFile(path), Filter(), Progress()).whole
    return np.concatenate([cloud.points[each] for each in cloud.points.chunks], axis=1).T, cloud.source


def sloping(x, y):
    return 0.5 * x + 0.2 * y


def scaled(path, **options):
    write_dem(path, store=lambda z: np.rint((z - 100) / 0.002), dtype="int16", **options)
    with rasterio.open(path, "r+") as file:
        file.scales, file.offsets = (0.002,), (100,)
    return path


def heights_in_feet(path, **options):
    write_dem(path, store=lambda z: z / 0.3048, **options)
    with rasterio.open(path, "r+") as file:
        file.units = ("ft",)
    return path


FOOT = 1200 / 3937
IN_FEET = Affine(1 / FOOT, 0, SITE[0] / FOOT, 0, -1 / FOOT, (SITE[1] + 20) / FOOT)
WRITERS = {
    "area.tif": write_dem,
    "point.tif": partial(write_dem, tags={"AREA_OR_POINT": "Point"}),
    "scaled.tif": scaled,
    "heights-in-feet.tif": heights_in_feet,
    "feet.tif": partial(write_dem, store=lambda z: z / FOOT, crs="EPSG:2263", transform=IN_FEET),
    "south-up.tif": partial(write_dem, store=np.flipud, transform=Affine(1, 0, SITE[0], 0, 1, SITE[1])),
    "grid.asc": partial(write_dem, driver="AAIGrid"),
    "imagine.img": partial(write_dem, driver="HFA"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_raster_gives_the_same_points(tmp_path, name):
    xyz, source = points_of(WRITERS[name](tmp_path / name, heights=sloping, pixel=1, size=20))
    x, y, z = (xyz - SITE).T
    assert (len(x), source.kind) == (400, "dem")
    assert [x.min(), y.max()] == pytest.approx([0.5, 19.5])
    assert z == pytest.approx(sloping(x, y), abs=0.0011)


@pytest.mark.parametrize(("void", "nodata"), [(0, 0), (-9999, None), (np.nan, None), (-3.4e38, None)])
def test_void_pixels_are_counted_and_never_heights(tmp_path, void, nodata):
    path = write_dem(tmp_path / "d.tif", sloping, 1, 20, store=lambda z: np.where(np.eye(20), void, z), nodata=nodata)
    xyz, source = points_of(path)
    assert (len(xyz), source.left_out) == (380, {"without a value": 20})


BAD = {
    "does not overlap scan.las": {"transform": Affine(1, 0, 400_000, 0, -1, 5_000_000)},
    "has no heights where scan.las lies": {"store": lambda z: z * np.nan},
    "is in ETRS89 / UTM zone 33N": {"crs": "EPSG:25833"},
    "degrees": {"crs": "EPSG:4326"},
    "is a picture": {"count": 3, "dtype": "uint8"},
}


@pytest.mark.parametrize("cause", [*BAD, "a raster that GDAL can read", "is empty"])
def test_a_dem_that_cannot_be_used_is_named_with_the_cause(tmp_path, cause):
    scan, dem = write_ground_scan(tmp_path / "scan.las", count=2000), tmp_path / "dem.tif"
    write_dem(dem, pixel=1, **BAD.get(cause, {}))
    if cause not in BAD:
        dem.write_bytes(dem.read_bytes()[: 0 if cause == "is empty" else 3000])
    with pytest.raises(SplineDeformError, match=f"dem.tif.*{cause}"):
        splinedeform.compare(dem, scan)


def test_the_height_datum_of_a_dem_is_checked(tmp_path):
    first, second = (write_dem(tmp_path / f"{each}.tif", pixel=2, crs=f"EPSG:25832+{each}") for each in (5783, 7837))
    with pytest.raises(SplineDeformError, match="has heights on"):
        splinedeform.compare(first, second)


@pytest.mark.parametrize("seed", [1, 3])
def test_a_heap_on_smooth_hills_is_no_slide(tmp_path, seed):
    def heights(k):
        noise = np.random.default_rng([seed, k]).normal
        return lambda x, y: (
            0.4 * np.sin(x / 4) * np.cos(y / 5)
            + k * np.exp(-((x - 20) ** 2 + (y - 20) ** 2) / 8)
            + noise(0, 0.015, len(x))
        )

    dems = [write_dem(tmp_path / f"{k}.tif", heights(k), size=40) for k in (0, 1)]
    summary = splinedeform.summarize(splinedeform.compare(*dems, direction="vertical"))
    assert (summary["sliding"], summary["net_volume_m3"]) == (False, pytest.approx(8 * np.pi, rel=0.02))


@pytest.mark.parametrize(("kind", "radius", "denser"), [("dem", 3, 1), ("dem", 6, 1), ("scan", 6, 1), ("scan", 6, 5)])
def test_a_heap_of_a_few_dozen_distant_points_is_no_clutter(tmp_path, kind, radius, denser):
    """The earlier scan may be `denser`."""

    def written(k):
        def heights(x, y):
            return 0.02 * x + k * dome(x, y, (20.3, 19.6), radius) + np.random.default_rng(k).normal(0, 0.005, len(x))

        if kind == "dem":
            return write_dem(tmp_path / f"{k}.tif", heights, 1, 40)
        return write_ground_scan(tmp_path / f"{k}.las", heights, 1600 * (1 if k else denser), k, 0, 40)

    summary = splinedeform.summarize(splinedeform.compare(written(0), written(1), direction="vertical"))
    assert summary["net_volume_m3"] == pytest.approx(np.pi * radius**2 / 4, rel=0.15)
    assert summary["later"]["points_rejected"] < 3
