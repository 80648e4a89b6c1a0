"""Every test of randomness, on an RBM's entropy source while it trains."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from spillbit.entropy.chance import Verdict
from spillbit.entropy.findings import Findings
from spillbit.entropy.nist.battery import STANDARD_LENGTH, Battery, check_sizes
from spillbit.entropy.nist.results import Results
from spillbit.entropy.sources import Words
from spillbit.entropy.word_streams import WordStreams
from spillbit.entropy.words import WINDOW_STEPS, WordTests
from spillbit.errors import InputError
from spillbit.integers import ceil_div
from spillbit.progress import Progress, ignore
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.rbm.estimators.public import RBM
from spillbit.rbm.learning.epochs import Epochs
from spillbit.rbm.learning.learner import SoftwareLearner


@dataclass(frozen=True, eq=False)
class TrainingResults(Findings):
    """The tests on each unit's `words`, and SP 800-22 on `bits`. `rbm` is the model that was trained."""

    rbm: RBM
    words: WordTests
    bits: Results
    order: str

    def rows(self) -> dict[str, tuple[Verdict, str]]:
        return self.words.rows() | self.bits.rows()

    @property
    def extent(self) -> str:
        return f"{self.words.extent} ({self.rbm.parameters_.entropy.name}), and {self.bits.extent}"

    def as_dict(self) -> dict[str, Any]:
        training = {"settings": self.rbm.get_params(), "order": self.order, "words": self.words.as_dict()}
        return self.bits.as_dict() | super().as_dict() | training


def words_while_fitting(rbm: RBM, X: Any, *, rounding: bool = False) -> Iterator[Words]:
    """`rbm.fit(X)`, yielding the words that the hidden units sample or round with, a column for each unit."""
    rbm.iter_fit(X)  # This only starts the model.
    recorded: list[Words] = []
    learner = SoftwareLearner(rbm.model_, rbm.n_jobs, recorded, rounding=rounding)

    def take() -> Words:
        words = np.concatenate(recorded)
        recorded.clear()
        return words

    return (take() for _ in Epochs(rbm.model_, samples_for(rbm, X), rbm.n_iter, nullcontext(learner)))


def randtest_training(
    rbm: RBM,
    X: Any,
    *,
    order: str = "layer",
    words: str = "sampling",
    length: int | None = None,
    streams: int | None = None,
    tests: str | Iterable[str] | None = None,
    on_stream: Callable[[NDArray[np.uint8]], object] | None = None,
    progress: Progress = ignore,
) -> TrainingResults:
    """Train a copy of `rbm` on `X`, and test the words that its hidden units draw, as `spillbit.randtest` describes."""
    check_sizes(length, streams)
    battery, length, rbm = Battery(tests), length or STANDARD_LENGTH, clone(rbm)
    battery.check_length(length)
    if words not in ("sampling", "rounding"):
        raise InputError(f"words must be sampling or rounding; got {words!r}")
    recording = words_while_fitting(rbm, X, rounding=words == "rounding")
    rows_per_draw = rbm.batch_size if words == "rounding" else 1
    steps = rbm.n_iter * ceil_div(len(samples_for(rbm, X)), rows_per_draw)
    layer = rbm.parameters_.n_hidden, rbm.parameters_.arithmetic.word_bits
    cutter = WordStreams(steps, *layer, order=order, length=length, count=streams)
    if steps < WINDOW_STEPS:
        raise InputError(f"training is too short: it needs {WINDOW_STEPS:,} steps, and has {steps}. Raise the epochs.")
    word_tests = WordTests(*layer)
    for drawn in recording:
        word_tests.add(drawn)
        for bits in cutter.add(drawn):
            battery.run(bits)
            if on_stream:
                on_stream(bits)
        progress(word_tests.steps, steps)
    return TrainingResults(rbm, word_tests, battery.results(), order)
