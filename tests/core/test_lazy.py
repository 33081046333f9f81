import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from shiftgauge.core.lazy import cached_property


@dataclass(frozen=True)
class Waiter:
    barrier: threading.Barrier
    reads: list = field(default_factory=list)

    @cached_property
    def place(self):
        self.reads.append(1)
        return self.barrier.wait(timeout=30)


def test_two_instances_work_out_an_attribute_at_the_same_time_and_each_only_once():
    barrier = threading.Barrier(2)
    waiters = [Waiter(barrier), Waiter(barrier)]
    with ThreadPoolExecutor(2) as pool:
        places = list(pool.map(lambda each: each.place, waiters))
    assert sorted(places) == [0, 1]
    assert [each.place for each in waiters] == places
    assert [each.reads for each in waiters] == [[1], [1]]
