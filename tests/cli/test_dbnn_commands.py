import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

import spillbit

EXAMPLES = Path(__file__).parents[2] / "examples"
AOKI = Path(__file__).parent.parent / "vectors/networks/aoki_table1.bnet"


@pytest.mark.parametrize("name", ["inverter", "commutation", "stepper", "hexapod"])
def test_each_example_does_what_its_comment_says(name, spillbit_cli):
    text = Path(shutil.copy(EXAMPLES / f"{name}.csv", ".")).read_text()
    design = json.loads(spillbit_cli(*shlex.split(re.search("# spillbit (.*)", text)[1]), "--json").out)
    assert design["keeps_never"]
    analysis = json.loads(spillbit_cli("attractors", f"{name}.json", "--json").out)
    assert (analysis["count"], analysis["truncated"]) == (1, False)
    assert analysis["attractors"][0]["basin"] == 2 ** (design["n_outputs"] + design["hidden_cells"])
    assert analysis["longest_transient"] == design["recovery_steps"]


def test_cells_count_from_one(spillbit_cli):
    orbit = EXAMPLES / "inverter.csv"
    spillbit_cli(
        "design", orbit, "-o", "a.json", "--never", "1,4", "--never", "S2 s5", "--active-low", "6", "--dead-time", 5
    )
    net = spillbit.load("a.json")
    assert (net.never, net.active_low, net.dead_time) == (((0, 3), (1, 4)), (5,), 5)
    assert "count from 1 to 6" in spillbit_cli("design", orbit, "-o", "a.json", "--never", "0,3", status=2).err
    assert "both are on" in spillbit_cli("design", orbit, "-o", "a.json", "--never", "1,2", status=2).err
    assert spillbit.load("a.json") == net


def test_the_orbit_is_never_overwritten(spillbit_cli):
    shutil.copy(EXAMPLES / "inverter.csv", "orbit.csv")
    assert "overwritten" in spillbit_cli("design", "orbit.csv", "-o", "orbit.csv", status=2).err


def test_correlation_says_that_it_is_not_stable(spillbit_cli):
    arguments = "design", EXAMPLES / "inverter.csv", "-o", "c.json", "--never", "1,4", "--method"
    assert "only 65.6% of states" in spillbit_cli(*arguments, "correlation").out
    assert "from any state" in spillbit_cli(*arguments, "pruned").out


def test_a_refuted_proof_fails_with_its_counterexample(spillbit_cli):
    arguments = "attractors", AOKI, "--orbit", EXAMPLES / "inverter.csv", "--within", 9, "--json"
    result = json.loads(spillbit_cli(*arguments, status=1).out)
    assert result["counterexample"] in ("------", "++++++")


def test_the_report_keeps_names_as_text(spillbit_cli):
    Path("<b>.csv").write_text("<script>,$\\frac$\n1,0\n0,1\n0,0\n")
    spillbit_cli(
        "design", "<b>.csv", "-o", "<i>.json", "--never", "1,2", "--report", "r.html", "--pictures", "pictures"
    )
    page = Path("r.html").read_text()
    assert "<script>" not in page
    assert "<i>" not in page
    assert page.count("<img") == len(list(Path("pictures").glob("*.svg"))) == 6


def test_attractors_are_listed_by_name(spillbit_cli):
    path = AOKI.with_name("input_without_rule.bnet")
    text = spillbit_cli("attractors", path).out
    assert "1  all off\n       2  on: signal; cycling: a, b, c\n" in text
    result = json.loads(spillbit_cli("attractors", path, "--json").out)
    assert (result["names"], result["inputs"]) == (["a", "b", "c", "signal"], ["signal"])
    assert [result["attractors"][1][role] for role in ("on", "off", "cycling")] == [["signal"], [], ["a", "b", "c"]]


@pytest.mark.slow
def test_a_bad_file_does_not_stop_the_others(spillbit_cli):
    Path("models").mkdir()
    Path("empty").mkdir()
    Path("models/a.bnet").write_text("a, b &\n")
    Path("models/notes.txt").write_text("not a model")
    shutil.copy(AOKI.with_name("general_rules.bnet"), "models/b.bnet")
    run = spillbit_cli("attractors", "models", "missing.bnet", "empty", AOKI, "--json", status=2)
    results = json.loads(run.out)["networks"]
    assert [each.get("count") for each in results] == [None, 2, None, None, 2]
    assert results[0]["error"].startswith("line 1, the rule for a")
    assert "error: models/a.bnet: line 1" in run.err
    assert spillbit_cli("attractors", "models/b.bnet", AOKI).out.endswith("Analysed 2 of 2 networks.\n")
    assert "one file" in spillbit_cli("attractors", "models", "--report", "r.html", status=2).err
    spillbit_cli("attractors", AOKI, AOKI, "--orbit", EXAMPLES / "inverter.csv", "--within", 9, status=1)


def test_the_report_on_any_rules_keeps_names_as_text(spillbit_cli):
    net = spillbit.load(AOKI.with_name("general_rules.bnet"))
    net.names = ["<script>", "$\\frac$", "r", "s", "<b>"]
    net.save("net.json")
    spillbit_cli("attractors", "net.json", "--report", "r.html")
    page = Path("r.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>" not in page
    assert page.count("<img") == 5
