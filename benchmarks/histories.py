"""Check the intervals of rates and forecasts on random histories, without scans.

    python benchmarks/histories.py [--count 400] [--seed 7]

Each has 8 to 80 epochs at uneven dates. Its stated variance is right, or else the true one is up to four times larger.
"""

import sys
from collections.abc import Callable

import numpy as np
from common import parser_for, table, verdict

from splinedeform.core.history.drivers import Drivers
from splinedeform.core.history.forecast import failure_span, limit_span
from splinedeform.core.history.timeline import History, select_timeline
from splinedeform.core.selection.criteria import CRITERIA

#: From the generator and the times: the irreversible part, the reversible part, the loads and the time of failure.
Course = tuple[np.ndarray, np.ndarray, dict[str, np.ndarray], float]


def steady(rng: np.random.Generator, times: np.ndarray) -> Course:
    return 10 ** rng.uniform(0, 2) * times / times[-1], 0 * times, {}, np.nan


def dam(rng: np.random.Generator, times: np.ndarray) -> Course:
    level = np.sin(2 * np.pi * times + rng.uniform(0, 6)) + rng.normal(0, 0.5, len(times)) + rng.normal() * times / 3
    season = 10 ** rng.uniform(-0.5, 1.3) * np.cos(2 * np.pi * times + rng.uniform(0, 6)) * (times[-1] > 1)
    water = 10 ** rng.uniform(-0.5, 1.3) * (level + 0.15 * level**2)
    return rng.normal(0, 5) * times / times[-1], season + water, {"level": level}, np.nan


def failing(rng: np.random.Generator, times: np.ndarray) -> Course:
    """Voight's exponent lies between 1.7 and 2.3. Half of the slopes creep steadily at first."""
    end, power = times[-1] * (1 + 10 ** rng.uniform(-1.5, -0.3)), 1 / (rng.uniform(1.7, 2.3) - 1)
    onset = rng.uniform(0, 0.6) * times[-1] * rng.integers(2)
    moved = (end - np.maximum(times, onset)) ** (1 - power) / (power - 1)
    moved += (end - onset) ** -power * np.minimum(times - onset, 0)
    return 10 ** rng.uniform(1.3, 2.5) * (moved - moved[0]) / np.ptp(moved), 0 * times, {}, end


def trial(course: Callable[..., Course], rng: np.random.Generator) -> list[float]:
    count = int(rng.integers(8, 81))
    times = np.append(0, np.cumsum(rng.uniform(0.5, 1.5, count - 1))) / count * rng.choice([0.2, 2, 5])
    lasting, reversible, loads, end = course(rng, times)
    values = 1e-3 * (lasting + reversible + rng.normal(0, rng.choice([1, rng.uniform(1, 2)]), count))
    history = History(Drivers.of(times, loads), values, np.full(count, 1e-6), np.zeros(count), 500)
    timeline = select_timeline(history, CRITERIA["bic"])
    (rate, bar), span = timeline.rate, failure_span(timeline)
    held = span.earliest <= end <= span.latest if span.likeliest and np.isfinite(end) else np.nan
    alarm = limit_span(timeline, 1.5e-3 * lasting[-1], span)
    in_time = np.nan
    if course is steady and alarm.likeliest:
        in_time = alarm.earliest <= 1.5 * times[-1] <= (alarm.latest or np.inf)
    return [abs(rate - 1e-3 * np.polyfit(times, lasting, 1)[0]) <= bar, span.likeliest is not None, held, in_time]


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=7)
    arguments = parser.parse_args()
    rng, rows = np.random.default_rng(arguments.seed), []
    for title, course in (("Steady creep", steady), ("Season and load", dam), ("Creep to failure", failing)):
        trials = np.ma.masked_invalid([trial(course, rng) for _ in range(arguments.count)])
        rows.append([title, *trials.mean(axis=0).filled(np.nan).tolist()])
    table("Histories | Rate covered | Failure forecast | Failure covered | Date of the limit covered", rows)
    met = {f"{row[0]}: rate covered": row[1] >= 0.9 for row in rows}
    return verdict(met | {"false forecasts": rows[0][2] <= 0.05, "failure covered": rows[2][3] >= 0.9})


if __name__ == "__main__":
    sys.exit(main())
