"""Working through tasks on every core. Threads suffice: the engines are other processes."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from backdrop.engines.base import Progress

T = TypeVar("T")
R = TypeVar("R")


def make_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(16, (os.cpu_count() or 1) + 1))


def for_each(work: Callable[[T], R], items: Sequence[T], progress: Progress | None) -> list[R]:
    pool = make_pool()
    try:
        futures = [pool.submit(work, item) for item in items]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            if progress:
                progress(done, len(items))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
