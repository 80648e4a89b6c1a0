import json
from pathlib import Path

import numpy as np
import pytest
import tools

import spillbit
from spillbit.applets import unit

pytestmark = pytest.mark.slow

THESIS = json.loads((Path(__file__).parent.parent / "vectors/mac_sampler.json").read_text())


@pytest.mark.parametrize(("applet", "front"), [("unit", "xillybus"), ("invert", "axi-stream")])
def test_each_applet_passes_in_two_simulators(applet, front, tmp_path):
    files = spillbit.export(applet, tmp_path, front=front)
    result = spillbit.verify(applet, verilog=files.sources[0], stall=0.4)
    assert result and result.compared > 200
    assert tools.icarus(files).startswith("PASS")
    tools.lint(files)


def test_the_unit_returns_the_thesiss_ten_results():
    streams = np.array(THESIS["streams"])
    with spillbit.connect("unit", front="xillybus") as device:
        assert [device.run(1, stream, 1)[0] for stream in streams] == [1, 1, 0, 0, 0, 1, 1, 0, 1, 1]
        states = spillbit.SingleUnit(device).sample(streams[:, ::2] / 2**18, streams[:, 1::2] / 2**18)
    assert states.tolist() == THESIS["states"]


def test_the_unit_fires_as_often_as_a_floating_point_sigmoid_says():
    x, w = np.random.RandomState(0).uniform(0.2, 1, (3000, 4)), np.array([0.91, -0.33, 0.77, 0.21])
    with spillbit.connect("unit", front="xillybus") as device:
        driver = spillbit.SingleUnit(device)
        assert driver.sample(x, w).mean() == pytest.approx(np.mean(1 / (1 + np.exp(-x @ w))), abs=0.025)
        for bad in ([8192.0], [np.nan], [], np.zeros(unit.MAX_INPUTS + 1), ["x"]):
            with pytest.raises(spillbit.InputError):
                driver.sample(bad, 1)


@pytest.fixture(scope="module")
def inverter():
    with spillbit.connect("invert") as device:
        yield device


@pytest.mark.parametrize("shape", [(0, 4), (1,), (255, 255), (150, 200, 3)])
def test_the_inverter_takes_an_image_of_any_size(inverter, shape):
    image = np.random.RandomState(0).randint(256, size=shape)
    assert np.array_equal(spillbit.Inverter(inverter).invert(image), 255 - image)


@pytest.mark.parametrize("image", [[256], [-1], [0.5]])
def test_what_is_no_pixel_is_refused(inverter, image):
    with pytest.raises(spillbit.InputError, match="0 to 255"):
        spillbit.Inverter(inverter).invert(image)


def test_a_driver_refuses_another_applet(inverter):
    with pytest.raises(spillbit.DeviceError, match="'INV', not 'UNIT'"):
        spillbit.SingleUnit(inverter)
