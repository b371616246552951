"""Regenerate the experiments of Harmening and Neuner and of Thacker, and check the acceptance figures.

Usage: python benchmarks/papers.py [curves] [surfaces] [correlation] [vc] [thacker]

It prints Markdown tables, and exits with status 1 if a figure is missed. The random streams are fixed.
"""

from __future__ import annotations

import argparse
import sys

import papers_harmening
import papers_thacker
from papers_tables import print_table

EXPERIMENTS = {
    "curves": papers_harmening.curves,
    "surfaces": papers_harmening.surfaces,
    "correlation": papers_harmening.correlated_noise,
    "vc": papers_harmening.vc_dimensions,
    "thacker": papers_thacker.experiments,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("experiments", nargs="*", help="by default all")
    names = parser.parse_args().experiments or list(EXPERIMENTS)
    if not set(names) <= set(EXPERIMENTS):
        parser.error(f"choose from {', '.join(EXPERIMENTS)}")
    checks = [check for name in names for check in EXPERIMENTS[name]()]
    rows = [[each.claim, each.required, f"{each.measured:.4g}", "yes" if each.met else "NO"] for each in checks]
    print_table("Acceptance figures", ["Figure", "Required", "Measured", "Met"], rows)
    return 0 if all(each.met for each in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
