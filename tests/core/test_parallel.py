import subprocess
import sys
import threading
import time

import joblib
import pytest

import shiftgauge as sg
from shiftgauge.core import parallel
from tests import logs, shifts

distributed = pytest.importorskip("distributed")


@pytest.mark.usefixtures("brief")
def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed():
    X, y, target, _ = shifts.drift(150)

    def assess(**options):
        return sg.assess((X, y), target, effort="fast", quiet=True, **options).to_dict()

    def kill_a_busy_worker():
        while not finished.is_set():
            for worker in list(cluster.scheduler.workers.values()):
                if worker.processing:
                    workers[int(worker.name)].kill()
                    return killed.set()
            time.sleep(0.005)
        return None

    finished, killed = threading.Event(), threading.Event()
    with distributed.LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--host=127.0.0.1"]
        options = ["--nthreads=1", "--no-nanny", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen([*command, *options, f"--name={n}"], stderr=subprocess.DEVNULL) for n in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            local = assess()
            assert assess(scheduler=cluster.scheduler_address) == local
            log, before = logs.stream(3)[:2], cluster.scheduler.n_tasks
            assert logs.figures(logs.watch(*log, scheduler=cluster.scheduler_address)) == logs.figures(logs.watch(*log))
            assert cluster.scheduler.n_tasks - before >= 6 + 3  # The reference's fits, and the windows.
            threading.Thread(target=kill_a_busy_worker, daemon=True).start()
            assert assess(scheduler=cluster.scheduler_address) == local
            assert killed.is_set()
        finally:
            finished.set()
            for worker in workers:
                worker.kill()
                worker.wait()


def test_loops_inside_a_job_stay_in_its_thread_on_a_cluster():
    def threads():
        inner = joblib.Parallel()(joblib.delayed(threading.get_ident)() for _ in range(4))
        return {threading.get_ident(), *inner}

    options = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster,
        parallel.cluster(cluster.scheduler_address),
    ):
        found = list(parallel.run([threads, threads]))
    assert [len(each) for each in found] == [1, 1]
    assert threading.get_ident() not in set.union(*found)
