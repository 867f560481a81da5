"""Overlaps a producer with its consumer. Arrow and NumPy release the GIL while they run."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pyarrow as pa

# Each thread holds a batch in memory, and one consumer cannot keep up with more of them.
MAX_THREADS = 4
# With smaller arrays, threads wait for the GIL. With larger ones, they take too much memory.
THREADED_ELEMENT_COUNTS = range(200_000, 50_000_000)


def map_in_threads[T, R](function: Callable[[T], R], items: Generator[T]) -> Generator[R]:
    """Yield `function(item)` for each of `items`, in order, computing the next few on background threads.

    Another thread advances `items`. Closing this generator closes `items`.
    """
    thread_count = _count_threads()
    with closing(items), ThreadPoolExecutor(thread_count) as workers, ThreadPoolExecutor(1) as producer:
        futures = (workers.submit(function, item) for item in items)
        queue = deque(producer.submit(next, futures, None) for _ in range(thread_count))
        while (future := queue.popleft().result()) is not None:
            queue.append(producer.submit(next, futures, None))
            yield future.result()


def map_over_arrays[T, R](function: Callable[[T], R], items: Iterable[T], element_count: int) -> list[R]:
    """Return `function(item)` for each of `items`, on threads if `element_count`, its array size, suits."""
    if element_count not in THREADED_ELEMENT_COUNTS:
        return list(map(function, items))
    with ThreadPoolExecutor(_count_threads()) as workers:
        # In reverse, because the largest item, such as an intersection, usually comes last.
        return list(workers.map(function, list(items)[::-1]))[::-1]


def _count_threads() -> int:
    return int(min(pa.cpu_count(), MAX_THREADS))
