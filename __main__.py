"""Starts the command line, also as `python -m splinedeform`."""

import os


def main() -> int:
    # The work is already shared among threads. BLAS threads on top of those only compete with them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from .cli import main as run

    return run()


if __name__ == "__main__":
    raise SystemExit(main())
