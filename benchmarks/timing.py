"""Timing on one thread, and printing tables as the docs have them."""

import gc
import os
import subprocess
import sys
import time
import timeit

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")


def seconds_by_round(*jobs, rounds):
    """A row of times for each round. The jobs take turns, so that a busy moment does not fall on one alone."""
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return [
            [timeit.timeit(job, "gc.enable()", number=1, globals={"gc": gc}) for job in jobs] for _ in range(rounds)
        ]


def best_seconds(*jobs, rounds=3):
    return [min(times) for times in zip(*seconds_by_round(*jobs, rounds=rounds), strict=True)]


def command(*arguments, cwd=None, env=None):
    """A spillbit command's output, its seconds with start-up, and its peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", "spillbit", *map(str, arguments)],
        cwd=cwd,
        env=os.environ | ONE_THREAD | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"spillbit {arguments} failed: {output}")
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")
