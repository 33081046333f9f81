"""The GPU path in under nine minutes: the CUDA tests, the stacked VAT benchmark and a short fine-tune.

python -m benchmarks.gpu [--device cuda:N] [--encoder NAME]
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import print_table
from shiftgauge.core import devices

_ROOT = Path(__file__).parent.parent
_TESTS = "tests/training tests/workflows/adaptation/test_devices.py tests/workflows/adaptation/test_methods.py"


class Part(NamedTuple):
    """Python's arguments for one part, the seconds that it may take, and the data that it needs."""

    arguments: Sequence[str]
    seconds: float
    data: str | None = None


def parts(device: str, encoder: str) -> dict[str, Part]:
    """The limits add up to 520 seconds. On a CPU the same parts are cut short, as a rehearsal."""
    gpu = device != "cpu"
    tests = f"-m pytest -q --tb=short -n {min(8, os.cpu_count() or 1)} -k {'cuda' if gpu else 'cpu'} {_TESTS}"
    # 100 members for 3,000 steps are enough for the stack to be compiled.
    speed = "--steps 3000 --members 1 100" if gpu else "--steps 20 --members 1 2"
    tuning = "--rows 500 --steps 300" if gpu else "--rows 200 --steps 2 --crop 32"
    tuning += " --tasks amazon:webcam --methods source_only hda"
    return {
        "Tests": Part(tests.split(), 160),
        "Stacked VAT": Part(f"-m benchmarks.speed --only vat --device {device} {speed}".split(), 180, "digits"),
        "Fine-tuning": Part(
            [*f"-m benchmarks.fine_tune --device {device} {tuning}".split(), "--encoder", encoder], 180, "office31"
        ),
    }


def run(part: Part) -> tuple[str, str]:
    """How a part ended, and what it printed. It keeps no results, so it always measures afresh."""
    folder = os.environ.get("SHIFTGAUGE_DATA")
    if part.data and not (folder and Path(folder, part.data).is_dir()):
        return f"not run: SHIFTGAUGE_DATA has no {part.data}", ""
    with tempfile.TemporaryDirectory() as results, tempfile.TemporaryFile("w+") as output:
        settings = os.environ | {"SHIFTGAUGE_RESULTS": results, "PYTHONUNBUFFERED": "1"}
        settings |= {"SHIFTGAUGE_DATA": str(Path(folder).resolve())} if folder else {}
        command = [sys.executable, *part.arguments]
        process = subprocess.Popen(command, cwd=_ROOT, env=settings, stdout=output, stderr=output, process_group=0)
        try:
            ended = "failed" if process.wait(part.seconds) else "passed"
        except subprocess.TimeoutExpired:
            ended = "out of time"
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
        output.seek(0)
        return ended, output.read()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run and print every part. The status is 1 if one failed or ran out of time."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--device", default="auto", help="cpu rehearses the command. The tests use the first GPU")
    parser.add_argument("--encoder", default="microsoft/resnet-50", help="a local folder, where nothing downloads")
    options, rows = parser.parse_args(arguments), []
    device = str(devices.resolve(options.device))
    if device == "cpu" and options.device != "cpu":
        raise SystemExit("PyTorch finds no GPU that works. --device cpu rehearses the command without one.")
    for name, part in parts(device, options.encoder).items():
        start = time.perf_counter()
        ended, printed = run(part)
        print(f"{name}\n\n{printed}", flush=True)
        rows.append([name, ended, round(time.perf_counter() - start)])
    print_table(["Part", "Result", "Seconds"], rows)
    return int(any(ended in ("failed", "out of time") for _, ended, _ in rows))


if __name__ == "__main__":
    sys.exit(main())
