"""Scenes on which a map is easily worse than M3C2's: striped noise, ripples, very rough ground and rough change."""

from dataclasses import replace

import numpy as np

#: M3C2's lowest RMSE at seed 1 with 400,000 points, from the scorer's `m3c2` command.
M3C2_RMSE_MM = {"stripes": 0.3742, "ripples": 1.5863, "boulders": 3.9125, "churned": 2.0825}


def hard_scenes(scenes) -> dict:
    """`scenes` is the simulator's module."""
    rng, size = np.random.default_rng(31), (20, 12)
    wander, stones, grit, loss = (scenes.random_field(size, (each, each), rng) for each in (3, 0.25, 0.05, 0.4))
    waves = [(rng.normal(0, 2 * np.pi / 0.4 / np.sqrt(2), 2), rng.uniform(0, 7)) for _ in range(60)]

    def bowl(s, t):
        return scenes.bump(s, t, (13, 6), (5, 4))

    def ripples(s, t, shift):
        return 0.006 * np.sin(2 * np.pi * (s + 0.15 * wander(s, t) + shift * (s > 6)) / 0.35)

    radii = (0.04, 0.06, 0.1, 0.2, 0.4)
    level = scenes.Scene(size, scenes.plane(25, 0), (9, 8, 12), lambda s, t: -0.005 * bowl(s, t), m3c2_radii=radii)
    return {
        "stripes": replace(level, correlated=0.0015, correlation_length=(0.05, 4), m3c2_radii=(0.2, 0.4, 0.8, 1.6)),
        "ripples": replace(
            level,
            relief=lambda s, t: ripples(s, t, 0),
            deformation=lambda s, t: ripples(s, t, 0.08) - ripples(s, t, 0),
            white=0.003,
        ),
        "boulders": replace(
            level,
            relief=lambda s, t: 0.06 * np.abs(stones(s, t)) + 0.01 * grit(s, t),
            deformation=lambda s, t: -0.02 * bowl(s, t) - 0.03 * np.maximum(loss(s, t) - 1, 0) * (s < 6),
            white=0.004,
        ),
        "churned": replace(
            level, deformation=lambda s, t: sum(np.cos(k[0] * s + k[1] * t + at) for k, at in waves) * 0.01 / 30**0.5
        ),
    }
