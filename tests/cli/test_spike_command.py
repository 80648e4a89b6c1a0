"""`spillbit spike`, its files, and saved networks."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import sparse

import spillbit
from spillbit import DSSN
from spillbit.dssn.programmed import ProgrammedNetwork
from spillbit.dssn.stimulus import Stimulus

pytestmark = pytest.mark.slow

STEP_INPUT = Stimulus.held([80, 320], [0.1, 0], 400)
WEIGHTS = np.array([[0, 0, -0.25], [0.5, 0, 0], [0, 0.5, 0]])


@pytest.fixture
def spike(spillbit_cli):
    return lambda *arguments: json.loads(spillbit_cli("spike", *arguments, "--json").out)


def test_one_neuron_under_a_step_input_on_the_processor(spike):
    expected = DSSN(preset="class2").run(STEP_INPUT)
    arguments = "--preset class2 --current 0.1 --start 80 --stop 320 --steps 400 --device sim"
    result = spike(*arguments.split(), "--plot", "a.png", "--curve", "b.svg", "--voltages", "v.csv")
    assert result["spike_steps"] == expected.spike_steps.tolist() and len(expected.spike_steps) > 3
    assert result["mismatches"] == 0 and result["curve"]["rate_hz"][100] == pytest.approx(result["rate_hz"], rel=0.03)
    assert np.array_equal(np.loadtxt("v.csv", delimiter=",", skiprows=1)[:, 2:], expected.voltages)
    assert (np.asarray(Image.open("a.png").convert("RGB")) == (0xD9, 0x5F, 0x02)).all(axis=2).sum() > 100
    assert "<svg" in Path("b.svg").read_text()


@pytest.mark.parametrize(
    "text",
    [
        "0\n" * 80 + "0.1\n" * 240 + "0\n" * 80,
        "step,current\n80,0.1\n320,0\n360,0\n",
        "Time (ms);I\r\n0;0\r\n30;0,1\r\n120;0\r\n135;0\r\n",
        "time,current\nms,-\n30,0.1\n120,0\n135,0\n",
        ",current,time_s\n0,0,0.03\n1,0.1,0.03\n2,0,0.12\n3,0,0.135\n",
    ],
    ids=["rows", "steps", "spreadsheet", "units", "pandas"],
)
def test_tables_give_the_same_input(spike, text):
    Path("in.csv").write_text(text, newline="")
    result = spike("--input", "in.csv")
    assert (result["steps"], result["spike_steps"]) == (400, DSSN().run(STEP_INPUT).spike_steps.tolist())


@pytest.mark.parametrize("name", ["w.csv", "w.npy", "w.npz"])
def test_a_network_from_files_is_saved_and_run_again(spike, name):
    np.savetxt("w.csv", WEIGHTS, delimiter=",")
    np.save("w.npy", WEIGHTS)
    sparse.save_npz("w.npz", sparse.csc_array(WEIGHTS))
    Path("in.csv").write_text("step,a,b,c\n0,0.1,0,0\n200,0.2,0,0\n")
    expected = DSSN(weights=WEIGHTS, tau=2.5).run(Stimulus.held([0, 200], [[0.1, 0, 0], [0.2, 0, 0]], 400))
    first = spike("--weights", name, "--set", "tau=2.5", "--input", "in.csv", "-o", "net", "--spikes", "s.csv")
    assert first == spike("net", "--input", "in.csv") and expected.counts().all()
    assert first["spike_steps"][2] == expected.spike_steps[expected.spike_neurons == 2].tolist()
    assert np.array_equal(np.loadtxt("s.csv", delimiter=",", skiprows=1)[:, 2], expected.spike_neurons + 1)


def test_a_program_is_saved_verified_and_exported(spike, spillbit_cli):
    result = spike("--program", "lif", "--set", "threshold=0.05", "--steps", 100, "-o", "lif.safetensors")
    expected = ProgrammedNetwork("lif", parameters={"threshold": 0.05}).run(0.1, 100)
    assert result["spike_steps"] == expected.spike_steps.tolist() != []
    assert spillbit.load("lif.safetensors").run(0.1, 100).differences(expected) == 0
    assert "PASS" in spillbit_cli("verify", "lif.safetensors", "--samples", 200).out
    Path("currents.csv").write_text("step,current\n" + "".join(f"{step},{step % 2 / 10}\n" for step in range(20)))
    verified = spillbit_cli("verify", "lif.safetensors", "currents.csv", "--samples", 200)
    assert "PASS" in verified.out
    assert "Set aside" not in verified.err
    spillbit_cli("export", "lif.safetensors", "-o", "out")
    assert int(Path("out/spillbit_simd_program.hex").read_text().split()[0], 16) == len(
        ProgrammedNetwork("lif").program.words
    )


def test_a_stored_network_still_opens():
    stored = spillbit.load(Path(__file__).parents[1] / "stored/dssn_v1.safetensors")
    fresh = DSSN(preset=["class1", "class1", "class2"], weights=WEIGHTS, tau=2.5)
    assert stored.neurons == fresh.neurons and stored.run(0.1, 200).differences(fresh.run(0.1, 200)) == 0


@pytest.mark.parametrize(
    ("arguments", "table", "cause"),
    [
        ("--preset class3", "", "class1 or class2"),
        ("--steps 0", "", "steps must be"),
        ("--current nan", "", "finite"),
        ("--start 5 --stop 5", "", "before --stop"),
        ("--set tau", "", "NAME=NUMBER"),
        ("--set dt=1", "", "no parameter 'dt'"),
        ("--program dssn", "", "gain has no default"),
        ("--program lif --preset class1", "", "does not go with"),
        ("--program in.csv", "nop\nhalt", "in.csv, line 2"),
        ("--record 2", "", "from 1 to 1"),
        ("--plot a.xyz", "", ".png"),
        ("--format float64 --device sim", "", "computes in Q3.13"),
        ("--input absent.csv", "", "no such file"),
        ("--input in.csv --current 1", "0.1\n", "does not go with"),
        ("--input in.csv --spikes in.csv", "0.1\n", "overwritten"),
        ("--input in.csv", "time,i\n0,0\n1,0.1\n", "has no unit"),
        ("--input in.csv", "time_ms,i\n0 ms,0\n5 ms,0.1\n9 ms,0\n", "'time_ms'): '0 ms' is not a finite number"),
        ("--input in.csv", "time_ms,i\n5,0\n1,0.1\n", "data row 2"),
        ("--input in.csv", "0,0\n1,0.1\n2,0.1\n", "rises like times"),
        ("--input in.csv --neurons 3", "a,b\n0,0.1\n", "2 currents at a time"),
        ("--weights in.csv", "2,1,0.2\n3,2,-0.3\n1,3,0.1\n", "list of edges"),
        ("--weights in.csv", ",a,b\na,0,1\nc,1,0\n", "the same neurons"),
        ("--weights in.csv", "0,1,0\n1,0,0\n", "shape"),
    ],
)
def test_bad_input_is_named(spillbit_cli, arguments, table, cause):
    Path("in.csv").write_text(table)
    assert cause in spillbit_cli("spike", *arguments.split(), status=2).err
