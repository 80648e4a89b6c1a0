"""`Device`, on a simulated learner."""

import numpy as np
import pytest
import served

import spillbit
from spillbit.rbm.circuit.variant import Mode

pytestmark = pytest.mark.slow

DATA = np.random.RandomState(0).random_sample((10, 64))


@pytest.fixture
def rbm():
    return spillbit.RBM(served.N_HIDDEN, n_iter=1, random_state=0).fit(DATA)


@pytest.fixture
def device(rbm):
    with spillbit.simulate(rbm) as device:
        yield device


def test_registers_keep_their_values_and_the_identity_cannot_be_written(device):
    identity = device.identity()
    for address in range(1, 0x7F):
        device.write_register(address, 255 - address)
    assert [device.read_register(address) for address in range(1, 0x70)] == list(range(254, 255 - 0x70, -1))
    assert device.identity() == identity
    assert identity.startswith(b"RBM ")


@pytest.mark.parametrize(("address", "value"), [(128, 0), (-1, 0), (1, 256), (1, -1), (1, 0.5)])
def test_what_is_out_of_range_is_not_sent(device, address, value):
    before = device.link.clock()
    with pytest.raises(spillbit.InputError):
        device.write_register(address, value)
    assert device.link.clock() == before


def test_another_models_circuit_is_refused(device):
    with pytest.raises(spillbit.DeviceError, match="other parameters"):
        spillbit.RBMDriver(device, spillbit.RBM(3).fit(np.eye(4)))


@pytest.mark.parametrize(
    ("mode", "send", "receive", "cause"),
    [
        (Mode.LOAD, [1] * 6, 0, "never finished"),
        (Mode.READ, [], 3, "never finished"),
        (Mode.TRACE, [5, 0], 999, "stopped"),
    ],
)
def test_a_run_left_unfinished_is_an_error_and_the_next_driver_works(device, rbm, mode, send, receive, cause):
    spillbit.RBMDriver(device, rbm)
    with pytest.raises(spillbit.DeviceError, match=cause):
        device.run(mode, send, receive)
    driver = spillbit.RBMDriver(device, rbm)
    driver.learn(DATA)
    assert driver.read().state_ == rbm.partial_fit(DATA).state_
