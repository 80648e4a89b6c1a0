import re
import shlex
from importlib import import_module
from pkgutil import iter_modules

import pytest
from typer.main import get_command

import spillbit
from spillbit import cli


def test_every_command_is_listed_in_full_and_in_the_order_of_the_work(spillbit_cli):
    listing = spillbit_cli("--help").out.partition("Commands:")[2]
    names = [line.split()[0] for line in listing.splitlines() if line[2:3].strip()]
    assert (names[0], names[-1]) == ("demo", "reproduce")
    assert "..." not in listing
    modules = {name: import_module(f"spillbit.cli.{name}") for _, name, _ in iter_modules(cli.__path__)}
    assert set(names) == {name for name, module in modules.items() if hasattr(module, name)}


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_every_command_has_help_and_json(command, spillbit_cli):
    assert "--json" in spillbit_cli(command, "--help").out


@pytest.mark.parametrize("command", cli.COMMANDS)
def test_help_ends_with_an_example_that_the_command_takes(command, spillbit_cli):
    *_, title, example = spillbit_cli(command, "--help").out.splitlines()
    program, name, *arguments = shlex.split(example)
    assert (title, program, name) == ("Example:", "spillbit", command)
    get_command(cli.application()).commands[command].make_context(command, arguments)


def test_options_are_grouped_by_the_kind_of_model(spillbit_cli):
    groups = dict(re.findall(r"(?m)^(\w.*):\n((?: .*\n)+)", spillbit_cli("export", "--help").out))
    assert "--lanes" in groups["RBMs and spiking networks"]
    assert "--dead-time" in groups["Pattern generators (DBNNs)"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train digits --rate 0", "error: --rate must be"),
        ("train digits --hidden 0", "error: --hidden must be"),
        ("train digits --rate 10 --weight-decay 0.5", "--rate 10 times --weight-decay 0.5"),
        ("train digits --threshold 0.5 --entropy spill-cleared", "Use --entropy spill,"),
        ("train digits --seed -1", "error: --seed must be"),
        ("train n_iter", "error: n_iter"),
        ("train learning_rate.csv", "error: learning_rate.csv"),
        (
            "export batches -o out",
            "implement batch_size=2, which is software only. The model still has a circuit that ",
        ),
        ("export batches -o out", "add --inference."),
        ("export batches -o out --dead-time 5", "--dead-time does not apply"),
        ("export stack -o out --inference", "one layer of a deep belief network"),
    ],
)
def test_errors_name_options_and_the_real_cause(arguments, message, spillbit_cli):
    spillbit.RBM(2, batch_size=2, n_iter=0).fit([[0.5]]).save("batches")
    spillbit.DBN((2, 2), n_iter=0).fit([[0.5]]).save("stack")
    assert message in spillbit_cli(*arguments.split(), status=2).err
