"""Fit every file in a folder of real data, and list the result or the refusal. Any other exception ends the run.

python benchmarks/real_files.py DATA
"""

from common import parser_for

import splinedeform
from splinedeform.core.io.clouds import READERS


def main() -> None:
    data = parser_for(__doc__, data=True).parse_args().data
    for path in sorted(each for each in data.rglob("*") if each.suffix.lower() in READERS):
        try:
            surface = splinedeform.fit(path)
            splinedeform.summarize(splinedeform.difference(surface, surface))
            largest = max(surface.sheets.values(), key=lambda each: each.used)
            lattice = " x ".join(map(str, largest.spline.control_points.shape))
            print(f"{path.name}: {largest.frame.kind}, {lattice}, residual RMS {1e3 * surface.residual_rms:.0f} mm")
        except splinedeform.SplineDeformError as error:
            print(f"refused: {error}")


if __name__ == "__main__":
    main()
