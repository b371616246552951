import json
import shutil
from datetime import datetime, timedelta

import laspy
import numpy as np
import pytest
import rasterio
from distributed import Client
from simulated import SITE, SLAB, dome, surfaces, write_las

import splinedeform
from splinedeform import SplineDeformError
from splinedeform.core.base.dates import date_in, parse_date

YEARS = np.array([0, 0.7, 1.5, 3.1, 4])
DATES = [datetime(2020, 1, 1) + timedelta(days=round(365.25 * each)) for each in YEARS]
COURSES = {
    "steady": YEARS / 2,
    "accelerating": YEARS**2 / 8,
    "step": 1.0 * (YEARS > 2),
    "none": 0 * YEARS,
    "slowing": 1.5 - 1.5 * np.exp(-YEARS / 2),
}


def campaign(amounts, structures=(SLAB,) * 5, **options):
    scans = [each.scan(amount, 8000, seed) for seed, (each, amount) in enumerate(zip(structures, amounts))]
    return splinedeform.series(surfaces(scans), dates=DATES[: len(scans)], **options)


@pytest.mark.parametrize("behaviour", COURSES)
def test_the_course_is_recognised_and_the_mean_rate_recovered(behaviour):
    series = campaign(COURSES[behaviour])
    summary, points = splinedeform.summarize(series), series.points
    assert (summary["behaviour"], summary["moved"]) == (behaviour, behaviour != "none")
    error = points.attributes["rate"] - np.polyfit(YEARS, COURSES[behaviour], 1)[0] * SLAB.truth(points.xyz)
    assert np.sqrt(np.mean(error**2)) < 0.00008
    assert np.mean(np.abs(error) < points.attributes["lod95"]) > 0.88
    if behaviour == "step":
        assert summary["areas"][0]["step_between"] == [each.date().isoformat() for each in DATES[2:4]]
    if behaviour == "accelerating":
        assert np.nanmin(series.at(datetime(2022, 1, 1)).deformation) == pytest.approx(-0.004, abs=0.0004)


@pytest.mark.parametrize(("behaviour", "align"), [("none", False), ("steady", False), ("steady", True)])
def test_each_epoch_has_its_own_registration_error(behaviour, align):
    lifts = np.outer([0, 0.002, -0.001, 0.0015, 0.003], [0, 0, 1])
    scans = [SLAB.scan(amount, 8000, seed) + lifts[seed] for seed, amount in enumerate(COURSES[behaviour])]
    series = splinedeform.series(surfaces(scans), dates=DATES, align=align)
    error = series.points.attributes["rate"] - COURSES[behaviour][-1] / 4 * SLAB.truth(series.points.xyz)
    assert series.behaviour == behaviour
    assert np.mean(np.abs(error) < series.points.attributes["lod95"]) > 0.9
    assert np.abs(error).mean() < 0.0001
    assert splinedeform.summarize(series)["series_datum"]["kind"] == "stable part"


def test_an_epoch_that_saw_half_the_bowl_does_not_bend_the_course():
    half = SLAB.but(hidden=lambda a, b: a + b > 10)
    series = campaign(COURSES["steady"], (SLAB, SLAB, half, SLAB, half))
    assert series.behaviour == "steady"
    assert np.isfinite(series.rate.deformation).mean() > 0.95 > np.isfinite(series.baseline[1].deformation).mean()
    assert np.std(series.points.attributes["rate"] - SLAB.truth(series.points.xyz) / 2) < 0.0001


def test_a_poor_baseline_counts_once():
    """Taken as independent, the differences would all carry its noise into the rate."""
    series = campaign(COURSES["steady"], (SLAB.but(noise=0.02), *(SLAB,) * 4))
    rate_error = np.std(series.points.attributes["rate"] - SLAB.truth(series.points.xyz) / 2)
    first_to_last = series.baseline[-1].deformation[np.isfinite(series.rate.deformation)] / 4
    assert rate_error < np.nanstd(first_to_last - SLAB.truth(series.points.xyz) / 2) / 2
    assert np.nanmedian(series.rate.lod95) < np.nanmedian(series.baseline[-1].lod95) / 4 / 2


def test_areas_with_different_courses_are_told_apart():
    def structure(at):
        return SLAB.but(
            change=lambda a, b: (
                -0.003 * YEARS[at] * dome(a, b, (7, 4), 2.5) + 0.008 * (at > 1) * dome(a, b, (2, 4), 1.5)
            )
        )

    assert [each.timeline.behaviour for each in campaign([1] * 5, map(structure, range(5))).areas] == ["steady", "step"]


