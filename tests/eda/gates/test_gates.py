"""The netlist simulator and its models of vendor cells, against arithmetic done in Python."""

from functools import cache

import numpy as np
import pytest
from amaranth import Module, signed
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from spillbit.eda.chips import FAMILIES
from spillbit.eda.gates.simulator import Gates
from spillbit.eda.netlist import synthesise
from spillbit.eda.verilog import to_verilog

# Depths and widths that take each kind of block and of LUT RAM, with parity bits and without.
SHAPES = {"wide": (512, 36), "narrow": (4096, 4), "bytes": (2048, 18), "tiny": (16, 5)}
CONTENTS = {
    name: np.random.RandomState(depth).randint(2**width, size=depth).tolist() for name, (depth, width) in SHAPES.items()
}


class Cells(wiring.Component):
    """Memories that promise never to read the word being written, and a multiplier."""

    def __init__(self):
        inputs = {"read_at": In(12), "write_at": In(12), "write": In(1), "word": In(36)}
        outputs = {name: Out(width) for name, (_, width) in SHAPES.items()}
        super().__init__({**inputs, **outputs, "product": Out(signed(36))})

    def elaborate(self, platform):
        m = Module()
        for name, (depth, width) in SHAPES.items():
            memory = Memory(shape=width, depth=depth, init=CONTENTS[name], attrs={"no_rw_check": 1})
            m.submodules[f"{name}_store"] = memory
            reader, writer = memory.read_port(), memory.write_port()
            m.d.comb += [reader.addr.eq(self.read_at), getattr(self, name).eq(reader.data)]
            m.d.comb += [writer.addr.eq(self.write_at), writer.data.eq(self.word), writer.en.eq(self.write)]
        m.d.sync += self.product.eq(self.word[:22].as_signed() * self.word[22:])
        return m


@cache
def netlist(target):
    return synthesise(to_verilog(Cells(), "cells"), FAMILIES[target])


@pytest.mark.parametrize("target", ["xc7", "ecp5", "gowin"])
@pytest.mark.slow
def test_memories_and_multipliers_give_what_python_does(target):
    gates, random = Gates(netlist(target)), np.random.RandomState(0)
    contents = {name: list(words) for name, words in CONTENTS.items()}
    addresses = random.randint(4096, size=60)
    for _ in range(300):
        read_at, write_at = random.choice(addresses, 2).tolist()
        word, write = int(random.randint(2**36)), (read_at - write_at) % 16 != 0 and random.rand() < 0.3
        gates.clock({"read_at": read_at, "write_at": write_at, "write": int(write), "word": word})
        expected = [words[read_at % len(words)] for words in contents.values()]
        product = ((word % 2**22 ^ 2**21) - 2**21) * (word >> 22)
        assert gates.clock({"write": 0}, (*SHAPES, "product")) == [*expected, product % 2**36]
        for name, (depth, width) in SHAPES.items():
            if write:
                contents[name][write_at % depth] = word % 2**width


@pytest.mark.slow
def test_a_read_that_collides_with_a_write_is_spoiled():
    gates = Gates(netlist("ecp5"))
    gates.clock({"read_at": 7, "write_at": 7, "write": 1, "word": 12345})
    assert gates.clock({"write": 0}, ("wide",))[0] not in (12345, CONTENTS["wide"][7])
    assert gates.clock({}, ("wide",)) == [12345]


@pytest.mark.slow
def test_only_change_counts_as_toggles():
    gates = Gates(netlist("ecp5"))
    counts = []
    for word in (0, 0, 0, 0, 2**36 - 1):
        gates.clock({"word": word})
        counts.append(gates.toggles)
    assert counts[2] == counts[3] < counts[4]


@pytest.mark.slow
def test_resources_are_counted_as_by_hand():
    """On xc7: 18, 16 and 36 kbit of block RAM, one RAM32M, and a 22 x 15 product. ECP5's blocks are half of that."""
    xc7, ecp5 = netlist("xc7"), netlist("ecp5")
    assert (xc7.resources.bram, xc7.resources.dsp, xc7.cells["RAM32M"]) == (2, 1, 1)
    assert xc7.resources.lut == 4 + sum(count for kind, count in xc7.cells.items() if kind[:3] in ("LUT", "INV"))
    assert (ecp5.resources.bram, ecp5.resources.dsp) == (4, 2)
