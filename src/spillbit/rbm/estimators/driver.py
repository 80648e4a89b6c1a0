"""`RBMDriver`: an RBM's methods, on a device."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.host.device import Device
from spillbit.progress import ignore
from spillbit.rbm.estimators.classifier import class_indices, labels_of
from spillbit.rbm.estimators.drawing import draw
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.rbm.hardware.learner import DeviceLearner
from spillbit.rbm.learning.classifier import Targets
from spillbit.rbm.learning.detector import Verdicts
from spillbit.rbm.model.logistic import log_softmax
from spillbit.rbm.model.state import THRESHOLD
from spillbit.rbm.sampling.generation import SWEEPS


class RBMDriver:
    """Runs an RBM on a device that holds its circuit.

    Parameters
    ----------
    device : Device
        From `spillbit.connect` or `spillbit.simulate`.
    rbm : RBM, RBMClassifier or RBMDetector
        Its state is loaded at once. The model itself is never changed.

    Attributes
    ----------
    variant : Variant
        Which of the model's circuits the device holds: with `inference`, `sampling` or `replay`.

    Examples
    --------
    >>> import spillbit
    >>> X = [[0.2, 0.9, 0.4], [0.7, 0.1, 0.6]]
    >>> rbm = spillbit.RBM(2, random_state=0).fit(X)
    >>> with spillbit.simulate(rbm) as device:
    ...     driver = spillbit.RBMDriver(device, rbm)
    ...     driver.learn(X)
    ...     learned = driver.read()
    >>> learned.state_ == rbm.partial_fit(X).state_
    True
    """

    def __init__(self, device: Device, rbm: Any) -> None:
        self._rbm, self._learner = copy.deepcopy(rbm), DeviceLearner(device, rbm.model_)
        self.variant = self._learner.variant

    def learn(self, X: Any, y: Any = None) -> None:
        """`partial_fit`, on the device."""
        if self.variant.detects:
            self.watch(X, learn=True)
            return
        samples = samples_for(self._rbm, X)
        if self._rbm.parameters_.n_classes:
            self._learner.targets = Targets(class_indices(self._rbm.classes_, labels_of(X, y, len(samples))))
        self._learner.learn_all(samples, self._rbm.parameters_.chunk_rows)

    def predict(self, X: Any) -> NDArray[Any]:
        """A classifier's or a detector's `predict`, on the device."""
        if self.variant.detects:
            return np.where(self.watch(X).alarms, -1, 1)
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self._rbm.classes_[likeliest]

    def predict_proba(self, X: Any) -> NDArray[np.floating]:
        """`RBMClassifier.predict_proba`, from the device's scores."""
        self._require("predict_proba")
        return np.exp(log_softmax(self._learner.class_scores(samples_for(self._rbm, X))))

    def watch(self, X: Any, *, learn: bool = False, relearn: bool = False) -> Verdicts:
        """`RBMDetector.watch`, on the device."""
        self._require("watch")
        return Verdicts.from_raw(self._learner.watch(self._rbm.readings(X), learn=learn, relearn=relearn))

    def set_threshold(self, threshold: float) -> None:
        """Change a detector's `threshold_` on the running device."""
        self._require("threshold_")
        self._rbm.threshold_ = threshold
        self._learner.set_threshold(self._rbm.state_.extras["watch"][THRESHOLD])

    def _require(self, method: str) -> None:
        if not hasattr(self._rbm, method):
            raise InputError(f"{type(self._rbm).__name__} has no {method}")

    def transform(self, X: Any) -> NDArray[np.floating]:
        """`RBM.transform`, on the device."""
        self._require("transform")
        return self._learner.infer(samples_for(self._rbm, X))

    def read(self) -> Any:
        """An ordinary model, with the state that the device has now."""
        rbm = copy.deepcopy(self._rbm)
        rbm.model_.state = self._learner.read_state()
        return rbm

    def store(self, X: Any, address: int = 0) -> None:
        """Write the samples to the device's external memory, a word per value, from a byte address."""
        self._require("transform")
        self._learner.store(samples_for(self._rbm, X), address)

    def replay(self, epochs: int = 1) -> None:
        """Learn from the stored samples in their order, as `epochs` calls of `learn` would."""
        self._learner.replay(epochs)

    def sample(
        self,
        n_samples: int | None = None,
        *,
        start: Any = None,
        clamped: Any = None,
        sweeps: int = SWEEPS,
        probabilities: bool = False,
        random_state: int | None = None,
    ) -> NDArray[np.floating]:
        """`RBM.sample`, on the device: one chain after another."""
        self._require("sample")
        rbm = self.read() if self.variant.learns else self._rbm  # The noise that chains start from follows the biases.
        draws = draw(rbm, n_samples, start, clamped, sweeps, random_state, ignore, self._learner.run_chains)
        return draws.probabilities if probabilities else draws.states
