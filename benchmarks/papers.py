"""Regenerate the experiments of Harmening and Neuner and of Thacker, and check the acceptance figures.

Usage: python benchmarks/papers.py [curves] [surfaces] [correlation] [vc] [thacker]

It prints Markdown tables, and exits with status 3 if a figure is missed. The random streams are fixed.
"""

from __future__ import annotations

import sys

import papers_harmening
import papers_thacker
from common import parser_for, table, verdict

EXPERIMENTS = {
    "curves": papers_harmening.curves,
    "surfaces": papers_harmening.surfaces,
    "correlation": papers_harmening.correlated_noise,
    "vc": papers_harmening.vc_dimensions,
    "thacker": papers_thacker.experiments,
}


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("experiments", nargs="*", help="by default all")
    names = parser.parse_args().experiments or list(EXPERIMENTS)
    if not set(names) <= set(EXPERIMENTS):
        parser.error(f"choose from {', '.join(EXPERIMENTS)}")
    checks = [check for name in names for check in EXPERIMENTS[name]()]
    table("Figure | Required | Measured | Met", ([x.claim, x.required, f"{x.measured:.4g}", x.met] for x in checks))
    return verdict({each.claim: each.met for each in checks})


if __name__ == "__main__":
    sys.exit(main())
