"""`RBMDetector`, which learns what is normal, and raises an alarm."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.files.dataset import Dataset
from spillbit.files.recordings import as_recording
from spillbit.ranges import real_number
from spillbit.rbm.estimators.base import OneLayer
from spillbit.rbm.estimators.inputs import table_of_numbers, with_fitted_columns
from spillbit.rbm.learning import calibration, detector, detector_fixed
from spillbit.rbm.learning.detector import Verdicts
from spillbit.rbm.learning.epochs import Fit
from spillbit.rbm.learning.online_fixed import Raw
from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.samples import Samples, is_sparse
from spillbit.rbm.model.settings import DETECTOR_SETTINGS, DetectorSettings
from spillbit.rbm.model.state import THRESHOLD
from spillbit.rbm.model.watch import READING_BITS, check_arrays, threshold_width


class RBMDetector(DetectorSettings, OneLayer):
    """All of `spillbit.RBMDetector` but scikit-learn's interface. `public.py` adds that, and documents it."""

    kind = "detector"
    input_units_: Floats

    def iter_fit(self, X: Any, y: Any = None, *, resume: bool = False, device: Any = None) -> Fit:
        """A detector is fitted at once, so there is one item."""
        if resume or device is not None:
            raise InputError("a detector is fitted at once, in software, and then learns on by partial_fit or relearn")
        X = as_recording(X) if isinstance(X, Dataset) else X
        values = self._values(X)
        if len(values) < 3:
            raise InputError(f"a detector needs at least 3 normal samples, and got {len(values)} sample(s)")
        epochs, margin = (DETECTOR_SETTINGS[name].check(name, getattr(self, name)) for name in ("n_iter", "margin"))
        parameters, units = self._parameters(values.shape[1]), calibration.units_of(values)
        self._adopt_for(
            calibration.fitted(parameters, detector_fixed.encode(values, *units), self._seed(), epochs, margin), X
        )
        self.input_units_ = units
        return Fit(self.steps_, (steps for steps in [self.steps_]))

    def _parameters(self, n_columns: int) -> Parameters:
        settings = {name: row.check(name, getattr(self, name)) for name, row in DETECTOR_SETTINGS.items()}
        del settings["n_iter"]
        parameters = Parameters.from_settings(2 * n_columns, settings | {"visible": "gaussian"})
        parameters.arithmetic.check_rate()
        return parameters

    def _values(self, X: Any) -> Floats:
        values = Samples(table_of_numbers(self, X)[0], clip=True).values
        values = np.array(values.toarray() if is_sparse(values) else values, np.float64, order="C", copy=None)
        return values if values.flags.writeable else values.copy()

    @property
    def column_names_(self) -> list[str]:
        """The names that the data had, or else "column 1" and so on."""
        numbered = [f"column {number + 1}" for number in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))

    def recording(self, data: Dataset) -> Dataset:
        """`data` with its columns of times and of marks on anomalies set aside, as its `times` and `labels`."""
        return as_recording(data, getattr(self, "feature_names_in_", ()))

    def readings(self, X: Any) -> Raw:
        """`X` as the circuit takes it: integers with 8 fraction bits, in `input_units_`."""
        X = self.recording(X) if isinstance(X, Dataset) else X
        return detector_fixed.encode(self._values(with_fitted_columns(self, X)), *self.input_units_)

    def verdicts(self, X: Any) -> Verdicts:
        """The `scores`, `alarms` and `worst` columns of rows in the order of time. The model does not change."""
        readings, state = self.readings(X), self.state_
        return Verdicts.from_raw(detector.observe(self.parameters_, state, readings, state.extras["watch"].copy()))

    def watch(self, X: Any, *, learn: bool = False, relearn: bool = False) -> Verdicts:
        """`verdicts` on the next rows of a stream: the smoothed score and a held alarm carry over to the next call.

        Parameters
        ----------
        learn : bool
            Learn from each row that raises no alarm.
        relearn : bool
            Take every row for normal, and let the offsets, the weights and the threshold follow them.
        """
        readings = self.readings(X)
        if learn or relearn:
            self.model_.adjust(self._parameters(self.n_features_in_))
        raw = detector.watch(self.parameters_, self.state_, readings, learn=bool(learn), relearn=bool(relearn))
        return Verdicts.from_raw(raw)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from each row that raises no alarm, in order. A first call is `fit`."""
        if not self.__sklearn_is_fitted__():
            return self.fit(X)
        self.watch(X, learn=True)
        return self

    def score_samples(self, X: Any) -> Floats:
        """Minus each row's score, so that higher is more normal."""
        return -self.verdicts(X).scores

    def decision_function(self, X: Any) -> Floats:
        """How far each row's score is below the threshold. It is negative for an alarm, also for a held one."""
        scores, alarms, _ = self.verdicts(X)
        return np.where(alarms, np.minimum(self.threshold_ - scores, -(2.0**-READING_BITS)), self.threshold_ - scores)

    def predict(self, X: Any) -> NDArray[np.int_]:
        """-1 for an alarm, and else 1."""
        return np.where(self.verdicts(X).alarms, -1, 1)

    def blame(self, X: Any) -> Floats:
        """Each column's share of each row's score before smoothing. A row's shares add up to 1."""
        readings, state = self.readings(X), self.state_
        shares = np.empty_like(readings)
        detector.observe(self.parameters_, state, readings, state.extras["watch"].copy(), shares)
        shares[~shares.any(axis=1)] = 1
        return shares / shares.sum(axis=1, keepdims=True)

    @property
    def threshold_(self) -> float:
        return float(self.state_.extras["watch"][THRESHOLD]) / 2**READING_BITS

    @threshold_.setter
    def threshold_(self, threshold: float) -> None:
        most = (2 ** threshold_width(self.parameters_.n_visible) - 1) / 2**READING_BITS
        self.state_.extras["watch"][THRESHOLD] = int(real_number("threshold_", threshold, 0, most) * 2**READING_BITS)

    @property
    def offset_(self) -> float:
        """Minus `threshold_`, as scikit-learn's detectors have it."""
        return -self.threshold_

    @property
    def metric(self) -> str:
        """What `measure` gives."""
        return "alarm_rate"

    def measure(self, X: Any) -> float:
        """The share of rows that raise the alarm."""
        return float(self.verdicts(X).alarms.mean())

    def _contents(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays, description = super()._contents()
        return arrays | {"input_units": self.input_units_}, description

    @classmethod
    def _restore(cls, arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> Self:
        model = Model.restore(arrays, description)
        settings = model.parameters.as_dict() | description["options"] | {"random_state": model.seed}
        monitor = cls(**{name: value for name, value in settings.items() if name in DETECTOR_SETTINGS})
        monitor._adopt(model, description["image_shape"], description["feature_names"])
        monitor.input_units_ = units = np.array(arrays["input_units"], np.float64)
        if monitor._parameters(monitor.n_features_in_) != model.parameters:
            raise InputError("its settings are not a detector's")
        if units.shape != (2, monitor.n_features_in_) or not (np.isfinite(units).all() and (units[1] > 0).all()):
            raise InputError("input_units does not fit the weights")
        check_arrays(model.parameters, model.state.extras)
        return monitor
