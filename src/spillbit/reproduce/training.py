"""Training and scoring as in section 5.1 of Hori's thesis."""

import copy
from dataclasses import dataclass

import numpy as np

from spillbit.entropy.sources import Words
from spillbit.entropy.words import WINDOW_STEPS, WordTests
from spillbit.files.dataset import Dataset
from spillbit.progress import Progress
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.rbm.estimators.public import RBM
from spillbit.rbm.learning.learner import SoftwareLearner

SCREENED_SAMPLES = 1000
FINALISTS = 5


@dataclass(frozen=True, eq=False)
class Training:
    """`curves` and `least` are cross-entropies, by the part of the data. Only spill bits have `words`."""

    rbm: RBM
    steps: list[int]
    curves: dict[str, list[float]]
    least: dict[str, float]
    words: WordTests | None


def train(parts: dict[str, Dataset], *, spill: bool, progress: Progress) -> Training:
    """Learn from `parts["training"]` in order, with a checkpoint every 1,000 steps.

    Each checkpoint is scored on a sample, and the best few on all of the data.
    """
    baseline = {} if spill else {"weight_format": "float64", "entropy": "numpy"}
    rbm, data = RBM.from_preset("hori", random_state=0, **baseline), parts["training"]
    starts = [start for _ in range(rbm.n_iter) for start in range(0, len(data), WINDOW_STEPS)]
    rbm.set_params(n_iter=0).fit(data)
    words = WordTests(rbm.n_components, rbm.parameters_.arithmetic.word_bits) if spill else None
    samples = {name: part.spread(SCREENED_SAMPLES) for name, part in parts.items()}
    steps: list[int] = []
    curves: dict[str, list[float]] = {name: [] for name in parts}
    finalists: list[tuple[float, RBM]] = []
    for done, start in enumerate(starts, 1):
        recorded: list[Words] = []
        learner = SoftwareLearner(rbm.model_, words=recorded if spill else None)
        learner.learn_all(samples_for(rbm, data[start : start + WINDOW_STEPS]), WINDOW_STEPS)
        if words is not None:
            words.add(np.concatenate(recorded))
        steps.append(rbm.steps_)
        for name, sample in samples.items():
            curves[name].append(rbm.cross_entropy(sample))
        finalists.append((float(np.mean([curve[-1] for curve in curves.values()])), copy.deepcopy(rbm)))
        finalists = sorted(finalists, key=lambda each: each[0])[:FINALISTS]
        progress(done, len(starts))
    least = {name: min(each.cross_entropy(part) for _, each in finalists) for name, part in parts.items()}
    return Training(rbm, steps, curves, least, words)
