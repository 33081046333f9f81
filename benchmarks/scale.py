"""Wall time and peak memory of whole commands, start-up included, on generated files. For Linux.

python -m benchmarks.scale
"""

import compileall
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from benchmarks.common import print_table

_PLAIN = """import lightgbm, pandas
source, target = pandas.read_parquet("source.parquet"), pandas.read_parquet("target.parquet")
lightgbm.LGBMClassifier(verbose=-1).fit(source.drop(columns="y"), source["y"]).predict(target)
"""
_FILES = ["source.parquet", "--target", "target.parquet", "--label", "y"]
COMMANDS = {
    "A script that fits one LightGBM": ["-c", _PLAIN],
    "`assess`": ["-m", "shiftgauge", "assess", *_FILES],
    "The script, from CSV": ["-c", _PLAIN.replace("parquet", "csv")],
    "`assess`, from CSV": ["-m", "shiftgauge", "assess", *(each.replace("parquet", "csv") for each in _FILES)],
    "`assess --effort fast`": ["-m", "shiftgauge", "assess", *_FILES, "--effort", "fast"],
    "`assess`, with two faults": [
        "-m",
        "shiftgauge",
        "assess",
        *(each.replace("target.", "broken.") for each in _FILES),
    ],
    "`adapt`": ["-m", "shiftgauge", "adapt", *_FILES, "--out", "model"],
}
# Rows a side, columns, how many runs the median is of, and the commands.
RUNS = [(5_000, 30, 9, list(COMMANDS)), (5_000, 300, 3, ["`assess`"])]
RUNS += [(100_000, 50, 3, ["`assess`"]), (1_000_000, 50, 3, ["`assess`"])]


def write_files(folder: Path, rows: int, columns: int, *, number: bool = False) -> None:
    """A label that depends on ten columns, not only linearly, and a target in which a third of them have moved."""
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    for name, moved in (("source", 0.0), ("target", 0.5)):
        X = rng.normal(size=(rows, columns))
        y = X[:, :8].sum(axis=1) + 2 * X[:, 8] * X[:, 9] + rng.normal(size=rows)
        X[:, ::3] += moved
        table = pd.DataFrame(X, columns=[f"x{i}" for i in range(columns)])
        table = table.assign(y=y if number else y > 0) if name == "source" else table
        table.to_parquet(folder / f"{name}.parquet")
        if rows <= RUNS[0][0]:
            table.to_csv(folder / f"{name}.csv", index=False)
            table.assign(x1=100 * table["x1"], x2=0.0).to_parquet(folder / "broken.parquet")


def measure(arguments: list[str], folder: str) -> list[float]:
    """The seconds and gigabytes of one Python process."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"python {' '.join(arguments)} failed.")
    return [time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9]


def main() -> None:
    from concurrent.futures import ProcessPoolExecutor

    # As pip does on installing, and did for the libraries.
    compileall.compile_dir(Path(importlib.util.find_spec("shiftgauge").origin).parent, quiet=1)
    table = []
    # The files are made elsewhere, since a child's peak memory starts from its parent's.
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as writer:
        for rows, columns, repeats, names in RUNS:
            writer.submit(write_files, Path(folder), rows, columns).result()
            # In turns, so that a busy spell slows all alike.
            turns = [[measure(COMMANDS[name], folder) for name in names] for _ in range(repeats)]
            for name, own in zip(names, zip(*turns, strict=True), strict=True):
                seconds, memory = map(median, zip(*own, strict=True))
                table.append([name, f"{rows:,} + {rows:,} x {columns}", f"{seconds:.2f}", f"{memory:.2f}"])
    print_table(["Command", "Rows and columns", "Seconds", "Peak memory, GB"], table)


if __name__ == "__main__":
    main()
