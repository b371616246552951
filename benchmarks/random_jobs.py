"""Run the random jobs of the tests with any numbers, and count the promises that are broken.

python benchmarks/random_jobs.py FIRST LAST [--reports]

With --reports, the limits lie near the movement, every third job is a series, and only the reports are checked.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jobs import at_odds_with_itself, broken_promises, draw

if __name__ == "__main__":
    numbers, right, faults = range(int(sys.argv[1]), int(sys.argv[2]) + 1), 0, Counter()
    for number, job in zip(numbers, map(draw, numbers)):
        with tempfile.TemporaryDirectory() as folder:
            if "--reports" in sys.argv:
                broken = at_odds_with_itself(job, Path(folder), job.verb if number // 6 % 3 else "series")
            else:
                broken = broken_promises(job, Path(folder))
        right += not broken
        faults.update(broken)
        if broken:
            print(f"{job.name}: {', '.join(broken)}", flush=True)
    print(f"{right} of {len(numbers)} keep every promise. Broken: {dict(faults)}")
