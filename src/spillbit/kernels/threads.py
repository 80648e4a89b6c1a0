"""Share the rows of a job among threads. A row's result does not depend on which thread takes it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any

from spillbit.errors import InputError

LEAST_WORK = 2**22
"""Multiplications that make it worth waking a thread."""


class Threads:
    """`n_jobs` as in scikit-learn, but never more than there are processors. Threads start when first needed."""

    def __init__(self, n_jobs: Any) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs must be a number of threads, or -1 for all; got {n_jobs!r}")
        self.count = 1
        if n_jobs not in (None, 1):
            import joblib  # It is slow to import.

            self.count = min(joblib.effective_n_jobs(n_jobs), joblib.cpu_count())
        self._pool = ThreadPoolExecutor(self.count - 1) if self.count > 1 else None

    def share(self, rows: int, work_per_row: int, job: Callable[[slice], None]) -> None:
        """Call `job` on slices that cover the rows."""
        parts = min(self.count, rows, rows * work_per_row // LEAST_WORK)
        if self._pool is None or parts < 2:
            job(slice(0, rows))
            return
        own, *others = (slice(rows * part // parts, rows * (part + 1) // parts) for part in range(parts))
        futures = [self._pool.submit(job, other) for other in others]
        job(own)
        for future in futures:
            future.result()
