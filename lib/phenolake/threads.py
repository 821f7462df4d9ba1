"""The threads of a query."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import pyarrow as pa
from threadpoolctl import ThreadpoolController

# A few threads use up the memory's bandwidth.
_MOST_THREADS = 4
_lock, _limit = threading.Lock(), ExitStack()
_n_queries = 0


def n_threads() -> int:
    return int(min(pa.cpu_count(), _MOST_THREADS))


@contextmanager
def query_pool() -> Iterator[ThreadPoolExecutor]:
    """BLAS keeps to one thread until the last query ends, or its threads and these would wait on each other."""
    global _n_queries
    with _lock:
        if not _n_queries:
            _limit.enter_context(_blas().limit(limits=1))
        _n_queries += 1
    try:
        with ThreadPoolExecutor(n_threads()) as pool:
            yield pool
    finally:
        with _lock:
            _n_queries -= 1
            if not _n_queries:
                _limit.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
