"""Whole commands on the same rows, with the label as a number and cut into two classes. For Linux.

python -m benchmarks.regression.speed
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.common import print_table
from benchmarks.scale import measure, write_files

_FILES = ["source.parquet", "--target", "target.parquet", "--label", "y"]
_COMMANDS = {
    "assess": _FILES,
    "monitor": [*_FILES, "--every", "5000"],
    "adapt": [*_FILES, "--out", "model"],
    "predict": ["model", "target.parquet", "--out", "predictions.parquet"],
}
_RUNS = [
    (5_000, 30, 5, [*_COMMANDS]),
    (100_000, 50, 3, [*_COMMANDS]),
    (1_000_000, 50, 3, ["assess", "adapt", "predict"]),
]


def main() -> None:
    table = []
    with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other, ProcessPoolExecutor(1) as writer:
        for rows, columns, repeats, names in _RUNS:
            for folder in (one, other):
                writer.submit(write_files, Path(folder), rows, columns, number=folder == one).result()
            for name in names:
                command = ["-m", "shiftgauge", name, *_COMMANDS[name]]
                turns = [[*measure(command, one), *measure(command, other)] for _ in range(repeats)]
                seconds, memory, *classes = map(median, zip(*turns, strict=True))
                figures = seconds, seconds / classes[0], memory, memory / classes[1]
                table.append([f"`{name}`", f"{rows:,} x {columns}", *(f"{each:.2f}" for each in figures)])
    print_table(["Command", "Rows a side", "Seconds", "Times classes'", "Peak GB", "Times classes'"], table)


if __name__ == "__main__":
    main()
