"""Long series of scans with a known history. Each scan is misregistered by 1.5 mm and 10 arc seconds an axis."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from .clouds import ORIGIN, Array, write_cloud
from .fields import box, bump, plane, random_field, zero
from .scenes import Scene

START = date(2024, 1, 10)


@dataclass(frozen=True)
class Fall:
    day: date  # of the first scan that shows it
    volume: float
    place: Array


@dataclass(frozen=True)
class RockFace:
    files: list[Path]
    falls: list[Fall]
    failure: date | None


@dataclass(frozen=True)
class Dam:
    files: list[Path]
    loads: Path
    crest: Array
    drift: float  # at `crest`, in metres a year


def rock_face(folder: Path, seed: int, epochs: int = 60, calm: bool = False) -> RockFace:
    """A rock face, scanned daily.

    Blocks fall, three days are foggy, and a slab creeps towards failure a week after the last scan. When `calm`,
    nothing falls, and the slab creeps steadily.
    """
    rng, size, failure = np.random.default_rng(seed), (30, 15), epochs + 6
    coarse, fine = (random_field(size, (length, length), rng) for length in (3, 0.5))
    face, files = Scene(size, plane(25, 78), (30, -40, 0), zero), []
    volumes = np.minimum(0.003 * rng.uniform(size=0 if calm else 70) ** (-1 / 0.7), 2)
    radii = (volumes / 0.55) ** (1 / 3)  # of a paraboloid that is 0.35 of its radius deep
    days = rng.integers(1, epochs, volumes.size)
    places = rng.uniform([1.6, 1.6], [19, 13.4], (volumes.size, 2))
    foggy = rng.choice(np.arange(3, epochs - 3), min(3, epochs // 10), replace=False)
    for day in range(epochs):
        s, t = face.sample(90_000, rng, 0.5)
        offset = 0.15 * coarse(s, t) + 0.03 * fine(s, t) + 0.004 * rng.standard_t(5, s.size)
        creep = 0.03 * day / epochs if calm else 0.015 * np.log(failure / (failure - day))
        offset += box(s, t, 23, 27, 7, 10.5) * creep
        for (a, b), radius in zip(places[days <= day], radii[days <= day]):
            offset -= 0.35 * radius * np.maximum(1 - ((s - a) ** 2 + (t - b) ** 2) / radius**2, 0)
        if day in foggy:
            offset += rng.exponential(2, s.size) * (rng.uniform(size=s.size) < 0.05)
            seen = random_field(size, (5, 5), rng)(s, t) > 0.3
            s, t, offset = s[seen], t[seen], offset[seen]
        files.append(_write_epoch(folder, START + timedelta(day), face.place(s, t, offset), rng))
    falls = [
        Fall(START + timedelta(int(day)), volume, face.place(s, t, 0.15 * coarse(s, t))[0])
        for day, volume, (s, t) in zip(days, volumes, places[:, :, None])
    ]
    return RockFace(files, falls, None if calm else START + timedelta(failure))


def dam(folder: Path, seed: int, epochs: int = 42, calm: bool = False) -> Dam:
    """A dam between two rock flanks, scanned monthly, and a table of its water level.

    Its crest follows the water by up to 12 mm and the season by 4 mm either way, and drifts for good by 0.8 mm a year.
    Unless `calm`, one bay stands out by a further 3 mm in the last three scans.
    """

    def base(s: Array, t: Array) -> Array:
        return np.column_stack([60 * np.sin((s - 40) / 60), 60 * np.cos((s - 40) / 60) - 60, t])

    rng, loads, files = np.random.default_rng(seed), folder / "loads.csv", []
    wall, rock = Scene((80, 30), base, (0, -60, 10), zero), random_field((80, 30), (2, 2), rng)
    dates = [START + timedelta(round(30.4 * k) + int(rng.integers(-4, 5))) for k in range(epochs)]
    years = np.array([(each - dates[0]).days / 365.25 for each in dates])
    levels = 22 + 4 * np.sin(2 * np.pi * years + 1) + 3 * np.sin(2 * np.pi * years / 2.3)
    levels = np.clip(levels + rng.normal(0, 1.5, epochs), 10, 30)
    rows = (f"{day},{ORIGIN[2] + level:.2f}\n" for day, level in zip(dates, levels))
    loads.write_text("date,water level\n" + "".join(rows))
    for k, day in enumerate(dates):
        s, t = wall.sample(40_000, rng, 0.5)
        at_crest = 0.012 * (levels[k] / 30) ** 3 + 0.004 * np.cos(2 * np.pi * years[k]) + 0.0008 * years[k]
        offset = 0.2 * rock(s, t) * np.clip(np.abs(s - 40) - 30, 0, 1) + rng.normal(0, 0.003, s.size)
        offset += t / 30 * np.maximum(1 - ((s - 40) / 30) ** 2, 0) * at_crest
        offset += 0.003 * bump(s, t, (24, 12), (7, 7)) * (k >= epochs - 3 and not calm)
        files.append(_write_epoch(folder, day, wall.place(s, t, offset), rng))
    return Dam(files, loads, wall.place(np.array([40.0]), np.array([29.0]), np.zeros(1))[0], 0.0008 * 29 / 30)


def _write_epoch(folder: Path, day: date, xyz: Array, rng: np.random.Generator) -> Path:
    seen = xyz + rng.normal(0, 1.5e-3, 3) + np.cross(rng.normal(0, 5e-5, 3), xyz - ORIGIN)
    return write_cloud(folder / f"{day}.laz", seen)
