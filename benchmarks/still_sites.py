"""Count the findings and the limits that `compare` reports on whole sites where nothing moved.

    python benchmarks/still_sites.py [--seeds 48 49 50] [--sites yard underpass pier]

The warning limit is 8 mm and the alarm limit 12 mm. Each site is compared with no other option, and with `--align`.
"""

from __future__ import annotations

from common import count, parser_for, run_all, scratch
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
    cases = {(name, seed): [(name, seed)] for name in arguments.sites for seed in arguments.seeds}
    runs = {
        f"{name}, seed {seed}, {way}": summary
        for (name, seed), (both,) in run_all(summaries, cases, arguments.workers).items()
        for way, summary in zip(("unaligned", "aligned"), both)
    }
    found, states = count(each["zones"] for each in runs.values()), [each["limit_reached"] for each in runs.values()]
    reached, unsure = states.count("warning") + states.count("alarm"), states.count("inconclusive")
    print(f"{found} runs on still sites have a finding, {reached} reach a limit, and {unsure} are inconclusive.")
    for name, each in runs.items():
        if each["zones"] or each["limit_reached"] != "none":
            findings = (f"; a finding of {1e3 * zone['peak_m']:.0f} mm" for zone in each["zones"])
            print(f"{name}: limit {each['limit_reached']}{''.join(findings)}")


if __name__ == "__main__":
    main()
