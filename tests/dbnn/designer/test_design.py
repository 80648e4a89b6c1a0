import json
from pathlib import Path

import dbnn_oracle as oracle
import numpy as np
import pytest

import spillbit
from spillbit import DBNN, InputError
from spillbit.dbnn.designer import counters, layered
from spillbit.dbnn.designer.goal import Goal
from spillbit.dbnn.patterns import as_orbits, cell_names

pytestmark = pytest.mark.slow

ALL = ("hidden_cells", "recovery_steps", "wires")


@pytest.fixture
def check(tmp_path):
    def run(net, *orbits):
        net.save(tmp_path / "net.json")
        oracle.check_design(json.loads((tmp_path / "net.json").read_text()), orbits, net.recovery_steps)
        return net

    return run


def test_the_inverter(check):
    orbit = spillbit.load_orbit(Path(__file__).parents[3] / "examples/inverter.csv")
    net = check(spillbit.design(orbit, never=[(0, 3), ("s2", "S5"), (2, 5)]), orbit.states)
    assert (net.hidden_cells, net.recovery_steps, net.wires, net.fan_in, net.proved_optimal) == (0, 1, 10, 3, ALL)
    assert [each.basin for each in net.attractors()] == [64]


def test_the_checker_can_fail(aoki, inverter):
    net = {"weights": aoki.weights, "thresholds": aoki.thresholds, "orbits": [["+---++"]], "never": []}
    for judge in (oracle._enumerate, oracle._solve):
        lists = {**net, "weights": aoki.weights.tolist(), "thresholds": [0] * 6}
        targets = [oracle.number(state) for state in inverter.orbits[0].tolist()]
        with pytest.raises(AssertionError, match="not on the orbit"):
            judge(lists, targets, 9)
        with pytest.raises(AssertionError, match="never group"):
            judge({**lists, "never": [[0, 3]]}, targets, 9)


@pytest.mark.parametrize("seed", range(12))
def test_small_designs_equal_brute_force(seed, check):
    random = np.random.RandomState(seed)
    while True:
        n_outputs, options = 2 + seed % 5, {"fan_in": 3 if seed % 3 == 0 else None}
        period = random.randint(3, 6) if n_outputs < 5 else 7
        orbit, options["never"] = oracle.random_orbit(random, n_outputs, period, pairs=seed % 2)
        try:
            if best := oracle.brute_force(orbit, most_hidden=int(n_outputs < 4), most_networks=50_000, **options):
                break
        except OverflowError:
            pass
    net = check(spillbit.design(orbit, seconds=60, **options), orbit)
    assert (net.hidden_cells, net.recovery_steps, net.wires) == best
    assert net.proved_optimal == ALL


@pytest.mark.parametrize(("n_cells", "fan_in"), [(10, 3), (12, 4)])
def test_an_orbit_of_a_stable_network_gets_no_hidden_cells(n_cells, fan_in, check):
    orbit = oracle.planted_orbit(np.random.RandomState(n_cells), n_cells, fan_in, shortest=6)
    net = check(spillbit.design(orbit, fan_in=fan_in, seconds=60), orbit)
    assert (net.hidden_cells, net.proved_optimal[0]) == (0, "hidden_cells")
    assert net.fan_in <= fan_in


def test_repeated_states_get_a_few_hidden_cells(check):
    orbit, never = oracle.random_orbit(np.random.RandomState(1), 8, 12, repeats=True, pairs=2)
    net = check(spillbit.design(orbit, never=never, names=["H1", *"bcdefgh"], seconds=60), orbit)
    assert 1 <= net.hidden_cells <= 4
    assert net.names[8] == "h2"


def test_with_no_time_a_counter_still_comes(check):
    orbit, never = oracle.random_orbit(np.random.RandomState(0), 16, 32, repeats=True, pairs=3)
    net = check(spillbit.design(orbit, never=never, seconds=1e-3), orbit)
    assert (net.hidden_cells, net.recovery_steps, net.proved_optimal) == (31, 2, ())


def test_several_orbits_share_all_states(check):
    orbits = [[[1, 0, 0], [0, 1, 0]], [[0, 0, 1], [1, 0, 1], [1, 1, 1]]]
    analysis = check(spillbit.design(orbits), *orbits).attractors()
    assert analysis.periods == {2: 1, 3: 1}


def test_an_orbit_written_twice_is_one_period():
    assert len(spillbit.design(["10", "01", "10", "01"]).orbits[0]) == 2


def as_network(goal, candidate):
    rules, orbits = candidate.rules, goal.split(candidate.states)
    return DBNN(rules.weights, rules.thresholds, n_outputs=goal.n_outputs, orbits=orbits, never=goal.never)


@pytest.mark.parametrize("period", [2, 3, 4, 5, 6, 9, 14])
@pytest.mark.parametrize("fan_in", [2, 3])
def test_counters_keep_the_fan_in_and_the_groups(period, fan_in, check):
    random = np.random.RandomState(period)
    orbit, never = oracle.random_orbit(random, 4, period, repeats=True, pairs=1)
    orbit = np.hstack([orbit, np.eye(4, 3, dtype=int)[random.randint(4, size=period)]])
    goal = Goal.checked(as_orbits(orbit), cell_names(None, 7), (*never, (4, 5, 6)), fan_in)
    assert check(as_network(goal, counters.one_hot(goal)), orbit).recovery_steps <= 2
    assert check(as_network(goal, counters.gate_counter(goal)), orbit).fan_in <= fan_in


def test_a_counter_for_several_orbits(check):
    orbits = [oracle.random_orbit(np.random.RandomState(period), 3, period)[0] for period in (4, 1, 6)]
    goal = Goal.checked(as_orbits(orbits), cell_names(None, 3), (), None)
    check(as_network(goal, counters.one_hot(goal)), *orbits)


@pytest.mark.parametrize("period", [12, 13])
def test_layers_on_a_johnson_counter(period, check):
    orbit = np.array([np.roll(np.arange(period) < width, width) for width in (2, 3, 5)]).T
    goal = Goal.checked(as_orbits(orbit), cell_names(None, 3), (), None)
    found = layered.layered(goal, layered.fewest_hidden(goal), 8, np.random.RandomState(0), float("inf"))
    assert check(as_network(goal, found), orbit).hidden_cells == (period + 1) // 2


@pytest.mark.parametrize(
    ("orbit", "options", "message"),
    [
        (["10", "10", "01"], {"max_hidden": 0}, "exists.*cell x1 must turn on after step 1 and off after step 2"),
        (["00", "01", "10", "11"], {"max_hidden": 0}, "cell x1 must turn on after steps 2, 3 and off after steps 1, 4"),
        (["100", "110", "011"], {"never": [(0, 1)]}, "x1 and x2 share a never group, but both are on in step 2"),
        (["100", "010", "001"], {"fan_in": 1, "max_hidden": 0}, "other states must fall into it"),
        (np.zeros((2, 5000)), {}, "up to 64 outputs"),
        ([1, 0, 1], {}, "one row per step"),
        (["10", "01"], {"fan_in": 0}, "fan_in must be"),
    ],
)
def test_what_cannot_be_is_explained(orbit, options, message):
    with pytest.raises(InputError, match=message):
        spillbit.design(orbit, **options)
