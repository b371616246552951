"""What a plain difference shows clearly, the map shows too."""

import numpy as np
import pytest
from scanned import compared
from simulated import Structure, flat

import splinedeform

GROUND = Structure((8, 8), flat(0, 0))


def test_a_change_that_is_rough_within_the_cells_is_no_noise():
    rough = GROUND.but(change=lambda a, b: 0.02 * np.sin(2 * np.pi * a / 0.55) * np.sin(2 * np.pi * b / 0.55))
    assert splinedeform.difference(*rough.surfaces(10_000)).verdict == "moved"


@pytest.mark.parametrize(
    ("change", "volume"),
    [
        (lambda a, b: np.maximum(1 - np.hypot(a - 4, b - 4) / 3, 0), 3 * np.pi),
        (lambda a, b: np.maximum(1 - np.abs(a - 4 + 0.2 * (b - 4)) / 2, 0), 16),
    ],
    ids=["heap", "crest"],
)
def test_heaps_and_crests_keep_their_height_and_their_volume(change, volume):
    (zone,) = splinedeform.difference(*GROUND.but(change=change).surfaces(20_000, kind="horizontal")).zones
    assert (zone.peak, zone.volume) == pytest.approx((1, volume), rel=0.03)


def test_a_narrow_ditch_is_no_clutter():
    ditch = GROUND.but(change=lambda a, b: -0.08 * np.maximum(1 - np.abs(a - 0.3 * b - 3) / 0.12, 0))
    result = splinedeform.difference(*ditch.surfaces(26_000))
    assert sum(each.volume for each in result.zones) == pytest.approx(-0.08 * 0.12 * 8, rel=0.1)


def test_scan_lines_that_miss_each_other_on_curved_ground_are_no_movement():
    rng, hilly = np.random.default_rng(0), GROUND.but(relief=lambda a, b: 0.1 * np.sin(3 * a) * np.cos(2 * b))

    def scan(k):
        a, b = 0.4 * (rng.integers(0, 20, 10_000) + k / 2), rng.uniform(0, 8, 10_000)
        return hilly.at(a, b, hilly.relief(a, b) + rng.normal(0, 0.002, len(a)))

    assert not compared(scan(0), scan(1)).moved
