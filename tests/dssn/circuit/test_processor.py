"""The Verilog against the model and the emulator. `benchmarks/spiking_processor.py` has 100 neurons."""

import numpy as np
import pytest
import tools

import spillbit
from spillbit import DSSN, DeviceError, InputError
from spillbit.dssn.core import processor_design
from spillbit.dssn.programmed import ProgrammedNetwork
from spillbit.dssn.simd import protocol
from spillbit.dssn.simd.assembler import assemble
from spillbit.dssn.simd.instructions import TABLE

pytestmark = pytest.mark.slow

ELEMENTS = 4


def connected(size=ELEMENTS):
    weights = np.random.RandomState(0).normal(0, 0.2, (size, size))
    return DSSN(preset=[("class1", "class2")[k % 2] for k in range(size)], weights=weights)


@pytest.fixture(scope="module")
def device():
    with spillbit.simulate(connected()) as device:
        yield device


def test_connected_neurons_agree_over_10_000_steps_at_the_stated_pace():
    network = connected()
    result = spillbit.verify(network, samples=10_000)
    assert result and result.compared > 10_000 * ELEMENTS
    assert result.cycles_per_sample == pytest.approx(network.image().program.clocks + ELEMENTS, abs=0.1)


def test_stalls_lose_nothing_and_spare_elements_do_no_harm():
    currents = np.random.RandomState(0).uniform(0, 0.3, (300, 3))
    assert spillbit.verify(connected(3), currents, lanes=ELEMENTS, stall=0.98)


def test_a_fault_in_the_verilog_is_found_and_named(tmp_path):
    network = DSSN()
    [source] = spillbit.export(network, tmp_path).sources
    tools.replace_once(source, "held <= 40'h0000000000;", "held <= 40'h0000001000;")
    result = spillbit.verify(network, verilog=source)
    assert not result and "the voltage of neuron 0" in str(result)


def test_a_current_of_zero_still_makes_verify_see_spikes():
    runs = list(processor_design(DSSN(), data=0.0, samples=10).core.runs())
    assert any(protocol.unpack_trace(run.expected)[2].any() for run in runs if run.mode == protocol.Mode.TRACE)


def test_no_spike_is_lost_when_all_fire_at_once(device):
    weights = np.diag([0.125, 0.25, 0.5, 1]) @ np.full((4, 4), 1 / 64)
    program = assemble("top: fire\nshow r0\ntally r0\njump top")
    for record in True, False:
        run = ProgrammedNetwork(program, weights=weights).run(0, 50, record=record, device=device)
        assert run.counts().tolist() == [50] * 4
        assert not record or (run.voltages[1:] == weights.sum(axis=1)).all()


def test_a_wider_array_passes_its_bench_in_icarus_and_lints(tmp_path):
    """All fire at once, and their spikes take two words."""
    network = DSSN(weights=np.full((33, 33), 1 / 256))
    assert np.bincount(network.run(0.3, 30).spike_steps).max() == 33
    files = spillbit.export(network, tmp_path, samples=12)
    assert tools.icarus(files).startswith("PASS")
    tools.lint(files)


def test_the_driver_reloads_and_goes_on_like_the_model(device):
    for network in connected(), ProgrammedNetwork("lif", weights=np.eye(3, k=-1) / 8), DSSN(preset="class2"):
        sessions = network.start(), network.start(device)
        for current, record in (np.linspace(0.3, 0.05, network.n_neurons), True), (0.2, False), (0.15, [0]):
            model, processor = (session.run(current, 150, record=record) for session in sessions)
            assert len(model.spike_steps) and model.differences(processor) == 0


def random_program(random):
    places = [f"r{k}" for k in range(3)] + ["r7", "[p]", "[q]", "[input]"]

    def operand(role):
        if role in "ab" and random.rand() < 0.3:
            return repr(random.randint(-127, 128) / 64)
        return random.choice(places[:4] if role in "rb" else places[:6] if role == "d" else places)

    lines = [".param p", ".param q", "top:", "add r1, r1, [q]", "sub r2, [input], r2"]
    straight = [each for each in TABLE if each.operands not in ("k", "label")]
    for block in range(4):
        lines += [f"count {random.randint(1, 4)}", f"block{block}:"]
        for each in random.choice(straight, 12):
            condition = random.choice(["", "", ".lt", ".ge"]) if each.conditional else ""
            operands = map(operand, filter(None, each.operands.split(", ")))
            lines.append(f"{each.mnemonic}{condition} {', '.join(operands)}")
        lines += [*(f"mac {place}, 0.13" for place in places), "putv"]  # Every place shows in the voltage.
        lines += [f"{random.choice(['gather', 'tally'])} {operand('d')}", f"loop block{block}"]
    return assemble("\n".join([*lines, "jump top"]))


@pytest.mark.parametrize("seed", range(40))
def test_random_programs_agree_with_the_emulator(device, seed):
    random = np.random.RandomState(seed)
    parameters = dict(zip("pq", random.uniform(-2, 2, (2, ELEMENTS)), strict=True))
    network = ProgrammedNetwork(random_program(random), weights=random.uniform(-1, 1, (4, 4)), parameters=parameters)
    currents = random.uniform(-3, 3, (40, ELEMENTS))
    model = network.run(currents)
    assert model.voltages.any() and model.differences(network.run(currents, device=device)) == 0


def test_networks_that_do_not_fit_are_refused(device, tmp_path):
    with pytest.raises(DeviceError, match="4 elements, too few for 5"):
        DSSN(5).run(0, 1, device=device)
    with pytest.raises(InputError, match="float64"):
        DSSN(format="float64").run(0, 1, device=device)
    with pytest.raises(InputError, match="at least 5 lanes"):
        spillbit.export(DSSN(5), tmp_path, lanes=4)
    with pytest.raises(InputError, match="limit of 1,024"):
        spillbit.export(DSSN(1025), tmp_path)


def test_the_xc7_netlist_still_rounds_to_nearest():
    result = spillbit.verify(DSSN(), netlist="xc7", samples=5)
    assert (result.mismatches, result.samples) == (0, 5)
