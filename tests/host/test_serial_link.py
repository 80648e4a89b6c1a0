"""Packing, bursts and the search for a rate, against the simulated Verilog of the serial front."""

import numpy as np
import pytest
import served
from host.usb_bridge import BAUD, behind_a_bridge

import spillbit
from spillbit.flow.boards.catalog import BOARDS
from spillbit.host.link import DEFAULT_TIMEOUT
from spillbit.host.packing import packed_frames
from spillbit.host.serial_link import SerialLink
from spillbit.host.simulated import SimulatedPort
from spillbit.shell import registers
from spillbit.shell.uart import frames

pytestmark = pytest.mark.slow


def pixels(values, fraction_bits):
    return np.rint(np.asarray(values) / 255 * 2.0**fraction_bits).astype(np.uint32)


def packed_bytes(words):
    return sum(len(items) for items, _ in packed_frames(words))


@pytest.fixture
def device():
    with spillbit.simulate(served.EXAMPLES / "accumulate.v", front="uart") as device:
        yield device


def comes_back(device, words):
    device.write_register(registers.SOFT_RESET, registers.LOOP)
    return np.array_equal(device.transfer(words, len(words)), words)


def test_every_pixel_takes_a_byte_and_arrives_as_its_word(device):
    for fraction_bits in range(8, 32):
        words = pixels(np.random.RandomState(fraction_bits).permutation(256), fraction_bits)
        assert packed_bytes(words) == 260
        assert comes_back(device, words), fraction_bits


def test_a_plain_byte_takes_a_byte_and_a_binary_input_a_bit(device):
    random = np.random.RandomState(0)
    words = random.permutation(256).astype(np.uint32)
    assert packed_bytes(words) == 260
    assert comes_back(device, words)
    for fraction_bits in range(32):
        words = random.randint(2, size=209 + fraction_bits, dtype=np.uint32) << fraction_bits
        assert packed_bytes(words) == 32
        assert comes_back(device, words), fraction_bits


def test_words_that_are_nearly_pixels_or_bits_are_not_changed(device):
    random = np.random.RandomState(0)
    words = np.concatenate([pixels(random.randint(256, size=2000), 12), pixels(255 * random.randint(2, size=2000), 18)])
    words[random.randint(len(words), size=150)] ^= 1 << random.randint(32, size=150, dtype=np.uint32)
    assert packed_bytes(words) < 1.2 * len(words)
    assert comes_back(device, words)


def test_the_documented_record_gives_the_documented_words(device):
    device.start(1)
    device.send([3])
    device.link.port.write(device.link._packed_frame(0, bytes.fromhex("32 03 00 08 ff 00 00 00")))
    assert device.receive(3).tolist() == np.cumsum([0, 2056, 4096]).tolist()


def test_a_label_after_each_sample_costs_few_bytes():
    samples = pixels(np.random.RandomState(0).randint(256, size=(20, 785)), 12)
    samples[:, -1] = 2**31 | 7
    assert packed_bytes(samples.ravel()) < 20 * 805


def test_a_burst_that_the_logic_does_not_take_loses_nothing(device):
    """The logic stops whenever 255 of its answers are waiting, so most of each burst finds no room."""
    words = pixels(np.random.RandomState(0).randint(256, size=3000), 12)
    device.start(1)
    link, left, sums = device.link, np.array([len(words), *words], np.uint32), np.empty(len(words), np.uint32)
    sent = [link.move(left, sums[:0])[0]]
    while sent[-1]:
        sent.append(link.move(left[sum(sent) :], sums[:0])[0])
    assert 1000 < sum(sent) < 1300
    assert np.array_equal(device.transfer(left[sum(sent) :], len(words)), np.cumsum(words))


def test_a_reset_discards_the_word_that_a_stalled_logic_offers(device):
    device.start(1)
    device.send([400, *[1] * 400])
    device.reset()
    assert device.run(1, [2, 5, 6], 2).tolist() == [5, 11]


def test_a_record_that_stops_short_does_not_jam_the_next_host(device):
    device.read_register(0)
    device.link.port.write(device.link._packed_frame(0, bytes([frames.WORDS, 200, 1, 2])))
    device.link.restart()
    device.recover()
    assert device.run(1, [2, 5, 6], 2).tolist() == [5, 11]


def test_a_circuit_that_ignores_packed_frames_gets_whole_words(device, monkeypatch):
    monkeypatch.setattr(SerialLink, "_packed_frame", lambda *_: b"")
    assert comes_back(device, pixels(np.arange(600) % 256, 12))


def test_a_host_that_knows_only_plain_requests_gets_the_documented_bytes(device):
    port, kind = device.link.port, device.identity()[0]
    port.write(device.link._packed_frame(0, bytes(4)))  # The last host was stopped in mid-burst.
    for request, reply in (
        ("00 02 06 01 05 a0 a5 cc fb 00", "06 00 ff 2d 4a ce d6"),
        ("00 09 08 01 01 70 b9 dd 2c ac 00", f"08 01 ff {kind:02x}"),
    ):
        port.write(bytes.fromhex(request))
        assert b"".join(port.read_some() for _ in range(3)).startswith(bytes.fromhex(reply))


class PortOfAnyRate(SimulatedPort):
    """The board hears nothing at another rate than its own, and the port cannot make 1,500,000 baud."""

    def __init__(self, simulator, board_rate):
        super().__init__(simulator)
        self.board_rate, self.seconds = board_rate, 0.0

    def set_rate(self, baudrate):
        if baudrate == 1_500_000 != self.board_rate:
            raise spillbit.DeviceError("no such rate")
        self.baudrate = baudrate

    def write(self, data):
        super().write(data if self.baudrate == self.board_rate else b"\xff" * len(data))

    def read_some(self):
        self.seconds += 0.005
        return super().read_some()

    def clock(self):
        return self.seconds


@pytest.mark.parametrize("rate", sorted({board.front("uart", None).baud for board in BOARDS} | {frames.DEFAULT_BAUD}))
def test_a_board_is_found_at_its_default_rate(device, rate):
    port = PortOfAnyRate(device.link.port.simulator, rate)
    found = spillbit.Device(SerialLink(port, timeout=DEFAULT_TIMEOUT, rates=frames.BOARD_BAUDS))
    assert found.run(1, [2, 5, 6], 2).tolist() == [5, 11]


def test_a_board_at_another_rate_is_an_error_that_says_how_to_give_it(device):
    link = SerialLink(PortOfAnyRate(device.link.port.simulator, 115_200), timeout=1, rates=frames.BOARD_BAUDS)
    with pytest.raises(spillbit.DeviceError, match=r"at 921,600 or 1,000,000 or .* PORT@BAUD"):
        spillbit.Device(link).read_register(0)


@pytest.mark.parametrize(("latency", "share"), [(0.001, 0.85), (0.016, 0.6)])
def test_pixels_fill_most_of_the_line_behind_a_usb_bridge(latency, share):
    """A small version of `benchmarks/serial_speed.py`."""
    images = np.random.RandomState(0).randint(256, size=(1500, 64), dtype=np.uint8)
    rbm = spillbit.RBM(served.N_HIDDEN, scale=255, n_iter=0, random_state=0).fit(images)
    with spillbit.simulate(rbm, front="uart") as simulated:
        device = behind_a_bridge(simulated, latency)
        driver = spillbit.RBMDriver(device, rbm)
        start = device.link.clock()
        driver.learn(images)
        assert images.size / (device.link.clock() - start) > share * BAUD / 10
        assert np.array_equal(driver.read().components_, rbm.partial_fit(images).components_)
