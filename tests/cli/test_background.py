import os
import time

import pytest

from spillbit.cli.background import in_background
from spillbit.errors import InputError, ToolError
from spillbit.ranges import whole_number


@pytest.fixture(autouse=True)
def two_processors(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 2)


@pytest.mark.parametrize("processors", [1, 2])
def test_a_process_starts_only_if_there_is_a_processor_for_it(processors, monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: processors)
    with in_background(os.getpid) as result:
        assert (result() == os.getpid()) == (processors == 1)


def test_an_error_reaches_the_caller():
    with pytest.raises(InputError, match="lanes"), in_background(whole_number, "lanes", 0, 1, 2) as result:
        result()


def test_a_process_that_dies_is_an_error():
    with pytest.raises(ToolError, match="no result"), in_background(os._exit, 1) as result:
        result()


def test_leaving_early_stops_the_work():
    start = time.monotonic()
    with pytest.raises(KeyError), in_background(time.sleep, 100):
        raise KeyError
    assert time.monotonic() < start + 50
