"""`DBN`, a deep belief network: RBMs stacked greedily."""

import copy
import json
from collections.abc import Generator, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.ranges import whole_number
from spillbit.rbm.estimators.generative import Generative
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.rbm.estimators.rbm import FORMATS, RBM
from spillbit.rbm.learning.epochs import Fit
from spillbit.rbm.model.parameters import Parameters
from spillbit.rbm.model.seeds import layer_seed
from spillbit.rbm.model.settings import BEFORE_IT_WAS_STORED

MAX_LAYERS = 64


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


class DBN(Generative):
    """All of `spillbit.DBN` but scikit-learn's interface. `public.py` adds that, and documents it."""

    kind = "dbn"
    _layer_class: ClassVar[type[RBM]] = RBM
    _layers: list[RBM]

    def _layer_settings(self, seed: int) -> list[dict[str, Any]]:
        count = len(self.n_components) if _is_list(self.n_components) else 1
        layers: list[dict[str, Any]] = [{} for _ in range(whole_number("the number of layers", count, 1, MAX_LAYERS))]
        for name, value in self._settings().items():
            if _is_list(value) and len(value) != count:
                raise InputError(f"{name} lists {len(value)} values for {count} layers: give one, or one for each")
            for depth, settings in enumerate(layers):
                settings[name] = value[depth] if _is_list(value) else value
        for depth, settings in enumerate(layers):
            settings |= {"random_state": layer_seed(seed, depth), "verbose": 0}
            if depth:
                settings |= {"scale": 1.0, "threshold": None}
            parameters = Parameters.from_settings(layers[depth - 1]["n_components"] if depth else 1, settings)
            parameters.check_bernoulli("place in a deep belief network")
            parameters.arithmetic.check_rate()
        return layers

    def iter_fit(self, X: Any, y: Any = None, *, resume: bool = False, device: Any = None) -> Fit:
        """As `RBM.iter_fit`. With `resume`, the top layer goes on, and more may be added above it."""
        if device is not None:
            raise InputError("a device holds one layer, so a deep belief network learns in software")
        trained = list(self.layers_) if resume else []
        plan = self._layer_settings(trained[0].model_.seed if trained else self._seed())
        if len(plan) < len(trained):
            raise InputError(f"the trained model has {len(trained)} layers, and only a new one can have fewer")
        for depth, (layer, settings) in enumerate(zip(trained[:-1], plan, strict=False)):
            if (settings["n_iter"], settings["n_components"]) != (layer.n_iter, layer.n_components):
                raise InputError(
                    f"layer {depth + 1} has {layer.n_components} units and {layer.n_iter} epochs. The layers above "
                    "have learned from it, so only a new model can change that."
                )
        depth = max(len(trained) - 1, 0)
        layer = trained.pop() if trained else self._layer_class()
        vars(layer).update(plan[depth])
        for below in trained:
            X = below.transform(X)
        fit = layer.iter_fit(X, resume=resume)
        self._layers = [*trained, layer]
        rows = len(samples_for(layer, X))
        samples_by_layer = [settings["n_iter"] * rows for settings in plan]
        return Fit(sum(samples_by_layer), self._layer_by_layer(X, fit, plan, samples_by_layer))

    def _layer_by_layer(self, X: Any, fit: Fit, plan: list[dict[str, Any]], totals: list[int]) -> Generator[int]:
        """Finish the top layer's `fit`, then add and train the rest of the plan."""
        for depth in range(len(self._layers) - 1, len(plan)):
            if depth == len(self._layers):
                X, layer = self._layers[-1].transform(X), self._layer_class(**plan[depth])
                fit = layer.iter_fit(X)
                self._layers.append(layer)
            for done in fit:
                yield sum(totals[:depth]) + done

    def transform(self, X: Any) -> NDArray[np.floating]:
        """The top layer's hidden probabilities."""
        for layer in self.layers_:
            X = layer.transform(X)
        return X

    def quantize(self, weight_format: str | None = None, **settings: Any) -> Self:
        """A new model, with `RBM.quantize` done to each layer."""
        layers = [layer.quantize(weight_format, **settings) for layer in self.layers_]
        dbn = type(self)(**copy.deepcopy(self._settings()) | settings)
        for name in (*FORMATS, "rounding"):
            setattr(dbn, name, tuple(getattr(layer, name) for layer in layers))
        dbn._layers = layers
        return dbn

    @property
    def layers_(self) -> list[RBM]:
        """The fitted RBMs, from the data upwards."""
        self._check_fitted()
        return self._layers

    @property
    def n_features_in_(self) -> int:
        """The number of visible units."""
        return self.layers_[0].n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns, if the training data had any."""
        return self.layers_[0].feature_names_in_

    def __sklearn_is_fitted__(self) -> bool:
        return "_layers" in vars(self)

    def _contents(self) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
        arrays: dict[str, NDArray[Any]] = {}
        layers = []
        for depth, layer in enumerate(self.layers_):
            own, description = layer._contents()
            arrays |= {f"{depth}.{name}": array for name, array in own.items()}
            layers.append(description)
        settings = self._settings() | {"random_state": self.layers_[0].model_.seed, "verbose": 0, "n_jobs": None}
        settings = json.loads(json.dumps(settings, default=lambda number: number.tolist()))  # NumPy's become plain.
        return arrays, {"settings": settings, "layers": layers}

    @classmethod
    def _restore(cls, arrays: Mapping[str, NDArray[Any]], description: Mapping[str, Any]) -> Self:
        stored = (BEFORE_IT_WAS_STORED | description["settings"]).items()
        settings: dict[str, Any] = {name: tuple(value) if _is_list(value) else value for name, value in stored}
        dbn = cls(**settings)
        whole_number("the number of layers", len(description["layers"]), 1, MAX_LAYERS)
        dbn._layers = []
        for depth, layer in enumerate(description["layers"]):
            own = {name.removeprefix(f"{depth}."): array for name, array in arrays.items()}
            if depth and layer["n_visible"] != dbn._layers[-1].n_components:
                raise InputError(f"layer {depth + 1} does not fit on the one below")
            dbn._layers.append(cls._layer_class._restore(own, layer))
        return dbn
