"""How arithmetic runs: cached Numba kernels, spread over threads in fixed pieces."""

import ctypes
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import RLock, current_thread
from typing import Any, TypeVar, cast

import numba
import numpy as np
from threadpoolctl import ThreadpoolController

from eigenspike.data import InputError

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise; NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}

_ACCELERATE = "/System/Library/Frameworks/Accelerate.framework/Accelerate"
_SINGLE_THREADED = 1  # of its enum BLAS_THREADING

# glibc hands free memory back to the system until it has seen a large array freed. Every block of
# voltage would then fault its pages in afresh, which takes as long as filtering it.
np.empty(31 * 2**20, np.uint8)


def kernel(function: Function, **options: Any) -> Function:
    """Compile on first use, cache on disk, and release the GIL while running."""
    options |= {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return cast(Function, numba.njit(**options)(function))


def inner_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, so that its many short calls need count no references.

    Numba has no public name for this. A test fails if the private one moves.
    """
    return kernel(function, _nrt=False)


def median(values: np.ndarray) -> np.ndarray:
    """Along the last axis. NumPy's own spends longer on its checks than on thousands of values."""
    ordered, middle = np.sort(values), values.shape[-1] // 2
    return (ordered[..., middle] + ordered[..., -middle - 1]) / 2


def thread_count() -> int:
    """`EIGENSPIKE_THREADS`, or else the cores that this process may use."""
    cores: int = numba.config.NUMBA_DEFAULT_NUM_THREADS  # type: ignore[attr-defined]
    asked = os.environ.get("EIGENSPIKE_THREADS", "").strip() or "0"
    if not asked.isdecimal():
        raise InputError(f"EIGENSPIKE_THREADS must be a count such as 4, not {asked!r}.")
    return int(asked) or cores


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _accelerate() -> ctypes.CDLL | None:
    return ctypes.CDLL(_ACCELERATE) if sys.platform == "darwin" else None


def _set_accelerate(threading: int) -> int:
    """Tell Apple's BLAS how to run this thread's calls, and return how it did. From macOS 15.

    threadpoolctl cannot limit it.
    """
    library = _accelerate()
    if library is None or not hasattr(library, "BLASSetThreading"):
        return threading
    before = library.BLASGetThreading()
    library.BLASSetThreading(threading)
    return before


class _SerialBlas:
    """The limit is the whole process's, so the first caller sets it and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._callers, self._limit = RLock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(_blas().limit(limits=1, user_api="blas"))
            self._callers += 1

    def __exit__(self, *failure: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.close()


_SERIAL_BLAS = _SerialBlas()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on one thread, so that its rounding cannot depend on the number of cores."""
    before = _set_accelerate(_SINGLE_THREADED)
    try:
        with _SERIAL_BLAS:
            yield
    finally:
        _set_accelerate(before)


def in_threads(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Yield `work(item)` in the order of `items`, with only a few outcomes waiting at a time.

    Work that is itself one item of such a call stays on its thread.
    """
    threads = thread_count()
    if current_thread().name.startswith(__name__):
        yield from map(work, items)
        return
    waiting: deque[Future[Outcome]] = deque()
    with (
        serial_blas(),
        ThreadPoolExecutor(threads, __name__, _set_accelerate, (_SINGLE_THREADED,)) as pool,
    ):
        try:
            for item in items:
                waiting.append(pool.submit(work, item))
                if len(waiting) > 4 * threads:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
