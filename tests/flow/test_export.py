import re

import pytest
import tools
from amaranth import Module
from amaranth.lib import wiring
from random_learners import learner

import spillbit
from spillbit.eda import verilog
from spillbit.eda.yosys import run_yosys


@pytest.mark.slow
def test_two_named_exports_live_in_one_systemverilog_project(tmp_path):
    first, second = (spillbit.export(learner(seed)[0], tmp_path, name=f"net{seed}") for seed in (1, 3))
    first.sources.extend(second.sources)
    assert tools.icarus(first, "2012").startswith("PASS")


@pytest.mark.slow
def test_the_text_is_plain_and_the_same_each_time(tmp_path):
    texts = [spillbit.export(learner(1)[0], tmp_path / name).sources[0].read_text() for name in "ab"]
    assert texts[0] == texts[1]
    assert not re.search(r"\\|\.py\b|site-packages", texts[0])


@pytest.mark.parametrize("options", [{}, {"standalone": True}])
@pytest.mark.slow
def test_a_retrained_model_is_not_converted_again(options, tmp_path, monkeypatch):
    def exported(epochs, **settings):
        rbm = spillbit.RBM(3, n_iter=epochs, random_state=epochs, **settings).fit([[0.2, 0.9], [0.7, 0.1]])
        return spillbit.export(rbm, tmp_path / "out", **options).sources[0].read_text()

    monkeypatch.setenv("SPILLBIT_CACHE", str(tmp_path / "empty"))
    converted = exported(2)
    monkeypatch.setenv("SPILLBIT_CACHE", str(tmp_path / "shared"))
    assert exported(1) != converted
    monkeypatch.setattr(verilog, "_convert", lambda fragments: pytest.fail("converted again"))
    assert exported(2) == converted
    assert "steps = 64'h0000000000000004;" in converted
    with pytest.raises(pytest.fail.Exception):
        exported(2, learning_rate=0.02)


def test_equal_modules_are_converted_once_and_keep_their_names():
    class Adder(wiring.Component):
        total: wiring.Out(4)

        def elaborate(self, platform):
            m = Module()
            m.d.sync += self.total.eq(self.total + 1)
            return m

    class Three(Adder):
        def elaborate(self, platform):
            m = Module()
            parts = {name: Adder() for name in ("a", "b", "not-a-name")}
            for name, part in parts.items():
                m.submodules[name] = part
            m.d.comb += self.total.eq(sum(part.total for part in parts.values()))
            return m

    text = verilog.to_verilog(Three(), "three").text
    modules = run_yosys("read_verilog all.v; hierarchy -check -top three; tee -o list ls", {"all.v": text}, "list")
    assert modules.split()[2:] == ["three", "three_a", "three_b", "three_not-a-name"]


@pytest.mark.parametrize("name", ["", "wire", "logic", "9lives", "a b", "x;\nendmodule", "../up", "né"])
def test_a_name_that_is_no_identifier_is_refused(name, tmp_path):
    with pytest.raises(spillbit.InputError, match="cannot name a Verilog module"):
        spillbit.export(learner(1)[0], tmp_path, name=name)
    assert not list(tmp_path.iterdir())


def test_yosys_proves_that_tidying_changes_nothing(monkeypatch):
    from spillbit.entropy.circuit import GeneratorBank
    from spillbit.entropy.sources import Lfsr
    from spillbit.shell.bridge import Bridge

    for make in (Bridge, lambda: GeneratorBank(Lfsr(2))):
        tidied = verilog.to_verilog(make(), "tidied").text
        with monkeypatch.context() as patch:
            patch.setattr(verilog, "tidy", str)
            plain = verilog.to_verilog(make(), "plain").text
        assert tidied.count("\n") < plain.count("\n")
        script = """read_verilog both.v; proc; flatten; opt_clean; equiv_make plain tidied both; hierarchy -top both
                    equiv_simple; equiv_induct; tee -o status equiv_status"""
        assert "Equivalence successfully proven" in run_yosys(script, {"both.v": plain + tidied}, "status")


def test_a_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("SPILLBIT_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(spillbit.ToolError, match="no-such-compiler"):
        spillbit.simulate("unit")
