"""Wall time and peak memory of whole commands, start-up included, on generated Parquet files. For Linux.

python -m benchmarks.scale
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import print_table

RUNS = [
    ("assess", 5_000, 30, ["--effort", "fast"]),
    ("assess", 5_000, 30, []),
    ("adapt", 5_000, 30, ["--out", "model"]),
    ("assess", 100_000, 50, []),
    ("assess", 1_000_000, 50, []),
]


def write_files(folder: Path, rows: int, columns: int) -> None:
    """A label that depends on ten columns, not only linearly, and a target in which a third of them have moved."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    for name, moved in (("source", 0.0), ("target", 0.5)):
        X = rng.normal(size=(rows, columns))
        y = X[:, :8].sum(axis=1) + 2 * X[:, 8] * X[:, 9] + rng.normal(size=rows) > 0
        X[:, ::3] += moved
        table = pd.DataFrame(X, columns=[f"x{i}" for i in range(columns)])
        (table.assign(y=y) if name == "source" else table).to_parquet(folder / f"{name}.parquet")


def measure(arguments: list[str], folder: str) -> list[float]:
    """Seconds and gigabytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "shiftgauge", *arguments, "--quiet"], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"shiftgauge {' '.join(arguments)} failed.")
    return [time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9]


def main() -> None:
    from concurrent.futures import ProcessPoolExecutor

    # The files are made elsewhere, since a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        table = [["`demo`", "", *measure(["demo"], folder)]]
        for command, rows, columns, options in RUNS:
            writer.submit(write_files, Path(folder), rows, columns).result()
            arguments = [command, "source.parquet", "--target", "target.parquet", "--label", "y", *options]
            name = " ".join([command, *options] if command == "assess" else [command])
            table.append([f"`{name}`", f"{rows:,} + {rows:,} x {columns}", *measure(arguments, folder)])
    print_table(["Command", "Rows and columns", "Seconds", "Peak memory, GB"], table)


if __name__ == "__main__":
    main()
