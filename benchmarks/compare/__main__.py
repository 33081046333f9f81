"""python -m benchmarks.compare [gains] [guarantee] [no_source] [traps] [retraining] [speed] [--workers N]"""

import argparse
from importlib import import_module

PARTS = "gains", "guarantee", "no_source", "traps", "retraining", "speed"

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help="by default all")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in options.parts or PARTS:
        import_module(f"benchmarks.compare.{part}").report(options.workers)