@pytest.fixture(scope="module")
def delivered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    files = [
        write_las(folder / f"slab_{date:%Y%m%d}.laz", SLAB.scan(years / 2, 5000))
        for date, years in zip(DATES[:4], YEARS)
    ]
    return files, folder / "out", splinedeform.series(files[2::-1], folder / "out")


def test_the_files_hold_the_rate_and_each_epochs_change(delivered):
    files, out, _ = delivered
    cloud = laspy.read(out / "rate.laz")
    assert np.std(cloud["rate"] - SLAB.truth(cloud.xyz) / 2) < 0.0003
    with rasterio.open(out / "rate.tif") as rate, rasterio.open(out / "baseline" / "2021-07-02.tif") as change:
        assert rate.descriptions[:2] == ("rate", "lod95")
        np.testing.assert_array_equal(
            change.read(1), splinedeform.compare(files[0], files[2]).raster.bands["deformation"]
        )


def test_adding_an_epoch_reads_no_old_cloud_and_changes_no_old_map(delivered, tmp_path):
    files, out, _ = delivered
    grown = shutil.copytree(out, tmp_path / "out")
    splinedeform.series([grown / "surfaces", shutil.copy(files[3], tmp_path / "new.laz")], grown, dates=[DATES[3]])
    assert len(json.loads((grown / "summary.json").read_text())["epochs"]) == 4
    for old in (*out.glob("baseline/*"), *out.glob("previous/*"), *out.glob("surfaces/**/*.*")):
        assert (grown / old.relative_to(out)).read_bytes() == old.read_bytes()


def test_a_later_epoch_is_judged_as_the_earlier_ones_were(delivered, tmp_path):
    files, _, _ = delivered
    splinedeform.series(files[:2], tmp_path, stable="auto", align=True, alarm=0.003)
    (first,) = tmp_path.glob("baseline/*")
    before = first.read_bytes()
    assert (
        splinedeform.summarize(splinedeform.series([tmp_path / "surfaces", files[2]], tmp_path))["limit_reached"]
        == "alarm"
    )
    assert first.read_bytes() == before
    with pytest.raises(SplineDeformError, match="another 'registration_error'"):
        splinedeform.series([tmp_path / "surfaces", files[3]], tmp_path, registration_error=0.01)
    with pytest.raises(SplineDeformError, match="which this one lacks"):
        splinedeform.series([files[0], files[3]], tmp_path)


def test_epochs_in_a_row_need_not_overlap_and_a_step_is_not_guessed_where_none_saw_it():
    west, east = SLAB.but(hidden=lambda a, b: a > 4), SLAB.but(hidden=lambda a, b: a < 4.5)
    series = campaign(COURSES["step"], (SLAB, west, east, east, east))
    assert (series.behaviour, series.previous[1]) == ("step", None)
    rate, west = series.points.attributes["rate"], series.points.xyz[:, 0] < SITE[0] + 4
    assert np.count_nonzero(west) > 500
    assert np.mean(np.abs(rate[west]) < series.points.attributes["lod95"][west]) > 0.9


def test_a_dask_cluster_gives_the_same_result(delivered):
    files, _, expected = delivered
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        series = splinedeform.series(files[:3], executor=client.get_executor())
    np.testing.assert_allclose(series.rate.deformation, expected.rate.deformation, atol=1e-8)
    np.testing.assert_allclose(series.previous[1].lod95, expected.previous[1].lod95, atol=1e-8)


@pytest.mark.parametrize(
    ("dates", "cause"),
    [
        (None, "holds no date"),
        (["2024-01-01"], "1 dates"),
        (["2024-01-01"] * 2, "same date"),
        (["01/02/2024", "2025-01-01"], "ambiguous"),
    ],
)
def test_doubtful_dates_are_refused(slab_files, dates, cause):
    with pytest.raises(SplineDeformError, match=cause):
        splinedeform.series(slab_files, dates=dates)


def test_dates_in_names_and_text():
    assert (
        date_in("dam_2024-03-01_v2.laz") == date_in("20240301.LAS") == parse_date("01.03.2024") == datetime(2024, 3, 1)
    )
    assert (
        date_in("scan_20240301_143005.laz")
        == parse_date("2024-03-01T15:30:05+01:00")
        == datetime(2024, 3, 1, 14, 30, 5)
    )
    for name in ("2024-03-01_to_2025-03-01.laz", "01-03-2024.laz", "tile_20245678.laz"):
        with pytest.raises(SplineDeformError, match="dates"):
            date_in(name)
