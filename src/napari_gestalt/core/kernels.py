"""How kernels are compiled and spread over threads.

Kernels are serial and release the GIL. numba's own parallel mode is avoided: under its
``workqueue`` threading layer it aborts the process when napari runs a parallel kernel too.

A kernel calls only kernels of its own module, because numba's cache does not notice
a change in another file.
"""

import gc
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, TypeVar, cast

import numba
import numpy as np

from .progress import checkpoint

F = TypeVar("F", bound=Callable[..., Any])
T = TypeVar("T")

# Pixels' worth of work in one task: enough to repay waking a thread, and little enough
# that checkpoints come often.
_LEAST_WORK = 100_000
_MOST_WORK = 1_000_000
_TASKS = 8

# Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise each call
# gets its arrays afresh from the system, which takes a third of the time on a small image.
np.empty(24 << 20, np.uint8)


def kernel(function: F) -> F:
    """Compile `function` on its first call, and keep the code for later processes."""
    # These flags let sums vectorise, and leave NaN and infinity their meaning.
    compiled = numba.njit(
        nogil=True,
        error_model="numpy",
        fastmath={"contract", "reassoc", "nsz", "arcp"},
        no_cfunc_wrapper=True,  # No kernel is passed as a pointer, and it takes time to compile.
    )(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process.
        compiled.enable_caching()
    compiled.compile = partial(_compile, compiled, compiled.compile)
    return cast(F, compiled)


def _compile(compiled: Any, load_or_compile: Callable[[Any], T], types: tuple[Any, ...]) -> T:
    with _collector_paused():
        # A cache file that is empty or corrupt raises all kinds. A true fault will come again.
        with suppress(Exception):
            code = load_or_compile(types)
            # Two processes that cache a kernel at once can file one's code under the other's types.
            if types in compiled.overloads:
                return code
        compiled.recompile()  # Recompiling discards the bad cache files.
        return load_or_compile(types)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Collecting garbage would be a tenth of the wait for the compiler."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def can_cache() -> bool:
    """Whether some folder is writable, so that compiled code passes to other processes."""
    return cast(Any, kernel(lambda: None)).stats.cache_path is not None


def thread_count() -> int:
    """The cores that this process may use, or ``NUMBA_NUM_THREADS``."""
    return int(numba.config.NUMBA_NUM_THREADS)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(thread_count() - 1, 1), thread_name_prefix="gestalt")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def in_chunks(task: Callable[..., T], count: int, work: int, *arguments: Any) -> list[T]:
    """Run ``task(start, stop, *arguments)`` over ``range(count)`` on all threads.

    `work` is the cost of the whole, in simple operations on a pixel. The chunks depend on
    it and not on the number of threads, so neither do the results, which come in order.
    """
    chunks = max(min(work // _LEAST_WORK, _TASKS), work // _MOST_WORK)
    chunks = min(chunks, count)
    if chunks < 2:
        checkpoint()
        return [task(0, count, *arguments)]
    pending = list(range(chunks))[::-1]
    results: dict[int, T] = {}

    def drain() -> None:
        try:
            while True:
                try:
                    chunk = pending.pop()
                except IndexError:
                    return
                checkpoint()
                start, stop = count * chunk // chunks, count * (chunk + 1) // chunks
                results[chunk] = task(start, stop, *arguments)
        finally:
            pending.clear()

    helpers = [_pool().submit(drain) for _ in range(min(thread_count(), chunks) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[chunk] for chunk in range(chunks)]
