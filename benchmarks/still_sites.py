"""Count the findings and the limits that `compare` reports on whole sites where nothing moved.

    python benchmarks/still_sites.py [--seeds 48 49 50] [--sites yard underpass pier]

The warning limit is 8 mm and the alarm limit 12 mm. Each site is compared with no other option, and with `--align`.
"""

from __future__ import annotations

from common import count, parser_for, run_all, scratch, table
from simulators.surveys import SITES, survey

import splinedeform


def summaries(name: str, seed: int) -> list[dict]:
    """Without and with an alignment."""
    with scratch() as folder:
        files = survey(name, folder, seed, still=True).files
        results = (splinedeform.compare(*files, warning="8mm", alarm="12mm", align=align) for align in (False, True))
        return [splinedeform.summarize(each) for each in results]


def main() -> None:
    parser = parser_for(__doc__, workers=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[48, 49, 50])
    parser.add_argument("--sites", nargs="+", choices=SITES, default=["yard", "underpass", "pier"])
    arguments = parser.parse_args()
    cases = [(name, seed) for name in arguments.sites for seed in arguments.seeds]
    runs, rows, findings = run_all(summaries, {"all": cases}, arguments.workers)["all"], [], []
    for option, way in zip(("None", "`--align`"), zip(*runs)):
        states = [each["limit_reached"] for each in way]
        reached, open_ = (count(each in kind for each in states) for kind in (("warning", "alarm"), ("inconclusive",)))
        rows.append([option, count(each["zones"] for each in way), reached, open_])
        findings += [
            f"{name}, seed {seed}, option {option}: a finding of {1e3 * zone['peak_m']:.0f} mm"
            for (name, seed), each in zip(cases, way)
            for zone in each["zones"]
        ]
    table("Option | Has a finding | Reaches a limit | Inconclusive", rows)
    print("", *findings, sep="\n")


if __name__ == "__main__":
    main()
