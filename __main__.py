"""Starts the command line, also as `python -m splinedeform`."""

import gc
import os
import sys

from .core.base.allocator import reuse_freed_memory


def main() -> int:
    # BLAS would start a thread for every core as it loads, only to have them limited again.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    reuse_freed_memory()
    try:
        gc.disable()  # what the imports make lives to the end, so searching it for garbage is wasted time
        from .cli import main as run

        gc.freeze()
        gc.enable()
        return run()
    except KeyboardInterrupt:  # before the progress bar has taken over Ctrl-C
        print("splinedeform: cancelled; no result was written.", file=sys.stderr)
        return 130


if __name__ == "__main__":
    raise SystemExit(main())
