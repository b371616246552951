from dataclasses import replace

import numpy as np
import pytest
import shapely
from simulated import SLAB, TOWER, dome, nothing, square

import splinedeform
from splinedeform.core.monitoring.zones import find_zones
from splinedeform.core.products.polygons import footprint

BOTH = SLAB.but(change=lambda a, b: -0.008 * dome(a, b, (6.5, 4), 3) + 0.02 * square(a, b, (1.5, 6), 1))


@pytest.fixture(scope="module")
def pair():
    return BOTH.surfaces(40_000)


def test_zones_have_the_true_areas_peaks_and_volumes(pair):
    result = splinedeform.difference(*pair)
    summary = splinedeform.summarize(result)
    bowl, block = summary["zones"]
    assert (bowl["direction"], block["direction"]) == ("away", "towards")
    assert bowl["peak_m"] == pytest.approx(-0.008, abs=0.0005)
    assert (block["area_m2"], block["peak_m"]) == pytest.approx((1, 0.02), rel=0.15)
    assert summary["loss_volume_m3"] == pytest.approx(-0.008 * np.pi * 9 / 4, abs=1.5 * summary["loss_volume_lod95_m3"])
    assert summary["gain_volume_m3"] == pytest.approx(0.02, rel=0.08)
    assert summary["loss_volume_lod95_m3"] < 0.003
    polygons = shapely.from_wkb(result.zone_layers.main.geometries)
    assert shapely.is_valid(polygons).all()
    assert shapely.contains_xy(polygons[1], block["x"], block["y"])


def test_limits_are_judged_apart_from_significance(pair):
    summary = splinedeform.summarize(splinedeform.difference(*pair, warning=0.005, alarm=0.015))
    assert [each["limit_reached"] for each in summary["zones"]] == ["warning", "alarm"]
    vague = splinedeform.summarize(splinedeform.difference(*pair, warning=0.005, alarm=0.03, registration_error=0.02))
    assert (vague["significant_share"], vague["limit_reached"]) == (0, "warning")
    assert vague["limits"]["alarm"]["area_m2"] == 0 < vague["limits"]["alarm"]["possible_area_m2"]


def test_a_cell_on_a_step_is_not_the_peak_of_a_zone_that_the_map_otherwise_hides(pair):
    result = splinedeform.difference(*pair)
    (name, change), bowl = *result.sheets.items(), result.zones[0]
    stray = np.zeros(change.chance.shape, dtype=bool)
    stray.flat[bowl.cells[0]] = True
    vague = replace(
        change,
        observations=replace(change.observations, step_variance=1e-4 * stray),
        deformation=np.where(stray, -0.05, change.deformation),
        lod95=np.full(stray.shape, 0.03),
        chance=np.where(stray, 1, change.chance),
    )
    zone = find_zones(replace(result.change, sheets={name: vague}))[0]
    assert (zone.masked, zone.peak) == (True, pytest.approx(-0.008, abs=0.0005))


def test_nothing_moving_has_no_zones():
    assert not splinedeform.difference(*SLAB.but(change=nothing, correlated=0.001).surfaces(20_000)).zones


def test_a_zone_across_a_tubes_seam_is_one_zone():
    north = TOWER.but(change=lambda a, b: 0.01 * dome(a, b, (3 * np.pi, 15), 6))
    result = splinedeform.difference(*north.surfaces(40_000))
    assert (len(result.zones), shapely.get_num_geometries(shapely.from_wkb(result.zone_layers.main.geometries[0]))) == (
        1,
        2,
    )


def test_the_footprint_of_a_ceiling_has_no_pinholes():
    (rings,) = footprint(np.mgrid[0:60, 0:60].reshape(2, -1).T * 0.107, 0.1)
    assert len(rings) == 1
