"""Remake the figures of the docs, and write the tables of each part to OUT/PART.md.

    python benchmarks/figures.py [PART ...] [--data DATA] [--out build/figures]

Without names it runs every part but `peers`. Those on real scans are skipped without DATA. A part that fails does not
stop the others, but makes the exit status 1. A missed target is listed, but is no failure.
"""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

from common import MISSED, existing_folder, parser_for, table

HERE = Path(__file__).resolve().parent
#: The commands of each part. DATA is the folder of real scans, and WORK that of the large simulated ones.
PARTS = {
    "accuracy": ["accuracy.py"],
    "error_bars": ["error_bars.py"],
    "whole_sites": [
        "whole_sites.py --every-case",
        "whole_sites.py --seeds 13 --sites yard --kinds merged",
        "whole_sites.py --seeds 15 16 17 18 --sites dam --kinds flawed",
    ],
    "still_sites": ["still_sites.py", "still_sites.py --seeds 43 --sites yard"],
    "rockfalls": ["rockfalls.py"],
    "trials": ["trials.py 13001 13160", "trials.py 10046 10046"],
    "random_jobs": ["random_jobs.py 700 747 --reports"],
    "poses": ["poses.py", "whole_sites.py --seeds 1 2 3 4 5 6 --sites dam --kinds numbered"],
    "vectors": ["vectors.py"],
    "campaigns": ["campaigns.py"],
    "long_series": ["long_series.py seasons", "long_series.py rockface"],
    "histories": ["histories.py"],
    "growth": ["growth.py"],
    "speed": [
        "speed.py WORK",
        "cancelling.py WORK/dam-10-0.laz WORK/dam-10-1.laz",
        "cancelling.py WORK/underpass/epoch1.laz WORK/underpass/epoch2.laz",
        "cancelling.py WORK/dam-100-0.laz WORK/dam-100-1.laz --runs 1",
    ],
    "candidates": ["candidates.py"],
    "papers": ["papers.py"],
    **{
        f"real_{name}": [f"real_{name}.py DATA"]
        for name in ("lifts", "pairs", "patches", "change", "poses", "vectors", "mound", "files")
    },
    "peers": ["peers.py"],
}
OUTCOMES = "done", "misses a target", "FAILED"


def run_part(commands: list[str], page: Path, folders: dict[str, Path]) -> str:
    """Run the commands, show what they print and write it to `page`. Return the worst of their `OUTCOMES`."""
    worst, environment = 0, os.environ | {"PYTHONUTF8": "1", "PYTHONUNBUFFERED": "1"}
    with page.open("w", encoding="utf-8") as file:

        def say(text: str) -> None:
            for stream in (file, sys.stdout):
                print(text, end="", file=stream, flush=True)

        for command in commands:
            say(f"\n    python benchmarks/{command}\n\n")
            script, *words = (_placed(word, folders) for word in shlex.split(command))
            line = [sys.executable, HERE / script, *words]
            with subprocess.Popen(line, stdout=subprocess.PIPE, encoding="utf-8", env=environment) as process:
                for text in process.stdout:
                    say(text)
            outcome = {0: 0, MISSED: 1}.get(process.returncode, 2)
            if outcome == 2:
                say(f"\nThis failed, with the exit status {process.returncode}.\n")
            worst = max(worst, outcome)
    return OUTCOMES[worst]


def _placed(word: str, folders: dict[str, Path]) -> str:
    first, _, rest = word.partition("/")
    return str(folders[first] / rest) if first in folders else word


def main(words: list[str] | None = None) -> int:
    parser = parser_for(f"{__doc__}\nThe parts are: {', '.join(PARTS)}.")
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--data", type=existing_folder)
    parser.add_argument("--out", type=Path, default=HERE.parent / "build" / "figures")
    arguments, rows = parser.parse_args(words), []
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")
    arguments.out.mkdir(parents=True, exist_ok=True)
    folders = {"WORK": arguments.out / "scans", "DATA": arguments.data}
    for name in arguments.parts or [each for each in PARTS if each != "peers"]:
        commands, start = PARTS[name], time.perf_counter()
        if name == "peers" and arguments.data:
            commands = ["peers.py --data DATA"]
        skipped = name.startswith("real_") and not arguments.data
        outcome = "skipped: no DATA" if skipped else run_part(commands, arguments.out / f"{name}.md", folders)
        rows.append([name, outcome, f"{(time.perf_counter() - start) / 60:.1f}"])
    table("Part | Outcome | Minutes", rows)
    print(f"\nThe tables are in {arguments.out}.")
    return int(any(outcome == "FAILED" for _, outcome, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
