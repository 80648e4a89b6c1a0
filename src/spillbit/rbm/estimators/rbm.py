"""`RBM`, a restricted Boltzmann machine."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.files.dataset import Dataset
from spillbit.kernels.threads import Threads
from spillbit.rbm.estimators.base import OneLayer, fitted_floats
from spillbit.rbm.estimators.generative import Generative
from spillbit.rbm.estimators.inputs import new_samples, samples_for
from spillbit.rbm.learning import online
from spillbit.rbm.learning.checks import check_can_learn
from spillbit.rbm.learning.conversion import Conversion, checked_values, convert_into, formats_holding
from spillbit.rbm.learning.epochs import Epochs, Fit
from spillbit.rbm.learning.learner import SoftwareLearner
from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.samples import Samples
from spillbit.rbm.model.seeds import Purpose, seeded
from spillbit.rbm.model.settings import BEFORE_IT_WAS_STORED, SETTINGS
from spillbit.rbm.scoring import gaussian
from spillbit.rbm.scoring.scores import Distribution

FORMATS = "weight_format", "bias_format", "probability_format"
_MANY_ROWS = 32
"""From here on it pays to lay the weights out for a matrix product."""


class RBM(Generative, OneLayer):
    """All of `spillbit.RBM` but scikit-learn's interface. `public.py` adds that, and documents it."""

    kind = "rbm"
    conversion_: Conversion
    intercept_visible_ = fitted_floats("visible_bias", "Biases of the visible units.")

    @classmethod
    def from_arrays(
        cls,
        components: Any,
        intercept_hidden: Any,
        intercept_visible: Any,
        weight_format: str | None = None,
        **settings: Any,
    ) -> Self:
        """A fitted model from weights that were trained elsewhere.

        Parameters
        ----------
        components : array of shape (n_components, n_features)
        intercept_hidden, intercept_visible : array
        weight_format : str, optional
            By default 16 bits, with as many integer bits as the weights need. Values that do not fit are clipped,
            with a warning.
        **settings
            Any other setting, such as the `learning_rate` to go on with.

        Examples
        --------
        >>> import spillbit
        >>> rbm = spillbit.RBM.from_arrays([[0.5, -3.0]], [0.1], [0.0, 0.0])
        >>> rbm.weight_format, rbm.conversion_.clipped
        ('Q3.13', 0)
        """
        values = checked_values(components, intercept_hidden, intercept_visible)
        n_hidden, n_visible = values["weights"].shape
        formats: dict[str, Any] = formats_holding(values) if weight_format is None else {"weight_format": weight_format}
        rbm = cls(**formats | settings | {"n_components": n_hidden})
        rbm._adopt(Model.start(Parameters.from_settings(n_visible, vars(rbm)), rbm._seed(), None), None, None)
        rbm.conversion_ = convert_into(rbm.model_, values)
        if clipped := rbm.conversion_.clipped:
            message = f"clipped {clipped:,} weights or biases, which need a format with more integer bits"
            warnings.warn(message, stacklevel=2)
        return rbm

    @classmethod
    def from_sklearn(cls, fitted: Any, weight_format: str | None = None, **settings: Any) -> Self:
        """`from_arrays` for a fitted `BernoulliRBM`. It goes on learning online, so that it has a circuit."""
        names = "components_", "intercept_hidden_", "intercept_visible_"
        if not all(hasattr(fitted, name) for name in names):
            raise InputError(
                f"expected a fitted BernoulliRBM, and this {type(fitted).__name__} has no {', '.join(names)}"
            )
        weights, hidden_bias, visible_bias = (getattr(fitted, name) for name in names)
        rbm = cls.from_arrays(weights, hidden_bias, visible_bias, weight_format, **settings)
        rbm._adopt(rbm.model_, getattr(fitted, "image_shape_", None), list(getattr(fitted, "feature_names_in_", ())))
        return rbm

    def quantize(self, weight_format: str | None = None, **settings: Any) -> Self:
        """A new model with these weights in another format, as in `from_arrays`.

        It keeps the epochs done and the other settings. The bias format, the probability format and the rounding
        follow the new weights, unless they are given.
        """
        own = {name: value for name, value in self._settings().items() if name not in (*FORMATS, "rounding")}
        rbm = self.from_sklearn(self, weight_format, **own | {"random_state": self.model_.seed} | settings)
        for name in ("epochs", "position", "epoch_rows", "means", "data_scale"):
            setattr(rbm.model_, name, getattr(self.model_, name))
        rbm.state_.steps = self.state_.steps
        return rbm

    def iter_fit(self, X: Any, y: Any = None, *, resume: bool = False, device: Any = None) -> Fit:
        samples = self._prepare(X, resume=resume)
        if device is None:
            return Epochs(
                self.model_, samples, int(self.n_iter), nullcontext(SoftwareLearner(self.model_, self.n_jobs))
            )
        from spillbit.rbm.hardware.learner import open_learner  # It brings Amaranth, which is slow to import.

        return Epochs(self.model_, samples, int(self.n_iter), open_learner(device, self.model_))

    def partial_fit(self, X: Any, y: object = None) -> Self:
        """Learn from each row once, in order."""
        if SETTINGS["schedule"].check("schedule", self.schedule) != "constant":
            raise InputError(
                f"schedule={self.schedule!r} needs the length of a fit. For partial_fit, set schedule='constant', "
                "and lower learning_rate between calls."
            )
        samples = self._prepare(X, resume=self.__sklearn_is_fitted__(), stream=True)
        SoftwareLearner(self.model_, self.n_jobs).learn_all(samples, self.parameters_.slice_rows)
        return self

    def _prepare(self, X: Any, *, resume: bool, stream: bool = False) -> Samples:
        """Check everything, and only then start or adjust the model."""
        Threads(self.n_jobs)
        samples = samples_for(self, X) if resume else new_samples(self, X)
        parameters = Parameters.from_settings(samples.n_features, vars(self))
        check_can_learn(parameters, samples)
        if resume:
            self.model_.adjust(parameters)
            return samples
        seed = self._seed()
        means = samples.first_row_means() if stream else samples.means(seed, parameters.chunk_rows)
        real = parameters.arithmetic.gaussian
        from_data = parameters.settings.initial_bias == "data" and not (real and stream)
        model = Model.start(parameters, seed, means if from_data else None)
        model.means = means if self.n_iter and not stream and not real else None
        self._adopt_for(model, X)
        return samples

    def _adopt(self, model: Model, image_shape: Any, feature_names: Any) -> None:
        super()._adopt(model, image_shape, feature_names)
        self._gibbs_random = seeded(model.seed, Purpose.GIBBS)

    def transform(self, X: Any) -> NDArray[np.floating]:
        """Hidden probabilities, in the model's own arithmetic. Changes no state."""
        samples, arithmetic = samples_for(self, X), self.parameters_.arithmetic
        if len(samples) < _MANY_ROWS:
            return online.infer(arithmetic, self.state_, samples.encoded(arithmetic))
        from spillbit.rbm.learning.batch.inference import hidden_probabilities

        return hidden_probabilities(self.parameters_, self.state_, samples, Threads(self.n_jobs))

    @property
    def metric(self) -> str:
        """What `measure` gives: "cross_entropy", or with Gaussian units "squared_error"."""
        return "squared_error" if self.parameters_.arithmetic.gaussian else super().metric

    def measure(self, X: Any) -> float:
        """The mean `metric` between a sample and its reconstruction."""
        if self.parameters_.arithmetic.gaussian:
            return float(self._on_chunks(X, gaussian.squared_error).mean())
        return super().measure(X)

    def reconstruct(self, X: Any) -> Floats:
        """Visible probabilities after sampling the hidden layer once. Gaussian units give their expected values."""
        if self.parameters_.arithmetic.gaussian:
            return self._on_chunks(X, gaussian.reconstruct)
        return super().reconstruct(X)

    def _on_chunks(self, X: Any, function: Callable[[Model, Floats], Floats]) -> Floats:
        return np.concatenate([function(self.model_, rows) for rows in samples_for(self, X).chunks(self._chunk_rows)])

    def gibbs(self, v: Any) -> NDArray[np.bool_]:
        """One Gibbs step, visible to hidden to visible. Each call draws anew, and none disturbs learning."""
        self._check_fitted()
        if np.ndim(v) == 1:
            return self.gibbs(np.asarray(v)[None])[0]
        if isinstance(v, np.ndarray) and v.dtype == np.bool_:
            v = Dataset(v, "states", scale=1.0)  # The last step's result, whatever the data's scale was.
        return self._scored(v, Distribution.sample, self._gibbs_random)

    def score_samples(self, X: Any) -> Floats:
        """Log pseudo-likelihood of each sample, from up to 8 of its features. scikit-learn takes one.

        With Gaussian units it is minus the free energy, which is the log-likelihood but for a constant.
        """
        if self.parameters_.arithmetic.gaussian:
            return self._on_chunks(X, gaussian.minus_free_energy)
        return self._scored(X, Distribution.pseudo_likelihood)

    @classmethod
    def _restore(cls, arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> Self:
        model = Model.restore(arrays, description)
        settings = BEFORE_IT_WAS_STORED | model.parameters.as_given() | description["options"]
        rbm = cls(**settings, random_state=model.seed)
        rbm._adopt(model, description["image_shape"], description["feature_names"])
        return rbm
