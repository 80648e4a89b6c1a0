"""Run a function in another process. A thread would not do, since Numba compiles one kernel at a time."""

import gc
import multiprocessing
import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from spillbit.errors import ToolError


def _work(sender: Connection, gc_threshold: int, function: Callable[..., Any], *arguments: Any) -> None:
    gc.set_threshold(gc_threshold)
    with suppress(KeyboardInterrupt, BrokenPipeError):  # The command is being stopped, or has gone.
        try:
            outcome = function(*arguments)
        except Exception as error:
            error.add_note(traceback.format_exc())
            outcome = error
        sender.send(outcome)


@contextmanager
def in_background[Result](function: Callable[..., Result], *arguments: Any) -> Iterator[Callable[[], Result]]:
    """Yield a function that waits for the result, or raises the error. Leaving the block early stops the work."""
    if os.process_cpu_count() == 1:  # Another process would only import everything again.
        yield partial(function, *arguments)
        return
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(sender, gc.get_threshold()[0], function, *arguments))
    with sender:
        process.start()

    def result() -> Result:
        try:
            outcome = receiver.recv()
        except EOFError:
            raise ToolError("a background process ended with no result: it may have run out of memory") from None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    try:
        yield result
    except BaseException:
        process.interrupt()
        raise
    finally:
        receiver.close()
        process.join()
