"""What all estimators share. Each is treated as a stack of `layers_`, of which most have one."""

import copy
import os
import secrets
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.files.dataset import Dataset
from spillbit.files.model_file import write_model
from spillbit.progress import progress_bar
from spillbit.ranges import whole_number
from spillbit.rbm.learning.epochs import Fit
from spillbit.rbm.model.model import Model
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.seeds import MAX_SEED
from spillbit.rbm.model.settings import Role, table_of
from spillbit.rbm.model.state import State


class Estimator:
    kind: ClassVar[str]

    if TYPE_CHECKING:  # The settings and the fitted attributes are each subclass's own.

        def __getattr__(self, name: str) -> Any: ...

    def fit(self, X: Any, y: object = None, *, resume: bool = False, device: Any = None) -> Self:
        """Learn `n_iter` shuffled epochs. A fit that is refused leaves the model as it was.

        Parameters
        ----------
        X : array, sparse matrix or Dataset of shape (n_samples, n_features)
            Values that lie in [0, 1] once divided by `scale`. A classifier takes any.
        y : array of shape (n_samples,), optional
            A classifier's labels. By default, those of the data set.
        resume : bool, default=False
            Go on with a fitted model, up to `n_iter` epochs in all.
        device : Device or str, optional
            A board to learn on, or its address, such as "sim". The result has the same bits.
        """
        before, started = copy.deepcopy(self.__dict__) if resume else self.__dict__.copy(), False
        try:
            with (
                closing(self.iter_fit(X, y, resume=resume, device=device)) as fit,
                progress_bar("Training", enabled=bool(self.verbose)) as progress,
            ):
                for done in fit:
                    started = True
                    progress(done, fit.total)
        except BaseException as error:
            if not started or isinstance(error, InputError):
                self.__dict__ = before
            raise
        return self

    @abstractmethod
    def iter_fit(self, X: Any, y: Any = None, *, resume: bool = False, device: Any = None) -> Fit:
        """`fit` in slices: an iterator of the samples learned so far. After each item, the model can be saved."""

    @property
    def metric(self) -> str:
        """What `measure` gives."""
        return "cross_entropy"

    def measure(self, X: Any) -> float:
        """The model's `metric` on `X`, as training reports it."""
        return self.cross_entropy(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole model to a safetensors file, atomically. It replaces only a model."""
        write_model(Path(path), self.kind, *self._contents())

    @abstractmethod
    def _contents(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        """The arrays and the description that a model file holds."""

    @classmethod
    @abstractmethod
    def _restore(cls, arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> Self:
        """The model that had these `_contents`."""

    def _settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(table_of(type(self)))}

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")

    def _check_column_names(self, X: Any, *, reset: bool) -> None:
        """Keep a data frame's names if `reset`, and else compare them. Only the classes of `public.py` take frames."""

    def _seed(self) -> int:
        if self.random_state is None:
            return secrets.randbits(32)
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**32, dtype=np.uint32))
        return whole_number("random_state", self.random_state, 0, MAX_SEED)

    @property
    def steps_(self) -> int:
        """Samples learned, by all layers together."""
        return sum(layer.state_.steps for layer in self.layers_)

    @property
    def saturations_(self) -> int:
        """How many updates did not fit their format, whether they then saturated or wrapped."""
        return sum(layer.state_.saturations for layer in self.layers_)


def fitted_floats(name: str, doc: str) -> property:
    def get(estimator: OneLayer) -> NDArray[np.floating]:
        values = estimator.model_.values(name)
        values.flags.writeable = False  # It is a copy, so a change in place would be lost silently.
        return values

    return property(get, lambda estimator, values: estimator.model_.assign(name, values), doc=doc)


class OneLayer(Estimator):
    """An estimator around one `Model`."""

    components_ = fitted_floats("weights", "Weights, of shape (n_components, n_features).")
    intercept_hidden_ = fitted_floats("hidden_bias", "Biases of the hidden units.")

    def _adopt(self, model: Model, image_shape: Any, feature_names: Any) -> None:
        self._model, self.n_features_in_ = model, model.parameters.n_visible // (2 if model.parameters.alarm else 1)
        self.image_shape_ = image_shape and (image_shape[0], image_shape[1])
        self.__dict__.pop("feature_names_in_", None)
        if feature_names:
            self.feature_names_in_ = np.array(feature_names, object)

    def _adopt_for(self, model: Model, X: Any) -> None:
        """With the shape and the names that its training data has."""
        if isinstance(X, Dataset):
            self._adopt(model, X.image_shape, X.feature_names)
            model.data_scale = X.scale and float(X.scale)
        else:
            self._adopt(model, None, None)
            self._check_column_names(X, reset=True)

    @property
    def layers_(self) -> list[Self]:
        """This model alone, as a stack of one."""
        return [self]

    @property
    def model_(self) -> Model:
        """All that was fitted: `parameters_`, `state_`, the seed and the epochs done."""
        self._check_fitted()
        return self._model

    @property
    def parameters_(self) -> Parameters:
        """The fitted sizes, formats and entropy source."""
        return self.model_.parameters

    @property
    def state_(self) -> State:
        """The raw weights and biases, the entropy words and the counts."""
        return self.model_.state

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _contents(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays, description = self.model_.contents()
        names, table = getattr(self, "feature_names_in_", None), table_of(type(self))
        options = {name: row.check(name, getattr(self, name)) for name, row in table.items() if row.role is Role.DATA}
        if getattr(self, "rounding", "") is None:  # It goes on following the rate.
            options["rounding"] = None
        feature_names = None if names is None else names.tolist()
        return arrays, description | {
            "options": options,
            "image_shape": self.image_shape_,
            "feature_names": feature_names,
        }
