"""`serve`, and `Device` through its pipes and its terminal."""

import errno
import fcntl
import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import served

import spillbit
from spillbit import Device, DeviceError, InputError

pytestmark = pytest.mark.slow

IMAGE = np.random.RandomState(0).randint(256, size=(12, 20))
ACCUMULATE = served.EXAMPLES / "accumulate.v"
both_links = pytest.mark.parametrize("serial", [False, True], ids=["pipes", "serial"])


def inverts(address):
    with spillbit.connect("invert", address) as device:
        return np.array_equal(spillbit.Inverter(device).invert(IMAGE), 255 - IMAGE)


def test_a_plain_program_inverts_an_image_through_the_command(tmp_path):
    image = np.random.RandomState(1).bytes(255 * 200)
    with served.by_command("invert", "--dir", tmp_path) as server:
        assert len(server.files) == 4
        for _ in range(2):  # Without `site`, spillbit could not even be imported.
            command = [sys.executable, "-IS", served.EXAMPLES / "plain_host.py", tmp_path, "255", "200"]
            result = subprocess.run(command, input=image, capture_output=True, timeout=60, check=True)
            assert list(result.stdout) == [255 - pixel for pixel in image]
    assert server.returncode == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("serial", "count"), [(False, 300_000), (True, 1500)])
def test_more_than_the_buffers_hold_moves_both_ways_at_once(serial, count, tmp_path):
    words = np.random.RandomState(0).randint(2**32, size=count, dtype=np.uint32)
    with served.in_thread(ACCUMULATE, tmp_path, serial=serial), Device.open(tmp_path) as device:
        assert np.array_equal(device.run(1, [count, *words], count), np.cumsum(words, dtype=np.uint32))


def test_reads_and_writes_may_stop_inside_a_word(tmp_path, monkeypatch):
    random, write, read = np.random.RandomState(0), os.write, os.readv
    with served.in_thread("invert", tmp_path):
        monkeypatch.setattr(os, "write", lambda file, data: write(file, data[: random.randint(1, 8)]))
        monkeypatch.setattr(os, "readv", lambda file, into: read(file, [into[0][: random.randint(1, 8)]]))
        assert inverts(tmp_path)


@both_links
def test_a_busy_device_is_named_and_its_user_undisturbed(serial, tmp_path):
    with served.in_thread("invert", tmp_path, serial=serial), Device.open(tmp_path) as device:
        device.write_register(9, 77)
        with pytest.raises(DeviceError, match="busy"):
            Device.open(tmp_path)
        assert device.read_register(9) == 77
        with pytest.raises(InputError, match="served already"):
            spillbit.serve("invert", tmp_path)


@both_links
def test_another_design_is_refused(serial, tmp_path):
    with served.in_thread("invert", tmp_path, serial=serial):
        with pytest.raises(DeviceError, match="'INV', not 'UNIT'"):
            spillbit.connect("unit", tmp_path)
        assert inverts(tmp_path)


@both_links
def test_a_run_that_never_finishes_is_an_error_and_the_device_goes_on(serial, tmp_path):
    with served.in_thread("invert", tmp_path, serial=serial), Device.open(tmp_path, timeout=1) as device:
        device.write_register(1, 9)
        device.write_register(2, 9)
        with pytest.raises(DeviceError, match="never finished mode 1"):
            device.run(1, [1, 2, 3])
        assert np.array_equal(spillbit.Inverter(device).invert(IMAGE), 255 - IMAGE)


@both_links
def test_the_next_host_clears_away_an_unread_result(serial, tmp_path):
    with served.in_thread("invert", tmp_path, serial=serial):
        with Device.open(tmp_path) as device:
            device.write_register(1, 255)
            device.write_register(2, 255)
            device.start(3)
            device.transfer([7] * 9, 5)
        assert inverts(tmp_path)


def test_the_next_host_clears_away_half_a_write_and_half_a_word(tmp_path):
    with served.in_thread("invert", tmp_path):
        for _ in range(3):
            (tmp_path / "xillybus_write_8").write_bytes(bytes([0x81, 9, 0x82, 9, 0x80, 3, 0, 0x81]))
            (tmp_path / "xillybus_write_32").write_bytes(bytes(11))
            assert inverts(tmp_path)


@both_links
def test_a_link_cut_in_mid_transfer_is_an_error(serial, tmp_path):
    with served.in_thread(ACCUMULATE, tmp_path, serial=serial) as stop, Device.open(tmp_path) as device:
        with pytest.raises(DeviceError, match="was cut"):
            device.run(1, np.full(10**6, 10**6 - 1), 10**6 - 1, progress=lambda done, total: stop.set())


def test_a_frozen_or_killed_server_is_an_error_and_its_folder_can_be_served_again(tmp_path):
    with served.by_command("invert", "--dir", tmp_path) as server:
        try:
            with Device.open(tmp_path, timeout=1) as device:
                server.send_signal(signal.SIGSTOP)
                os.waitpid(server.pid, os.WUNTRACED)
                with pytest.raises(DeviceError, match="stopped answering"):
                    device.read_register(0)
        finally:
            server.kill()
    with pytest.raises(DeviceError, match="no longer running"):
        Device.open(tmp_path)
    with served.in_thread("invert", tmp_path):
        assert inverts(tmp_path)


def test_a_silent_serial_port_is_an_error():
    board, host = os.openpty()
    with pytest.raises(DeviceError, match=r"no spillbit circuit answers .* 115,200 baud"):
        Device.open(f"{os.ttyname(host)}@115200", timeout=0.05)
    os.close(board), os.close(host)


def test_a_missing_device_is_named_and_ordinary_files_are_left_alone(tmp_path):
    with pytest.raises(DeviceError, match="there is no device"):
        Device.open(tmp_path / "ttyUSB9")
    with pytest.raises(DeviceError, match="xillybus_write_8 does not exist"):
        Device.open(tmp_path)
    (tmp_path / "xillybus_write_8").write_text("notes")
    with pytest.raises(DeviceError, match="ordinary file"):
        Device.open(tmp_path)
    with pytest.raises(InputError, match="exists already"):
        spillbit.serve("invert", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["notes"]


def test_closing_xillybus_reports_that_data_may_be_lost(tmp_path, monkeypatch):
    def close(file):
        """As the driver does, when it cannot flush a stream in time."""
        writes = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_WRONLY
        closed.append(real_close(file))
        if writes:
            raise OSError(errno.ETIMEDOUT, "Connection timed out")

    real_close, closed = os.close, []
    with served.by_command("invert", "--dir", tmp_path), monkeypatch.context() as patch:
        device = spillbit.Device.open(tmp_path)
        patch.setattr(os, "close", close)
        with pytest.raises(spillbit.DeviceError, match="data may be lost"), device:
            device.write_register(1, 1)
    assert len(closed) == 4
