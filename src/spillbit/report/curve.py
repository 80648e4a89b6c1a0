"""Recording a learning curve."""

from collections.abc import Mapping

from spillbit.files.dataset import Dataset
from spillbit.rbm.estimators.base import Estimator
from spillbit.rbm.learning.epochs import Fit

_POINTS = 60
_SAMPLES = 1000


class LearningCurve:
    """The metric of a model in training on each of `datasets`, at evenly spaced points of its `fit`.

    To keep training quick, `scores` are measured on a subsample. `final_scores` are not.
    """

    def __init__(self, rbm: Estimator, datasets: Mapping[str, Dataset], fit: Fit) -> None:
        self._rbm, self._fit, self.metric = rbm, fit, rbm.metric
        self._datasets = datasets
        self._subsamples = {name: data.spread(_SAMPLES) for name, data in datasets.items()}
        self.steps: list[int] = []
        self.scores: dict[str, list[float]] = {name: [] for name in datasets}
        self._point = -1
        self.observe(0)

    def observe(self, done: int) -> None:
        point = done * _POINTS // max(self._fit.total, 1)
        if point > self._point and self._datasets:
            self._fit.update_model()
            self._point = point
            self.steps.append(self._rbm.steps_)
            for name, data in self._subsamples.items():
                self.scores[name].append(self._rbm.measure(data))

    def final_scores(self) -> dict[str, tuple[float, int]]:
        """The model's score on the whole of each data set, as the terminal gives it, and the number of samples."""
        return {name: (self._rbm.measure(data), len(data)) for name, data in self._datasets.items()}

    @property
    def method(self) -> str:
        """A sentence on the subsample, or nothing if there is none."""
        if all(len(data) <= _SAMPLES for data in self._datasets.values()):
            return ""
        return f"The line is measured on up to {_SAMPLES:,} of the samples, and the final dot on all."
