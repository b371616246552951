import numpy as np
import pytest
from simulated import SITE, dome, surfaces, write_las
from unregistered import waves

import splinedeform
from splinedeform import Polygons
from splinedeform.core.report.pages import comparison_page

HILLS = waves(np.random.default_rng(0), 1.5, 90)


def slump(x, y):
    return -0.08 * dome(x, y, (25, -20), 25)


def flight(seed, slumped=0, domed=0):
    """Rolling ground of 160 m. A domed survey is 150 mm higher in its middle than 80 m away, and 300 ppm too large."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(-80, 80, (2, 30_000))
    true = np.column_stack([x, y, HILLS(x, y) + slumped * slump(x, y) + rng.normal(0, 0.015, len(x))])
    return SITE + true, SITE + (true + np.outer(domed * 0.15 * (1 - (x**2 + y**2) / 80**2), [0, 0, 1])) * (
        1 + domed * 3e-4
    )


@pytest.fixture(scope="module")
def pair():
    return surfaces([flight(0)[1], flight(1, 1, 1)[1]])


def errors(result):
    x, y, _ = (result.points.xyz - SITE).T
    return np.abs(result.points.attributes["deformation"] - slump(x, y)), result.points.attributes["lod95"]


def test_the_dome_and_the_scale_go_and_the_slump_stays(pair):
    result = splinedeform.difference(*pair, align=True, distortion="dome")
    summary, (error, lod95) = splinedeform.summarize(result), errors(result)
    assert [each["peak_m"] for each in summary["zones"]] == [pytest.approx(-0.08, abs=0.004)]
    assert np.quantile(error, 0.99) < 0.004
    assert np.mean(error < lod95) > 0.93
    motion = summary["datum"]["alignment"]
    assert motion["scale_ppm"] == pytest.approx(-300, abs=1.5 * motion["scale_lod95_ppm"])
    assert motion["dome"]["heights_m"] == pytest.approx(
        [0.15 * (motion["dome"]["radius_m"] / 80) ** 2, 0, 0], abs=0.003
    )
    true, seen = flight(1, 1, 1)
    assert np.abs(result.whole_alignment.applied(seen) - true)[:, 2].max() < 0.004
    assert "A dome was taken out" in comparison_page(result)


def test_a_high_dome_does_not_pass_for_a_scale(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dome").mkdir()  # a folder that is named like the option's value is no input
    files = write_las(tmp_path / "a.las", flight(0)[1]), write_las(tmp_path / "b.las", flight(1, 1, 15)[1])
    result = splinedeform.compare(*files, align=True, distortion="dome", write_aligned="dome/aligned.las")
    assert np.quantile(errors(result)[0], 0.99) < 0.01  # of a dome of 2.25 m
    assert splinedeform.summarize(result)["datum"]["alignment"]["scale_ppm"] == pytest.approx(-4480, abs=100)


def test_a_stable_area_at_one_side_says_little_of_a_dome_and_the_bars_show_it(pair):
    west = Polygons([[SITE[:2] + np.array([[-80, -30], [-40, -30], [-40, 30], [-80, 30]])]])
    result = splinedeform.difference(*pair, align=True, distortion="dome", stable=west)
    (error, lod95), x = errors(result), result.points.xyz[:, 0] - SITE[0]
    assert np.mean(error < lod95) > 0.9
    assert np.median(lod95[x > 60]) > 5 * np.median(lod95[x < -40])


def test_without_the_option_a_dome_is_named_and_a_slump_is_not(pair):
    assert "The pattern looks like a dome" in comparison_page(splinedeform.difference(*pair))
    assert splinedeform.difference(*surfaces([flight(0)[1], flight(1, 1)[1]])).change.dome is None


def test_track_takes_neither_the_dome_nor_the_scale_for_a_movement(pair):
    result = splinedeform.track(*pair, align=True, distortion="dome")
    x, y, _ = np.moveaxis(pair[0].frame.sheet.place_cells(pair[0].frame.grid, pair[0].spline) - SITE, 2, 0)
    assert np.nanquantile(np.linalg.norm(result.vectors, axis=0)[slump(x, y) == 0], 0.9) < 0.004
