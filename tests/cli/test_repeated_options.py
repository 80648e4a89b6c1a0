import json
import shutil
from pathlib import Path

import pytest
from served import EXAMPLES
from typer.main import get_command

import spillbit
from spillbit import cli

STORED = Path(__file__).parent.parent / "stored"
LEGS = "s1,s4", "s2 s5", "3,6"


def each(option, values):
    return [word for value in values for word in (option, value)]


def test_every_active_low_counts(spillbit_cli):
    spillbit_cli("design", EXAMPLES / "inverter.csv", *each("--never", LEGS), *each("--active-low", LEGS), "-o", "n")
    assert spillbit.load("n").active_low == (0, 1, 2, 3, 4, 5)
    exported = spillbit_cli("export", STORED / "dbnn_v1.json", *each("--active-low", LEGS[:2]), "-o", ".")
    assert "s3, s6 active high; s1, s2, s4, s5 active low" in exported.out
    assert "both none and some" in spillbit_cli("verify", "n", *each("--active-low", ["none", "1"]), status=2).err


@pytest.mark.parametrize(
    ("command", "option", "values"),
    [
        ("export dbnn_v1.json -o . --board basys3", "--pins", ["J1,L2,J2", "G2,H1,K2", "A14"]),
        ("sample rbm_v1.safetensors row.csv --sweeps 1 -o s.npy", "--clamp", ["1-3", "7"]),
        ("spike --neurons 3 --steps 2 --voltages v.csv", "--record", ["1", "3"]),
        ("randtest bits", "--tests", ["frequency", "runs"]),
        ("sweep row.csv --hidden 1 --seeds 1 --jobs 1 --fresh", "--formats", ["Q4.8", "Q4.12"]),
        ("sweep row.csv --hidden 1 --seeds 1 --jobs 1 --fresh --formats Q4.8", "--entropy", ["spill", "numpy"]),
    ],
)
def test_a_repeated_list_adds_up(command, option, values, spillbit_cli):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    Path("row.csv").write_text(",".join(["0.5"] * 37))
    Path("bits").write_text("0110" * 50)

    def result(*options):
        printed = json.loads(spillbit_cli(*command.split(), *options, "--json").out)
        return printed, Path("v.csv").exists() and Path("v.csv").read_text()

    assert result(*each(option, values)) == result(option, ",".join(values))


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_any_other_option_given_twice_is_refused(command, spillbit_cli):
    options = [
        each for each in get_command(cli.application()).commands[command].params if each.opts[0].startswith("--")
    ]
    singles = [option for option in options if not option.multiple and (option.secondary_opts or not option.is_flag)]
    assert singles
    for option in singles:
        twice = [option.opts[0], option.secondary_opts[0]] if option.is_flag else each(option.opts[0], "12")
        assert f"error: {option.opts[0]} " in spillbit_cli(command, *twice, status=2).err


def test_the_same_value_twice_is_no_conflict_but_two_for_a_setting_are(spillbit_cli):
    assert "Steps    5 " in spillbit_cli("spike", "--steps", 5, "--steps=5").out
    assert "tau is given twice" in spillbit_cli("spike", "--set", "tau=3", "--set", "TAU=4", status=2).err
