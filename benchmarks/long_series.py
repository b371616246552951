"""Score `series` on long campaigns: a dam through its seasons, and a rock face that sheds blocks and nears failure.

    python benchmarks/long_series.py seasons|rockface [--seeds 21 22 23] [--epochs N]

Each seed is also run as a calm campaign, in which nothing calls for an alarm.
"""

from __future__ import annotations

import numpy as np
from common import count, parser_for, run_all, scratch, span
from scorers.maps import Figures
from scorers.series import LEAST_FALL, score_dam, score_rock_face
from simulators.campaigns import dam, rock_face

import splinedeform


def run_dam(seed: int, epochs: int, calm: bool) -> Figures:
    with scratch() as folder:
        truth = dam(folder, seed, epochs, calm)
        return score_dam(truth, splinedeform.series(truth.files, folder / "out", loads=truth.loads))


def run_rock_face(seed: int, epochs: int, calm: bool) -> Figures:
    with scratch() as folder:
        truth = rock_face(folder, seed, epochs, calm)
        return score_rock_face(truth, splinedeform.series(truth.files, folder / "out"), folder / "out")


def print_dam(eventful: list[Figures], calm: list[Figures]) -> None:
    runs = eventful + calm
    error, bars = max(each["error"] for each in runs), span((each["lod95"] for each in runs), 2)
    held = count(each["error"] <= each["lod95"] for each in runs)
    found, false = (count(each["unexpected"] for each in kind) for kind in (eventful, calm))
    print(f"The error of the drift is at most {error:.2f} mm a year, and {held} are within their bars of {bars}.")
    print(f"A late bulge of 3 mm is `unexpected` in {found} runs, and {false} calm ones say so.")


def print_rock_face(eventful: list[Figures], calm: list[Figures]) -> None:
    found, error = (span((100 * each[key] for each in eventful), 0) for key in ("found", "volume_error"))
    false, days = (np.max([each[key] for each in eventful]) for key in ("false_events", "days_off"))
    forecast = "not always forecast" if np.isnan(days) else f"forecast within {days:.0f} day(s)"
    print(f"Of the falls from {LEAST_FALL} m³, {found} % are listed,", end=" ")
    print(f"with a median error of {error} % and at most {false} false event(s).")
    print(f"The failure is {forecast}, and {count(each['held'] for each in eventful)} intervals hold it.")
    print(f"Calm runs have {sum(each['false_events'] + each['forecast'] for each in calm)} events or forecasts.")


#: How each is run and printed, its epochs and its seeds.
CAMPAIGNS = {
    "seasons": (run_dam, print_dam, 42, [21, 22, 23, 24]),
    "rockface": (run_rock_face, print_rock_face, 60, [21, 22, 23]),
}


def main() -> None:
    parser = parser_for(__doc__, workers=True)
    parser.add_argument("campaign", choices=CAMPAIGNS)
    parser.add_argument("--seeds", type=int, nargs="+")
    parser.add_argument("--epochs", type=int)
    arguments = parser.parse_args()
    run, show, epochs, seeds = CAMPAIGNS[arguments.campaign]
    epochs, seeds = arguments.epochs or epochs, arguments.seeds or seeds
    cases = {calm: [(seed, epochs, calm) for seed in seeds] for calm in (False, True)}
    show(*run_all(run, cases, arguments.workers).values())


if __name__ == "__main__":
    main()
