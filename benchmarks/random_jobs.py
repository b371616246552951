"""Run the random jobs of the tests with any numbers, and count the promises that are broken.

python benchmarks/random_jobs.py FIRST LAST
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from jobs import broken_promises, draw

if __name__ == "__main__":
    numbers, right, faults = range(int(sys.argv[1]), int(sys.argv[2]) + 1), 0, Counter()
    for job in map(draw, numbers):
        with tempfile.TemporaryDirectory() as folder:
            broken = broken_promises(job, Path(folder))
        right += not broken
        faults.update(broken)
        if broken:
            print(f"{job.name}: {', '.join(broken)}", flush=True)
    print(f"{right} of {len(numbers)} keep every promise. Broken: {dict(faults)}")
