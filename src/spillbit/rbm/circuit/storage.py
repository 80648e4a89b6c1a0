"""The learner's memories, and the port through which each part's state is loaded and read."""

from functools import reduce
from operator import or_
from typing import Any

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from spillbit.eda.verilog import FILLED_SUFFIX, UNINITIALISED_SUFFIX, fill
from spillbit.fixed.circuit import confine, overflows, rescale
from spillbit.fixed.format import DITHER_BITS, QFormat
from spillbit.rbm.model.arithmetic import FixedArithmetic
from spillbit.shell.timing import counter, delayed

Contents = list[int] | None

STATE_PORT = wiring.Signature(
    {
        "ready": In(1, init=1),  # `load` and `read` may come.
        "load": Out(1),  # Store `word_in`, and move on to the next position.
        "word_in": Out(32),
        "read": Out(1),  # Ask for this position's word, and move on.
        "word_out": In(32),  # That word, some clocks later.
        "valid": In(1),  # `word_out` is there.
        "padding": In(1),  # This position has no word.
        "last": In(1),  # This is the last position.
    }
)
"""A part's state, one position at a time."""


def interleave(m: Module, name: str, port: Any, parts: list[Any], positions: int, chunk: int = 1) -> Value:
    """Join state ports of equal latency into one `port`. They take turns, for `chunk` positions each.

    Returns the flag that it gives as `port.last`.
    """
    moving = port.load | port.read
    _, last = counter(m, f"{name}_position", positions, moving)
    _, chunk_ends = counter(m, f"{name}_word", chunk, moving)
    turn = Signal(len(parts), init=1, name=f"{name}_turn")
    with m.If(moving & chunk_ends):
        m.d.sync += turn.eq(Mux(last, 1, turn.rotate_left(1)))
    for chosen, part in zip(turn, parts, strict=True):
        m.d.comb += [part.load.eq(port.load & chosen), part.read.eq(port.read & chosen), part.word_in.eq(port.word_in)]
    m.d.comb += [
        port.ready.eq(Cat(part.ready for part in parts).all()),
        port.padding.eq((Cat(part.padding for part in parts) & turn).any()),
        port.last.eq(last),
    ]
    m.d.sync += [port.valid.eq(Cat(part.valid for part in parts).any()), port.word_out.eq(valid_word(parts))]
    return last


def valid_word(parts: list[Any]) -> Value:
    """The word of the one state port that has one."""
    return reduce(or_, (Mux(part.valid, part.word_out, 0) for part in parts))


def ram(
    m: Module, name: str, shape: Shape | int, depth: int, *, contents: Contents = None, single_port: bool = False
) -> Memory:
    """A memory with no promise about a read in the clock that writes the same word.

    Without `contents`, what it holds at power-up is undefined too. Past their end it holds zeros.
    """
    style = {"ram_style": "huge"} if single_port else {}  # Yosys's name for the iCE40's single-port RAM.
    memory = Memory(shape=shape, depth=max(depth, 2), init=[], attrs={"no_rw_check": 1, **style})
    fill(memory, contents or [])
    m.submodules[name + (UNINITIALISED_SUFFIX if contents is None else FILLED_SUFFIX)] = memory
    return memory


def ring(
    m: Module, name: str, depth: int, *, read: Value, write: Value, word: Value, contents: Contents = None
) -> tuple[Signal, Signal]:
    """A memory that is read in order and written in order.

    Returns the word read, from the clock after `read` until the next, and whether the next to be read is the last.
    """
    memory = ram(m, name, word.shape(), depth, contents=contents)
    reader, writer = memory.read_port(), memory.write_port()
    reader.data.name = name
    read_index, last = counter(m, f"{name}_read", depth, read)
    write_index, _ = counter(m, f"{name}_write", depth, write)
    m.d.comb += [reader.addr.eq(read_index), reader.en.eq(read)]
    m.d.comb += [writer.addr.eq(write_index), writer.data.eq(word), writer.en.eq(write)]
    return reader.data, last


def state_ring(
    m: Module,
    name: str,
    state: Any,
    shape: Shape,
    depth: int,
    contents: Contents,
    read: Value,
    write: Value | int = 0,
    new: Value | int = 0,
) -> Signal:
    """A `ring` that is loaded and read through a `STATE_PORT`."""
    word = Signal(shape, name=f"{name}_new")
    m.d.comb += word.eq(Mux(state.load, state.word_in, new))
    stored, last = ring(
        m, name, depth, read=read | state.load | state.read, write=write | state.load, word=word, contents=contents
    )
    valid = delayed(m, f"{name}_valid", state.read, strobe=True)
    m.d.comb += [state.last.eq(last), state.word_out.eq(stored), state.valid.eq(valid)]
    return stored


class Biases(wiring.Component):
    """One layer's biases, in order. `bias` follows `fetch` by `LATENCY` clocks; its `update` may follow by `latency`.

    Without a `latency` they never change. Fetches that are at least `spacing` clocks apart may save a delay line.
    With `recalled`, whoever updates a bias has kept it, and gives it back as `old`.
    """

    LATENCY = 2

    def __init__(
        self,
        arithmetic: FixedArithmetic,
        *,
        count: int,
        contents: Contents,
        latency: int | None,
        change_bits: int,
        change_width: int,
        spacing: int = 1,
        format: QFormat | None = None,
        recalled: bool = False,
    ) -> None:
        self._arithmetic, self._count, self._latency, self._change_bits = (arithmetic, count, latency, change_bits)
        self._spacing, self._format, self._recalled = spacing, format or arithmetic.bias, recalled
        self._contents = contents
        super().__init__(
            {
                "fetch": In(1),
                "bias": Out(signed(self._format.width)),
                "update": In(1),
                **({"old": In(signed(self._format.width))} if recalled else {}),
                "change": In(signed(change_width)),
                "dither": In(DITHER_BITS),  # For stochastic rounding, with `change`.
                "overflowed": Out(1),
                "state": In(STATE_PORT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        arithmetic, state, width = self._arithmetic, self.state, len(self.bias)
        word = Signal.like(self.bias)
        writing = state.load
        m.d.comb += word.eq(state.word_in)
        if self._latency is not None:
            dropped = self._change_bits - self._format.fraction_bits
            change = delayed(m, "rounded", rescale(self.change, dropped, arithmetic.rounding, self.dither))
            old = self.old if self._recalled else self.bias
            exact = delayed(m, "exact", delayed(m, "old", old, max(self._latency + 2 - self._spacing, 0)) + change)
            updating = delayed(m, "updating", self.update, 2, strobe=True)
            with m.If(updating):
                m.d.comb += word.eq(confine(exact, width, arithmetic.overflow))
            m.d.sync += self.overflowed.eq(updating & overflows(exact, width))
            writing |= updating

        moving = self.fetch | state.read | state.load
        stored, last = ring(m, "stored", self._count, read=moving, write=writing, word=word, contents=self._contents)
        m.d.comb += [
            self.bias.eq(delayed(m, "fetched", stored)),
            state.word_out.eq(self.bias),
            state.last.eq(last),
            state.valid.eq(delayed(m, "word_read", state.read, self.LATENCY, strobe=True)),
        ]
        return m


def padding_flag(m: Module, step: Value, *, after: Value, until: Value) -> Signal:
    """High from the position that follows `after`, up to and including `until`."""
    padding = Signal()
    with m.If(step):
        m.d.sync += padding.eq((padding | after) & ~until)
    return padding
