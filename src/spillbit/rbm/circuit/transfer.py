"""Loading and reading the whole state."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from spillbit.eda.verilog import preset
from spillbit.fixed.format import DITHER_BITS
from spillbit.rbm.circuit.storage import STATE_PORT, Contents, valid_word
from spillbit.shell.ports import WORD_STREAM
from spillbit.shell.timing import counter


class Transfer(wiring.Component):
    """Traverses the parts' state ports in turn, a word per clock: from `words` if `loading`, else to `report`.

    It rests for `settle` clocks before each part, so that their pipelines are empty and words keep their order.
    """

    def __init__(self, *, parts: int, settle: int) -> None:
        self._settle = settle
        super().__init__(
            {
                "start": In(1),
                "done": Out(1),
                "loading": In(1),
                "words": In(WORD_STREAM),  # The words to load.
                "report": Out(32),  # A word that was read.
                "reporting": Out(1),  # `report` is valid.
                "room": In(1),  # The output queue can take the words that are under way.
                "parts": Out(STATE_PORT).array(parts),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        resting = Signal()
        ending = Signal()
        _, rested = counter(m, "rest", self._settle, resting)
        turn, last_turn = counter(m, "turn", len(self.parts) + 1, rested)
        m.d.sync += [resting.eq(self.start | ending | resting & ~rested), self.done.eq(rested & last_turn)]
        for index, part in enumerate(self.parts):
            moving = Signal(name=f"moving_{index}")
            m.d.sync += moving.eq(rested & (turn == index) | moving & ~((part.load | part.read) & part.last))
            m.d.comb += part.word_in.eq(self.words.payload)
            with m.If(moving & part.ready):
                m.d.comb += [
                    self.words.ready.eq(self.loading & ~part.padding),
                    part.load.eq(self.loading & (self.words.valid | part.padding)),
                    part.read.eq(~self.loading & self.room),
                    ending.eq((part.load | part.read) & part.last),
                ]
        m.d.sync += [
            self.reporting.eq(Cat(part.valid for part in self.parts).any()),
            self.report.eq(valid_word(self.parts)),
        ]
        return m


class Counts(wiring.Component):
    """The 64-bit counts of steps and of saturations."""

    def __init__(self, *, most_overflows: int, contents: Contents) -> None:
        self._contents = contents or [0, 0]
        super().__init__(
            {
                "stepped": In(1),
                "overflows": In(range(most_overflows + 1)),
                "steps": Out(DITHER_BITS),  # The count's low bits.
                "state": In(STATE_PORT),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        state = self.state
        steps = Signal(64, init=preset(platform, self._contents[0]), reset_less=True)
        saturations = Signal(64, init=preset(platform, self._contents[1]), reset_less=True)
        words = Cat(steps, saturations)
        _, last = counter(m, "word", len(words) // 32, state.load | state.read)
        m.d.comb += [state.last.eq(last), state.word_out.eq(words), state.valid.eq(state.read), self.steps.eq(steps)]
        shifted = Cat(words[32:], Mux(state.load, state.word_in, state.word_out))
        idle = Signal()
        m.d.comb += idle.eq(~self.stepped & (self.overflows == 0))
        for count, added, moved in ((steps, self.stepped, shifted[:64]), (saturations, self.overflows, shifted[64:])):
            # The sum is used only when `idle` is 0. As an addend, it lets a bit's sum and multiplexer share a LUT.
            total = count + Cat(added, idle.replicate(64 - len(added)))
            with m.If(state.load | state.read | ~idle):
                m.d.sync += count.eq(Mux(idle, moved, total))
        return m
