"""Independent jobs through joblib: one after another, on the caller's own backend, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from shiftgauge.core.errors import InputError

T = TypeVar("T")
_CONNECT_SECONDS = 10


def run(jobs: Sequence[Callable[[], T]], *, light: bool = False) -> Iterator[T]:
    """The jobs' results, in order. By default they run in turn, as each uses every core already.

    ``light`` jobs use one core each and release the GIL, so by default they share threads.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import LokyBackend, get_active_backend

    backend, workers = get_active_backend()
    threads = {"n_jobs": -1, "prefer": "threads"} if light and len(jobs) > 1 and workers is None else {}
    calls = (delayed(job)() if isinstance(backend, LokyBackend) else delayed(_within_worker)(job) for job in jobs)
    return iter(
        Parallel(batch_size=1, return_as="generator" if backend.supports_return_generator else "list", **threads)(calls)
    )


def _within_worker(job: Callable[[], T]) -> T:
    """Run a job with scikit-learn's own parallel loops kept off the backend.

    To run one, Dask gives the job's thread to another job. If that waits for a lock that the first holds, neither
    ever ends.
    """
    from joblib import parallel_config

    with parallel_config(backend="sequential"):
        return job()


@contextmanager
def cluster(scheduler: str | None) -> Iterator[None]:
    """Send the jobs run inside the block to the Dask scheduler at this address, if there is one."""
    if scheduler is None:
        yield
        return
    from joblib import parallel_config

    with connected(scheduler) as client, parallel_config(backend="dask", client=client):
        yield


@contextmanager
def connected(scheduler: str) -> Iterator[Any]:
    """A client of the Dask scheduler at this address, once that has a worker."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask. In a clone, run: pip install ".[cluster]"') from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Start one, or leave --scheduler out.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {scheduler} has no workers. Run: dask worker {scheduler}") from None
        yield client
