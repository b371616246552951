"""Score `compare` and `series` on ground that really changed, against the plain difference of its grids.

python benchmarks/real_change.py DATA [--kinds flume gully beach] [--no-series]
"""

from __future__ import annotations

from pathlib import Path

from common import count, parser_for, span, table
from scorers.grids import KINDS, plain_volume, score_grids, surveys_of

import splinedeform
from splinedeform.core.history.events import total

#: Each row's kind of ground, and the numbers of the surveys that it compares.
ROWS = {
    "Flume, five successive pairs": ("flume", [(0, 1), (1, 2), (3, 4), (6, 7), (7, 8)]),
    "Flume, scans 3 and 8": ("flume", [(3, 8)]),
    "Gully": ("gully", [(0, 1)]),
    "Beach, two pairs": ("beach", [(0, 1), (5, 6)]),
}


def print_pairs(data: Path, kinds: list[str]) -> None:
    rows, remarks = [], []
    for title, (kind, pairs) in ROWS.items():
        if kind not in kinds:
            continue
        surveys, runs = surveys_of(data, kind), []
        for pair in pairs:
            files = [surveys[each] for each in pair]
            result = splinedeform.compare(*files, direction="vertical")
            runs.append(score_grids(kind, *files, result))
            if (kind, pair) == ("beach", (0, 1)):
                net = "{net_volume_m3:,.0f} ± {net_volume_lod95_m3:,.0f}".format(**splinedeform.summarize(result))
                remarks.append(
                    f"The beach's first net volume is {net} m³, and the plain one {plain_volume(*files):,.0f}."
                )
        rows.append([title, *(span((each[key] for each in runs), 2) for key in ("flagged", "size", "coverage"))])
    table("Scans | Flagged | Size | Coverage", rows)
    print("", *remarks, sep="\n")


def print_series(data: Path, kind: str) -> None:
    files, held, shares = surveys_of(data, kind), [], []
    dates = [f"2020-01-{day + 1:02}" for day in range(len(files))] if kind == "flume" else None
    series = splinedeform.series(files, dates=dates)
    for k in range(len(files) - 1):
        events = [each for each in series.course.events if (each.start, each.end) == (k, k + 1)]
        (net, lod95), gross = total(events), sum(abs(each.volume) for each in events)
        held.append(abs(plain_volume(files[k], files[k + 1]) - net) <= lod95)
        shares += [100 * lod95 / gross] if gross else []
    print(f"In {count(held)} steps of the {kind}, the events' net volume lies within its interval of the plain one.")
    print(f"That interval is {span(shares, 0)} % of all that was lost and gained.")


def main() -> None:
    parser = parser_for(__doc__, data=True)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--no-series", action="store_true")
    arguments = parser.parse_args()
    print_pairs(arguments.data, arguments.kinds)
    for kind in ("flume", "beach"):
        if kind in arguments.kinds and not arguments.no_series:
            print_series(arguments.data, kind)


if __name__ == "__main__":
    main()
