"""The search for the stable part, on differences that are made directly."""

import numpy as np
import pytest

from splinedeform.core.cells.observations import Observations
from splinedeform.core.registration.assumption import Assumption, Mode
from splinedeform.core.registration.ceilings import Ceilings
from splinedeform.core.registration.offset import Offset
from splinedeform.core.registration.search import Trials
from splinedeform.core.registration.squares import Squares
from splinedeform.core.registration.stable import held_part, posed_part, stable_part
from splinedeform.core.splines.grid import Grid

GRID, NOISE = Grid((0, 0), (0.3, 0.3), (100, 34)), 0.002
X, Y = np.meshgrid(*(GRID.centres(k) - GRID.extent[k] / 2 for k in (0, 1)), indexing="ij")
RESPONSES = np.stack([0 * X, 0 * X, 1 + 0 * X, Y / Y.std(), -X / X.std(), 0 * X], axis=2)


def trials(change, seed=0, offset=NOISE):
    value, weight = change + np.random.default_rng(seed).normal(0, NOISE, GRID.shape), np.full(GRID.shape, NOISE**-2)
    observed = Observations(GRID, value, weight, weight > 0, 0 * X, NOISE)
    return Trials.of(Squares.of({"deck": observed}, {"deck": RESPONSES}), Ceilings(offset, NOISE))


def bend(height, reach):
    return height * np.maximum(1 - (X / reach) ** 2, 0) * (1 + Y / 15)


@pytest.mark.parametrize("seed", range(4))
def test_the_margin_beside_a_bend_does_not_cost_its_still_ends_their_place(seed):
    part = stable_part(trials(bend(0.1, 11.5), seed))
    assert part.share == pytest.approx(0.16, abs=0.02)
    assert part.motion.amounts == pytest.approx(0, abs=3 * NOISE / np.sqrt(0.16 * GRID.size))


@pytest.mark.parametrize("seed", range(3))
def test_a_flank_that_cannot_count_does_not_displace_the_smaller_ends_that_can(seed):
    change = bend(0.015, 11)
    part = held_part(trials(change - change.mean(), seed, offset=0.0075))
    assert part.motion.amounts[2:5] == pytest.approx([-change.mean(), 0, 0], abs=NOISE / 4)


def test_a_pose_from_far_away_does_not_make_the_flank_of_a_trough_stable():
    trough = -0.03 * np.exp(-((X / 9) ** 2))
    part = posed_part(trials(trough - trough.mean()), np.full(6, 100.0))
    assert part.share == pytest.approx(1)
    assert part.size(part.motion.amounts) < NOISE / 10


@pytest.mark.parametrize("road_shifts", [True, False])
def test_a_few_bad_squares_of_a_road_do_not_contradict_the_shift_of_a_wall_but_its_camber_does(road_shifts):
    rng, weight, shift = np.random.default_rng(0), np.full(GRID.shape, 1e-4**-2), 0.005
    responses = {"road": RESPONSES.copy(), "wall": np.zeros_like(RESPONSES)}
    responses["road"][..., 1], responses["wall"][..., 1] = 0.02 * np.sign(Y), 1
    rut = -1e-4 * np.sign(Y) * (np.abs(X) < 3)
    observed = {
        name: Observations(GRID, value + rng.normal(0, 1e-4, GRID.shape), weight, weight > 0, 0 * X, 1e-4)
        for name, value in (("road", road_shifts * shift * responses["road"][..., 1] + rut), ("wall", shift))
    }
    ceilings, given = Ceilings(0.001, 0.0005, stations=0.0007, tails=4), Assumption(Mode.FOUND, None, False, "")
    offset = Offset.of(observed, None, Squares.of(observed, responses), given, ceilings, np.zeros(6))
    assert (offset.stable["road"].all(), offset.stable["wall"].any(), offset.rigid) == (True, False, road_shifts)
    assert offset.onward.amounts[1] == pytest.approx(shift * road_shifts, abs=5e-4 * (2 - road_shifts))
