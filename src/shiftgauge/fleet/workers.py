"""Updating models side by side. Each has a process of its own, so that no crash of one touches another."""

import multiprocessing
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any

import msgspec

from shiftgauge.core import parallel
from shiftgauge.fleet import job
from shiftgauge.fleet.settings import Watched
from shiftgauge.fleet.status import Failure

# What every update imports. A server imports it once, and each process is forked from that.
_PRELOADED = [
    "shiftgauge.fleet.job",
    "shiftgauge.fleet.updating",
    "shiftgauge.report.page",
    "lightgbm",
    "pyarrow.dataset",
    "pyarrow.parquet",
]
Outcomes = Iterator[tuple[Watched, Failure | None]]


def in_processes(models: Sequence[Watched], jobs: int | None) -> Outcomes:
    """Each as it ends, at most ``jobs`` at a time: by default one a core."""
    from joblib import cpu_count

    context: Any = multiprocessing.get_context("spawn" if sys.platform in ("win32", "darwin") else "forkserver")
    context.set_forkserver_preload(_PRELOADED)
    jobs = min(jobs or cpu_count(), len(models))
    waiting, running = list(models), dict[Any, tuple[Watched, Any]]()
    with tempfile.TemporaryDirectory(prefix="shiftgauge-", ignore_cleanup_errors=True) as scratch:
        try:
            while waiting or running:
                while waiting and len(running) < jobs:
                    ours, theirs = context.Pipe(duplex=False)
                    process = context.Process(
                        target=_answer, args=(waiting[0], max(cpu_count() // jobs, 1), scratch, theirs)
                    )
                    process.start()
                    theirs.close()
                    running[ours] = waiting.pop(0), process
                for ours in wait(list(running)):
                    model, process = running.pop(ours)
                    yield model, _outcome(ours, process)
        finally:
            for _, process in running.values():
                process.kill()


def _answer(model: Watched, cores: int, scratch: str, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The run itself gets it too, and ends this process.
    with tempfile.TemporaryDirectory(dir=scratch) as tempfile.tempdir:
        failure = job.work_on(model, cores)
    pipe.send_bytes(msgspec.json.encode(failure))


def _outcome(pipe: Any, process: Any) -> Failure | None:
    with pipe:
        try:
            answer = pipe.recv_bytes()
        except EOFError:
            answer = b""
    process.join()
    return _decoded(answer, process.exitcode)


def _decoded(answer: bytes, status: int) -> Failure | None:
    if not answer:
        how = f"by signal {-status}" if status < 0 else f"with status {status}"
        return Failure(f"Its process ended {how}, as when memory runs out or a model's own code crashes.")
    failure: Failure | None = msgspec.json.decode(answer, type=Failure | None)
    return failure


def on_dask(models: Sequence[Watched], scheduler: str) -> Outcomes:
    """Each as it ends. The workers must see the working folder at the same path."""
    with parallel.connected(scheduler) as client:
        from distributed import as_completed

        futures = {client.submit(_in_subprocess, each, Path.cwd(), pure=False): each for each in models}
        for future in as_completed(futures):
            try:
                failure = future.result()
            except Exception as error:  # Dask's own, or whatever the worker met.
                failure = Failure(
                    f"Its Dask worker failed ({type(error).__name__}). Workers need shiftgauge, and the folder of the "
                    "settings at the same path."
                )
            yield futures[future], failure


def _in_subprocess(model: Watched, folder: Path) -> Failure | None:
    """A worker's own working folder and imported modules are shared by all its tasks, so they are left alone."""
    command = [sys.executable, "-P", "-m", job.__name__]
    done = subprocess.run(command, input=msgspec.json.encode(model), stdout=subprocess.PIPE, cwd=folder, check=False)
    return _decoded(done.stdout, done.returncode)
