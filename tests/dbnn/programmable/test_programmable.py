import numpy as np
import pytest
import tools

import spillbit
from spillbit import DBNN, InputError


@pytest.mark.slow
def test_the_host_sets_the_wires_and_the_chip_learns(aoki, inverter):
    orbit = inverter.orbits[0]
    with spillbit.connect(aoki) as device:
        chip = spillbit.DBNNDriver(device, aoki)
        assert np.array_equal(chip.run("+---++", 5), orbit)
        chip.load(inverter)
        assert np.array_equal(chip.run("++++++", 3000), inverter.run("++++++", 3000))

        learned = chip.learn(orbit)
        assert np.array_equal(learned.weights, np.sign(np.roll(orbit, -1, axis=0).T @ orbit))
        assert learned.attractors()[0].basin == 42
        with pytest.raises(InputError, match="cannot store this orbit: cell s1"):
            chip.learn(["+-----", "+-----", "-+----"])
        assert np.array_equal(chip.run("+-+---", 9), learned.run("+-+---", 9))
        with pytest.raises(InputError, match="has 6 cells"):
            chip.load(DBNN([[1]]))


@pytest.mark.slow
def test_it_verifies_with_stalls(aoki):
    result = spillbit.verify(aoki, front="axi-stream", stall=0.4)
    assert (result.mismatches, result.compared > 2000) == (0, True)


@pytest.mark.parametrize("n_cells", [1, 32])
def test_the_smallest_and_the_largest_pass_their_bench(n_cells, tmp_path):
    random = np.random.RandomState(0)
    net = DBNN(random.randint(-1, 2, (n_cells, n_cells)), [-900, *random.randint(-4, 5, n_cells - 1)])
    assert tools.icarus(spillbit.export(net, tmp_path, front="axi-stream")).startswith("PASS")


def test_more_cells_than_a_word_are_refused():
    with pytest.raises(InputError, match="up to 32 cells"):
        spillbit.connect(DBNN(np.eye(33)))
