"""`RBMClassifier`, a discriminative RBM that learns online."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.integers import ceil_div
from spillbit.rbm.estimators.base import OneLayer
from spillbit.rbm.estimators.inputs import new_samples, samples_for, table_of_numbers
from spillbit.rbm.learning.checks import check_can_learn
from spillbit.rbm.learning.classifier import ClassifierLearner, Targets, class_scores
from spillbit.rbm.learning.epochs import Epochs, Fit
from spillbit.rbm.model.arithmetic import Floats
from spillbit.rbm.model.logistic import log_softmax
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.samples import Samples, is_sparse
from spillbit.rbm.model.settings import CLASSIFIER_SETTINGS, ClassifierSettings

_LEAST_EPOCHS, _MOST_EPOCHS, _LEAST_SAMPLES = 12, 400, 40_000
"""By default a small data set gets more epochs, so that so many samples are learned."""
_LEAST_ROWS_FOR_RANGES = 10


def _are_plain_labels(y: Any) -> bool:
    """Whether scikit-learn's checks, which are slow to import, would have nothing to say."""
    is_column = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"
    return is_column and 0 < 2 * len(np.unique(y)) <= len(y)


def _checked_labels(y: Any) -> NDArray[Any]:
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import column_or_1d

    try:
        check_classification_targets(labels := column_or_1d(y, warn=True))
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from error
    return labels


def labels_of(X: Any, y: Any, count: int) -> NDArray[Any]:
    """`y`, or else the data set's own labels."""
    y = getattr(X, "labels", None) if y is None and not hasattr(X, "columns") else y
    if y is None:
        raise InputError("a classifier requires y to be passed, but the target y is None, and the data has no labels")
    labels = y if _are_plain_labels(y) else _checked_labels(y)
    if len(labels) != count:
        raise InputError(f"there are {len(labels):,} labels for {count:,} samples")
    return labels


def class_indices(classes: NDArray[Any], labels: NDArray[Any]) -> NDArray[np.intp]:
    if (unknown := labels[~np.isin(labels, classes)]).size:
        raise InputError(f"the label {unknown[:1].tolist()[0]!r} is not one of the model's {len(classes)} classes")
    return np.searchsorted(classes, labels)


