import json
from pathlib import Path

import numpy as np
import pytest
from simulated import SITE, SLAB, TUNNEL, write_las

import splinedeform
from splinedeform import SplineDeformError


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    pair, folder = TUNNEL.surfaces(15_000), tmp_path_factory.mktemp("saved")
    for k, each in enumerate(pair):
        splinedeform.save(each, folder / f"{k}.npz")
    return pair, folder


def test_saved_surfaces_give_the_same_comparison(saved):
    pair, folder = saved
    again = splinedeform.difference(folder / "0.npz", folder / "1.npz")
    assert splinedeform.summarize(again) == splinedeform.summarize(splinedeform.difference(*pair))


@pytest.mark.parametrize(
    "damage", [lambda data: data[:5000], lambda data: data[:9000] + bytes(4000) + data[13_000:], lambda data: b"text"]
)
def test_a_damaged_file_is_named(saved, tmp_path, damage):
    (tmp_path / "bad.npz").write_bytes(damage((saved[1] / "0.npz").read_bytes()))
    with pytest.raises(SplineDeformError, match=r"bad\.npz is damaged"):
        splinedeform.load(tmp_path / "bad.npz")


def test_a_newer_format_asks_for_an_update(saved, tmp_path):
    with np.load(saved[1] / "0.npz") as file:
        header = json.loads(str(file["header"])) | {"version": 99}
    np.savez(tmp_path / "new.npz", header=json.dumps(header))
    with pytest.raises(SplineDeformError, match="newer SplineDeform"):
        splinedeform.load(tmp_path / "new.npz")


def test_pickles_are_never_loaded(tmp_path):
    np.savez(tmp_path / "pickle.npz", header=np.array({"version": 1}, dtype=object))
    with pytest.raises(SplineDeformError, match="damaged"):
        splinedeform.load(tmp_path / "pickle.npz")


def test_files_of_format_1_open_whole():
    """A tube that closed in by 10 mm, and a slab that sank by 10 mm in two years. Never write these files anew."""
    folder = Path(__file__).with_name("format1")
    result = splinedeform.difference(folder / "tube-earlier.npz", folder / "tube-later.npz")
    assert (result.frame.kind, result.earlier.points) == ("tube", 1500)
    assert np.nanmedian(result.deformation) == pytest.approx(0.01, abs=0.001)
    record = splinedeform.load(folder / "rate.npz")
    assert record.frame.identity == splinedeform.load(folder / "frame.npz").identity
    assert record.labels == ["2024-01-01", "2026-01-01"]
    assert (np.nanmedian(record.sheet.changes[0, 0]), np.nanmedian(record.sheet.rate[0])) == pytest.approx(
        (-0.01, -0.005), rel=0.05
    )


def test_a_surface_of_format_1_is_a_site_of_one_sheet_that_takes_a_new_epoch(tmp_path):
    old = splinedeform.load(Path(__file__).with_name("format1") / "tube-earlier.npz")
    (frame,), rng = old.site.frames, np.random.default_rng(0)
    u, v = rng.uniform(0, np.reshape(frame.domain.extent, (2, 1)), (2, 4000))
    xyz = frame.place(u, v, old.spline(u, v) + 0.02 + rng.normal(0, 0.001, 4000)).T
    splinedeform.save(old, tmp_path / "again.npz")
    new = splinedeform.fit(write_las(tmp_path / "new.las", xyz, frame.reference.wkt), frame=tmp_path / "again.npz")
    assert np.nanmedian(splinedeform.difference(old, new).deformation) == pytest.approx(0.02, abs=0.001)
    with np.load(tmp_path / "again.npz") as file:
        assert json.loads(str(file["header"]))["version"] == 6
        np.testing.assert_array_equal(file["sheet1_cell_count"], old.sheet.cells.count)


def test_files_of_format_2_open_whole(tmp_path):
    """Two scans of a still yard, with the settings of their series. Never write these files anew."""
    folder = Path(__file__).with_name("format2")
    record, series = splinedeform.load(folder / "rate.npz"), splinedeform.series([folder / "surfaces"])
    assert list(record.sheets) == ["ground", "wall"]
    assert splinedeform.summarize(record)["measured_area_m2"] == pytest.approx(153.2, abs=0.1)
    fitted, (stored, lod95) = series.baseline[0].sheets["wall"], record.sheets["wall"].changes[0]
    np.testing.assert_array_equal(
        *map(np.isfinite, (series.rate.sheets["wall"].deformation, record.sheets["wall"].rate[0]))
    )
    np.testing.assert_array_equal(np.isfinite(fitted.deformation), np.isfinite(stored))
    assert np.nanmax(np.abs(fitted.deformation - stored) / lod95) < 0.5
    assert splinedeform.summarize(series)["limits"]["alarm"]["limit_m"] == 0.01


def test_files_of_format_3_open_whole():
    """A bowl of 20 mm, from two stations that are 2 mm apart in level. Never write these files anew."""
    folder = Path(__file__).with_name("format3")
    result = splinedeform.difference(folder / "earlier.npz", folder / "later.npz")
    assert (result.earlier.stations.count, result.earlier.points) == (2, 2400)
    assert result.earlier.stations.misfit == pytest.approx(0.002 / np.sqrt(2), rel=0.1)
    assert [each.peak for each in result.zones] == [pytest.approx(-0.02, abs=0.002)]


def test_files_of_format_4_open_whole():
    """A bowl of 20 mm. Never write these files anew."""
    folder = Path(__file__).with_name("format4")
    result = splinedeform.difference(folder / "earlier.npz", folder / "later.npz")
    assert (result.earlier.points, result.later.viewpoints.shape) == (1200, (0, 3))
    assert [each.peak for each in result.zones] == [pytest.approx(-0.02, abs=0.002)]


def test_a_result_of_format_5_opens_whole_and_keeps_its_limit():
    """A bowl of 8 mm, with an alarm limit of 5 mm. Never write this file anew."""
    file = Path(__file__).with_name("format5") / "deformation.npz"
    places = splinedeform.Places(["bowl", "rim"], [SITE[None, :2] + each for each in ([6, 4], [1, 1])])
    table = splinedeform.sample(file, places).table
    assert (table["limit_reached"].tolist(), table["state"][0]) == (["alarm", "none"], "away")
    with np.load(file) as stored:
        np.testing.assert_array_equal(splinedeform.load(file).sheet.changes[:, 0], stored["sheet1_deformation"])


def test_what_the_overlaps_showed_is_saved(tmp_path):
    xyz, station = SLAB.scan(0, 8000), 1 + np.arange(8000) % 2
    xyz[:, 2] += (station == 1) * 0.002 * np.cos(xyz[:, 0])
    surface = splinedeform.fit(write_las(tmp_path / "a.las", xyz, point_source_id=station))
    splinedeform.save(surface, tmp_path / "a.npz")
    stations = splinedeform.load(tmp_path / "a.npz").stations
    assert (stations.distortion, stations.overlap) == (surface.stations.distortion, surface.stations.overlap)
    assert (stations.distortion, stations.overlap) == pytest.approx((0.001, 1), rel=0.25)


def test_a_loaded_result_has_a_summary(slab_result, tmp_path):
    splinedeform.save(slab_result.record, tmp_path / "a.npz")
    loaded, fresh = splinedeform.summarize(splinedeform.load(tmp_path / "a.npz")), splinedeform.summarize(slab_result)
    for name in ("verdict", "median_deformation_m", "median_lod95_m", "measured_area_m2", "significant_share"):
        assert loaded[name] == pytest.approx(fresh[name])
