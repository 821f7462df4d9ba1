"""The threads of a search."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache

import pyarrow as pa
from threadpoolctl import ThreadpoolController

from phenolake.signatures.scoring.pairs import Mapper

# A few threads use up the memory's bandwidth.
_MOST_THREADS = 4
_lock, _limit = threading.Lock(), ExitStack()
_n_searches = 0


@contextmanager
def threads() -> Iterator[Mapper]:
    """A `map` over them. BLAS keeps to one thread until the last search ends, or they would wait on each other."""
    global _n_searches
    with _lock:
        if not _n_searches:
            _limit.enter_context(_blas().limit(limits=1))
        _n_searches += 1
    try:
        with ThreadPoolExecutor(n_threads := min(pa.cpu_count(), _MOST_THREADS)) as pool:
            yield pool.map if n_threads > 1 else map
    finally:
        with _lock:
            _n_searches -= 1
            if not _n_searches:
                _limit.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
