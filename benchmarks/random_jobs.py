"""Run the random jobs of the tests with any numbers, and count the promises that are broken.

    python benchmarks/random_jobs.py FIRST LAST [--reports]

With --reports, the limits lie near the movement, every third job is a series, and only the reports are checked.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterable

from common import MISSED, parser_for, scratch
from from_tests import jobs


def outcome(number: int, reports: bool) -> tuple[str, list[str]]:
    job = jobs.draw(number)
    with scratch() as folder:
        if reports:
            return job.name, jobs.at_odds_with_itself(job, folder, job.verb if number // 6 % 3 else "series")
        return job.name, jobs.broken_promises(job, folder)


def tally(outcomes: Iterable[tuple[str, list[str]]]) -> int:
    """From each job's name and broken promises, print the faults as they come and then their sum."""
    right, faults = [], Counter()
    for name, broken in outcomes:
        right.append(not broken)
        faults.update(broken)
        if broken:
            print(f"{name}: {', '.join(broken)}", flush=True)
    print(f"{sum(right)} of {len(right)} keep every promise.", *(f"{name}: {n}." for name, n in faults.most_common()))
    return MISSED if faults else 0


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--reports", action="store_true")
    arguments = parser.parse_args()
    return tally(outcome(number, arguments.reports) for number in range(arguments.first, arguments.last + 1))


if __name__ == "__main__":
    sys.exit(main())
