import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from simulated import SITE, SLAB, TUNNEL, dome, nothing, surfaces

import splinedeform
from splinedeform import Polygons, SplineDeformError

FLAT = SLAB.but(relief=nothing)
WEST = Polygons([[SITE[:2] + np.array([[-1, -1], [2.9, -1], [2.9, 9], [-1, 9]])]], name="west")


def misregistered(structure, shift, turn=(0, 0, 0), count=40_000):
    later = structure.scan(1, count)
    centre = later.mean(axis=0)
    return surfaces([structure.scan(0, count), centre + Rotation.from_rotvec(turn).apply(later - centre) + shift])


@pytest.fixture(scope="module")
def tilted():
    return misregistered(FLAT, (0, 0, 0.005), (0.0004, -0.0003, 0))


def motions(rigid):
    return {each["name"]: each["value"] for each in rigid["motions"]}


def test_a_real_tilt_is_reported_and_never_removed_unasked():
    summary = splinedeform.summarize(
        splinedeform.difference(*misregistered(FLAT.but(change=nothing), (0, 0, 0.005), (0.0004, 0, 0)))
    )
    assert summary["median_deformation_m"] == pytest.approx(0.005, abs=1e-4)
    assert summary["datum"] == {"checked": False, "aligned": False}
    assert motions(summary["rigid"])["shift along the vertical"] == pytest.approx(0.005, abs=1e-4)
    assert motions(summary["rigid"])["rotation about east"] == pytest.approx(0.0004, abs=3e-5)
    assert summary["rigid"]["unobservable"] == ["shift along east", "shift along north", "rotation about the vertical"]
    assert summary["rigid"]["distortion_rms_m"] < 1e-4


def test_a_straight_tube_cannot_show_a_shift_along_its_axis():
    pipe = TUNNEL.but(form=lambda a, b: (a, 3 * np.cos(b / 3), -3 * np.sin(b / 3)), change=nothing, relief=nothing)
    rigid = splinedeform.summarize(splinedeform.difference(*misregistered(pipe, (0.003, 0.002, -0.004))))["rigid"]
    assert rigid["unobservable"] == ["shift along the axis", "rotation about the axis"]
    shift = sum(np.multiply(each["axis"], each["value"] or 0) for each in rigid["motions"][:3])
    np.testing.assert_allclose(shift, [0, 0.002, -0.004], atol=1e-4)


@pytest.mark.parametrize("stable", [WEST, "auto"])
def test_aligning_on_the_stable_area_leaves_the_real_movement(tilted, stable):
    result = splinedeform.difference(*tilted, stable=stable, align=True)
    _, error, lod95 = FLAT.errors(result)
    assert np.abs(error).mean() < 0.00015
    assert np.mean(np.abs(error) < lod95) > 0.92
    assert motions(splinedeform.summarize(result)["datum"]["alignment"])["rotation about east"] == pytest.approx(
        0.0004, abs=4e-5
    )


def test_a_faint_bowl_is_not_taken_for_stable_ground():
    faint = FLAT.but(change=lambda a, b: 0.25 * FLAT.change(a, b))
    result = splinedeform.difference(*faint.surfaces(30_000), stable="auto")
    assert result.moved
    assert np.nanmedian(result.lod95) < 0.0003


def test_a_bias_on_the_stable_area_widens_the_bars_and_stays_in_the_map(tilted):
    result = splinedeform.difference(*tilted, stable=WEST)
    assert result.datum.bias == pytest.approx(0.005 - 0.0003 * 3.55, abs=2e-4)
    assert result.datum.share == pytest.approx(0.29, abs=0.02)
    assert np.mean(result.significant[result.datum.stable["ground"]] != 0) <= 0.05
    assert np.nanmedian(result.deformation) > 0.003


def test_relief_lets_a_horizontal_shift_be_removed():
    hilly = SLAB.but(
        relief=lambda a, b: 0.15 * np.sin(2 * a) * np.cos(1.5 * b), change=lambda a, b: 0.01 * dome(a, b, (7, 4), 1.5)
    )
    pair = misregistered(hilly, (0.02, -0.01, 0.003))
    result = splinedeform.difference(*pair, stable="auto", align=True)
    shift = sum(np.multiply(each.axis, each.value) for each in result.datum.alignment.motions[:3])
    np.testing.assert_allclose(shift, [0.02, -0.01, 0.003], atol=5e-4)
    assert len(result.zones) == 1


def test_a_stated_registration_error_explains_an_offset():
    pair = misregistered(FLAT.but(change=nothing), (0, 0, 0.002))
    assert splinedeform.difference(*pair).moved
    result = splinedeform.difference(*pair, registration_error=0.002)
    assert not result.moved
    assert np.nanmin(result.lod95) >= 1.96 * 0.002


def test_a_stable_area_beside_the_scans_is_refused(tilted):
    with pytest.raises(SplineDeformError, match=r"stable area \(far\) covers almost nothing"):
        splinedeform.difference(*tilted, stable=Polygons([[WEST.rings[0][0] + 500]], name="far"))
