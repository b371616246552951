"""Starts the command line, also as `python -m splinedeform`."""

import os
import sys


def main() -> int:
    # BLAS would start a thread for every core as it loads, only to have them limited again.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        from .cli import main as run

        return run()
    except KeyboardInterrupt:  # before the progress bar has taken over Ctrl-C
        print("splinedeform: cancelled; no result was written.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    raise SystemExit(main())
