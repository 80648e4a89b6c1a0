"""The estimators that Python programs get: each plain class of this folder, with scikit-learn's interface added.

Importing scikit-learn takes longer than most commands do in all, so commands use the plain classes.
"""

from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin
from sklearn.utils.validation import validate_data

from spillbit.rbm.estimators import classifier, dbn, detector, rbm
from spillbit.rbm.estimators.base import Estimator
from spillbit.rbm.model.settings import documented


class _ScikitLearn(Estimator, BaseEstimator):
    def _check_column_names(self, X: Any, *, reset: bool) -> None:
        validate_data(self, X, reset=reset, skip_check_array=True)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _ScikitLearn):
    @property
    def _n_features_out(self) -> int:
        return self.layers_[-1].parameters_.n_hidden

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.visible != "gaussian"
        return tags


@documented
class RBM(rbm.RBM, _Transformer):
    """A restricted Boltzmann machine that learns as its circuit does, bit for bit.

    An RBM needs random numbers to decide which hidden units fire. By default this one has no generator, and uses
    spill bits instead: a unit's sum of products has more fraction bits than the unit keeps, and the low bits that
    spill out when it is narrowed serve as a random number.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The weights. Assigning to them, or to the biases, rounds into the model's format.
    intercept_visible_, intercept_hidden_ : ndarray
        The biases of each layer.
    state_ : State
        The raw integers, the entropy words and the counts.
    saturations_ : int
        How many updates did not fit their format.
    conversion_ : Conversion
        After `from_arrays`, `from_sklearn` or `quantize`: how many values were `clipped`, and the `max_error` of a
        hidden probability.

    Examples
    --------
    >>> import spillbit
    >>> digits = spillbit.load_dataset("digits")
    >>> rbm = spillbit.RBM(16, weight_format="Q4.12", random_state=0).fit(digits)
    >>> rbm.transform(digits).shape
    (1797, 16)
    >>> rbm.cross_entropy(digits) < 20
    True
    """

    transform = rbm.RBM.transform  # `set_output` reaches only a method that stands in the class itself.


@documented
class DBN(dbn.DBN, _Transformer):
    """A deep belief network: a stack of RBMs, each of which learns from the hidden probabilities of the one below.

    `n_components` lists the hidden units of each layer, from the data upwards. Any other setting may be such a list
    too. `scale` and `threshold` apply to the data only.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    layers_ : list of RBM
        The fitted layers, from the data upwards.

    Examples
    --------
    >>> import spillbit
    >>> digits = spillbit.load_dataset("digits")
    >>> dbn = spillbit.DBN((16, 8), n_iter=2, random_state=0).fit(digits)
    >>> dbn.transform(digits).shape
    (1797, 8)
    """

    _layer_class = RBM
    transform = dbn.DBN.transform


@documented
class RBMClassifier(classifier.RBMClassifier, ClassifierMixin, _ScikitLearn):
    """A discriminative restricted Boltzmann machine that learns from one labelled sample at a time, in fixed point.

    It follows the exact gradient of the classes' likelihood (Larochelle and Bengio 2008), so it samples nothing. Its
    stochastic rounding uses spill bits, as `RBM` does. Data may be in any units.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted.
    input_ranges_ : ndarray of shape (2, n_features), or None
        The values that stand for 0 and for 1 in each column. Later values are clipped to them. It is None for data
        with a scale.
    components_ : ndarray of shape (n_components, n_features)
        The inputs' weights.

    Examples
    --------
    >>> import spillbit
    >>> digits = spillbit.load_dataset("digits")
    >>> classifier = spillbit.RBMClassifier(random_state=0).fit(digits[:1500])
    >>> classifier.predict(digits[1501:1504]).tolist()
    [7, 4, 6]
    """


@documented
class RBMDetector(detector.RBMDetector, OutlierMixin, _ScikitLearn):
    """An outlier detector for sensor readings in any units, which computes as its circuit does, bit for bit.

    Each column is standardised, and also decorrelated from the others. An RBM with Gaussian units learns both, and
    a sample's score is how badly that reconstructs it.

    Parameters
    ----------
    {settings}

    Attributes
    ----------
    threshold_ : float
        A score above it raises the alarm. It may be assigned to. `offset_` is its negative.
    input_units_ : ndarray of shape (2, n_features)
        Each column's origin and step. The circuit takes `(value - origin) / step`.

    Examples
    --------
    >>> import numpy as np
    >>> import spillbit
    >>> random = np.random.RandomState(0)
    >>> normal = random.normal(size=(500, 1)) * [10, 2, 3] + random.normal(size=(500, 3)) / 5
    >>> monitor = spillbit.RBMDetector(random_state=0).fit(normal)
    >>> monitor.predict([[10, 2, 3], [10, -2, 3]]).tolist()
    [1, -1]
    >>> int(monitor.blame([[10, -2, 3]]).argmax())
    1
    """
