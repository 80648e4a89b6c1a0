"""The serial protocol against the simulated Verilog of its front, over a line that misbehaves."""

from collections import Counter
from functools import partial

import numpy as np
import pytest
import served

import spillbit
from spillbit.host.serial_link import SerialLink
from spillbit.host.simulated import SERIAL_TIMEOUT, SimulatedPort

pytestmark = pytest.mark.slow

FAULTS = ["drop", "flip", "repeat", "drop", "flip", "repeat", "noise", "repeat frame", "unplug", "silence"]
BURST_FAULTS = [*FAULTS, "repeat burst"]
BOUND_SECONDS = 1.0


class FaultyPort(SimulatedPort):
    """Counts the bytes of both directions together, and does `fault` to those whose numbers are in `places`."""

    def __init__(self, simulator, random=None):
        super().__init__(simulator)
        self.random, self.cut, self.dead_seconds = random, None, 0.0
        self.written, self.echo = b"", False
        self.plan(None, [])

    def plan(self, fault, places):
        self.fault, self.places, self.count, self.start = fault, set(places), 0, self.clock()

    def _spoiled(self, data):
        for place in sorted(self.places, reverse=True):
            if 0 <= (at := place - self.count) < len(data):
                self.places.remove(place)
                byte = data[at : at + 1]
                if self.fault == "repeat burst":
                    self.echo = True
                    continue
                if self.fault in ("unplug", "silence"):
                    self.cut, data = self.fault, data[:at]
                    break
                changed = {
                    "drop": b"",
                    "flip": bytes([byte[0] ^ 1 << self.random.randint(8)]),
                    "repeat": 2 * byte,
                    "noise": self.random.bytes(self.random.randint(1, 9)),
                    "repeat frame": data[at:] + data[: at + 1],
                }[self.fault]
                data = data[:at] + changed + data[at + 1 :]
        self.count += len(data)
        return data

    def write(self, data):
        if not self.cut:
            self.written += data
            super().write(self._spoiled(data))

    def read_some(self):
        assert self.clock() < self.start + BOUND_SECONDS, "the host hangs"
        if self.echo and self.written:  # All that was written since the last read comes again, after the reply.
            super().write(bytes(1100) + self.written)
            self.echo = False
        self.written = b""
        if not self.cut:
            return self._spoiled(super().read_some())
        if self._unsent:
            super().read_some()
        elif self.cut == "unplug":
            raise spillbit.DeviceError("the link was cut")
        else:
            self.dead_seconds += 0.001
        return b""

    def clock(self):
        return super().clock() + self.dead_seconds


@pytest.fixture
def simulator():
    with spillbit.simulate(served.EXAMPLES / "accumulate.v", front="uart") as device:
        yield device.link.port.simulator


def connected(port):
    device = spillbit.Device(SerialLink(port, timeout=SERIAL_TIMEOUT))
    device.recover()
    return device


def sums_up(device, words):
    """A word that is lost, repeated or changed spoils every later sum."""
    device.write_register(5, words[0] % 256)
    sums = device.run(1, [len(words), *words], len(words))
    return np.array_equal(sums, np.cumsum(words, dtype=np.uint32)) and device.read_register(5) == words[0] % 256


def whole_words(seed, random):
    """A job, and the fewest bytes that it takes: five exchanges of 16, and each word both ways."""
    count = 300 if seed % 101 == 0 else random.randint(1, 9)
    words = random.randint(2**32, size=count, dtype=np.uint32) >> random.choice([0, 0, 20])
    return partial(sums_up, words=words), 80 + 8 * count


def adds_up(device, words):
    """Nothing is read during the first burst, so it has several frames, and a long one overflows the board's buffer."""
    device.start(1)
    words = np.array([len(words), *words], np.uint32)
    sent, _ = device.link.move(words, words[:0])
    sums = device.transfer(words[sent:], len(words) - 1)
    device.wait()
    return np.array_equal(sums, np.cumsum(words[1:], dtype=np.uint32))


def packed_words(seed, random):
    """Pixels, bits and whole words, with the bytes of the first burst, on which the faults fall."""
    pixels = np.rint(random.randint(256, size=random.randint(270, 330)) / 255 * 2**12)
    bits = random.randint(2, size=random.randint(40)) << 18
    whole = random.randint(2**32, size=300 if seed % 7 == 0 else random.randint(5))
    parts = [pixels, bits, whole]
    words = np.concatenate([parts[k] for k in random.permutation(3)]).astype(np.uint32)
    return partial(adds_up, words=words), 400 + 3 * len(whole)


@pytest.mark.parametrize(("new_job", "faults"), [(whole_words, FAULTS), (packed_words, BURST_FAULTS)])
def test_a_thousand_seeded_faults_give_no_wrong_result_and_no_hang(simulator, new_job, faults):
    port, seen = FaultyPort(simulator), Counter()
    device = connected(port)
    for seed in range(1000):
        port.random = random = np.random.RandomState(seed)
        fault, (job, n_bytes) = faults[seed % len(faults)], new_job(seed, random)
        port.plan(fault, random.randint(n_bytes, size=random.choice([1, 1, 3])))
        if fault in ("unplug", "silence"):
            with pytest.raises(spillbit.DeviceError, match="link was cut"):
                job(device)
            port = FaultyPort(simulator)
            device = connected(port)
        else:
            planned = len(port.places)
            assert job(device), seed
            assert len(port.places) < planned
        seen[fault] += 1
    port.plan(None, [])
    assert job(device)
    assert seen.total() == 1000


@pytest.mark.parametrize("fill", [0, 0xFFFFFFFF, 0x01010101, None])
def test_nine_tenths_of_the_bytes_are_payload_whatever_they_hold(simulator, fill):
    port = FaultyPort(simulator)
    device = connected(port)
    words = np.random.RandomState(0).randint(2**32, size=1000, dtype=np.uint32) if fill is None else [fill] * 1000
    port.plan(None, [])
    assert sums_up(device, np.array(words, np.uint32))
    assert 2 * 4 * len(words) / port.count > 0.9


def test_a_board_that_was_reset_is_not_taken_for_the_same_one(simulator):
    port = FaultyPort(simulator)
    device = connected(port)
    with spillbit.simulate(served.EXAMPLES / "accumulate.v", front="uart") as fresh:
        port.simulator, port.dead_seconds = fresh.link.port.simulator, port.clock()
        with pytest.raises(spillbit.DeviceError, match="board was reset"):
            device.read_register(1)
        assert sums_up(device, np.arange(5, dtype=np.uint32))