class RBMClassifier(ClassifierSettings, OneLayer):
    """All of `spillbit.RBMClassifier` but scikit-learn's interface. `public.py` adds that, and documents it."""

    kind = "classifier"
    classes_: NDArray[Any]
    input_ranges_: Floats | None

    def iter_fit(self, X: Any, y: Any = None, *, resume: bool = False, device: Any = None) -> Fit:
        epochs, halvings = (
            CLASSIFIER_SETTINGS[name].check(name, getattr(self, name)) for name in ("n_iter", "halvings")
        )
        samples, labels = self._prepare(X, y, None, resume=resume)
        if epochs is None:
            epochs = min(max(ceil_div(_LEAST_SAMPLES, len(samples)), _LEAST_EPOCHS), _MOST_EPOCHS)
        targets = Targets(labels, halvings)
        if device is None:
            return Epochs(self.model_, samples, epochs, nullcontext(ClassifierLearner(self.model_, targets)))
        from spillbit.rbm.hardware.learner import open_learner  # It brings Amaranth, which is slow to import.

        return Epochs(self.model_, samples, epochs, open_learner(device, self.model_, targets))

    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Learn from each row once, in order, at the full rate.

        A first call needs all the `classes`, unless `y` has them all. It also fixes the columns' ranges.
        """
        fitted = self.__sklearn_is_fitted__()
        if fitted and classes is not None and not np.array_equal(np.unique(classes), self.classes_):
            raise InputError(f"classes must stay {self.classes_.tolist()}; got {classes!r}")
        samples, labels = self._prepare(X, y, classes, resume=fitted, least_rows=_LEAST_ROWS_FOR_RANGES)
        ClassifierLearner(self.model_, Targets(labels)).learn_all(samples, self.parameters_.slice_rows)
        return self

    def _prepare(
        self, X: Any, y: Any, classes: Any, *, resume: bool, least_rows: int = 1
    ) -> tuple[Samples, NDArray[np.intp]]:
        """Check everything, and only then start or adjust the model. Returns the samples and their classes' indices."""
        new = self if resume else type(self)(**self._settings())
        if not resume:
            new.input_ranges_ = self._ranges(X, least_rows)
        samples = samples_for(self, X) if resume else new_samples(new, X)
        labels = labels_of(X, y, len(samples))
        known = self.classes_ if resume else np.unique(labels if classes is None else classes)
        if len(known) < 2:
            raise InputError("a classifier needs at least two classes, and there is only 1 class")
        indices = class_indices(known, labels)
        settings = {name: value for name, value in vars(self).items() if name != "n_iter"}
        parameters = Parameters.from_settings(samples.n_features, settings, len(known))
        check_can_learn(parameters, samples)
        if resume:
            self.model_.adjust(parameters)
        else:
            self._adopt_for(Model.start(parameters, self._seed(), None), X)
            self.classes_, self.input_ranges_ = known, new.input_ranges_
        return samples, indices

    def _ranges(self, X: Any, least_rows: int) -> Floats | None:
        values, own_scale = table_of_numbers(self, X)
        if own_scale is not None or self.scale != 1:
            return None
        ends = values.min(axis=0), values.max(axis=0)
        ranges = np.array([end.toarray().ravel() if is_sparse(end) else end for end in ends], float)
        if not ((ranges < 0) | (ranges > 1)).any():  # NaN is left for `Samples` to name.
            return np.array([[0.0], [1.0]]).repeat(values.shape[1], axis=1)
        if values.shape[0] < least_rows:
            raise InputError(f"the columns' ranges come from the first rows: give at least {least_rows}, or a scale")
        return ranges

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row, in the model's own arithmetic. A tie goes to the first."""
        scores = class_scores(self.model_, samples_for(self, X))
        return self.classes_[scores.argmax(axis=1)]

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        return log_softmax(class_scores(self.model_, samples_for(self, X)))

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, in the order of `classes_`."""
        return np.exp(self.predict_log_proba(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The accuracy on `y`, or on a data set's own labels."""
        predictions = self.predict(X)
        labels = labels_of(X, y, len(predictions))
        if not np.isin(labels, self.classes_).any():
            raise InputError(f"no label is one of the model's classes, such as {self.classes_[:1].tolist()[0]!r}")
        return float(np.average(predictions == labels, weights=sample_weight))

    @property
    def metric(self) -> str:
        """What `measure` gives."""
        return "accuracy"

    def measure(self, X: Any) -> float:
        """The accuracy on a data set's own labels."""
        return self.score(X)

    def _contents(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays, description = super()._contents()
        ranges = {} if self.input_ranges_ is None else {"input_ranges": self.input_ranges_}
        if not all(isinstance(label, str | int | float) for label in self.classes_.tolist()):
            raise InputError("only classes that are text or numbers can be saved")
        return arrays | ranges, description | {"classes": self.classes_.tolist()}

    @classmethod
    def _restore(cls, arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> Self:
        model = Model.restore(arrays, description)
        settings = model.parameters.as_given() | description["options"] | {"random_state": model.seed}
        classifier = cls(**{name: value for name, value in settings.items() if name in CLASSIFIER_SETTINGS})
        classifier._adopt(model, description["image_shape"], description["feature_names"])
        classifier.classes_, classifier.input_ranges_ = np.array(description["classes"]), arrays.get("input_ranges")
        if classifier.classes_.shape != (model.parameters.n_classes,) or len(classifier.classes_) < 2:
            raise InputError("the classes do not fit the class weights")
        if classifier.input_ranges_ is not None and classifier.input_ranges_.shape != (2, model.parameters.n_visible):
            raise InputError("input_ranges does not fit the weights")
        return classifier
