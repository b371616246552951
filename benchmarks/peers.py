"""Search for the best settings of M3C2 and ICP again, and hold their figures against the stored ones.

    python benchmarks/peers.py [--scenes floor wall] [--sites yard] [--data DATA] [--store]

Without names it takes every scene and site, at seed 1. With DATA it takes the halved real scans too. It needs py4dgeo.
"""

from __future__ import annotations

import json
import sys

import numpy as np
from common import beside, existing_folder, parser_for, scratch, table, verdict
from scorers import peers
from simulators.pairs import LIFTED, halved, scanned
from simulators.scenes import SCENES
from simulators.surveys import SITES, survey

SEED = 1
#: The error by which each peer's setting is chosen.
ERRORS = {"scenes": "rmse_mm", "lifted": "rmse_mm", "sites": "mae_mm", "icp": "median_moved_mm"}


def store(figures: dict) -> None:
    def plain(value: object) -> object:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        return value if isinstance(value, bool) else None if np.isnan(value) else round(float(value), 4)

    peers.STORE.write_text(json.dumps(plain(figures), indent=1) + "\n")


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=[])
    parser.add_argument("--sites", nargs="+", choices=SITES, default=[])
    parser.add_argument("--data", type=existing_folder)
    parser.add_argument("--store", action="store_true", help="keep the new figures for the other scripts")
    arguments = parser.parse_args()
    scenes, sites = (arguments.scenes, arguments.sites) if arguments.scenes or arguments.sites else (SCENES, SITES)
    found, kept = {"scenes": {}, "sites": {}, "lifted": {}}, peers.stored()
    with scratch() as folder:
        for name in scenes:
            scene = SCENES[name]()
            found["scenes"][name] = peers.on_pair(scanned(scene, folder, scene.points, SEED))
        for name in sites:
            found["sites"][name] = peers.on_survey(survey(name, folder, SEED))
        for name in LIFTED if arguments.data else ():
            found["lifted"][name] = peers.on_pair(halved(name, arguments.data, folder, SEED))
    rows, met = [], {}
    for kind, cases in found.items():
        for name, case in cases.items():
            for peer, row in case.items():
                error, label = ERRORS.get(peer, ERRORS[kind]), f"{kind}, {name}, {peer}"
                old = kept[kind].get(name, {}).get(peer, {}).get(error, np.nan)
                rows.append([label, float(row["radius"]), beside(row[error], old)])
                met[f"{label} as stored"] = abs(row[error] / old - 1) <= 0.02
    table("Case | Best radius (m) | Error (mm), with the stored one in brackets", rows)
    if arguments.store:
        store({kind: kept[kind] | found[kind] for kind in kept})
    return verdict(met)


if __name__ == "__main__":
    sys.exit(main())
