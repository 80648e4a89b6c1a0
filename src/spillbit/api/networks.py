"""The table of networks, and the way from a file or a name to a model, and from there to its `Design`."""

import inspect
import os
import re
from annotationlib import Format
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, cast

from spillbit.errors import InputError
from spillbit.files.model_file import is_text, read_model

if TYPE_CHECKING:
    from spillbit.flow.design import Design
    from spillbit.flow.hosted import Hosted

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class _Network:
    """The functions that restore a network from its file, and make its `Design`. They are imported when needed.

    Where that design runs by itself, `hosted` makes another, which a host drives. An estimator's
    `restore_plain` gives it without scikit-learn's interface.
    """

    restore: str
    design: str
    hosted: str | None = None
    restore_plain: str | None = None


def _estimator(module: str, name: str, design: str) -> _Network:
    folder = "spillbit.rbm.estimators"
    return _Network(
        f"{folder}.public:{name}._restore",
        f"{folder}.designs:{design}",
        restore_plain=f"{folder}.{module}:{name}._restore",
    )


_NETWORKS = {
    "rbm": _estimator("rbm", "RBM", "learner_design"),
    "dbn": _estimator("dbn", "DBN", "learner_design"),
    "classifier": _estimator("classifier", "RBMClassifier", "classifier_design"),
    "detector": _estimator("detector", "RBMDetector", "detector_design"),
    "dbnn": _Network(
        "spillbit.dbnn.network:DBNN.load",
        "spillbit.dbnn.circuit.design:PatternDesign",
        hosted="spillbit.dbnn.programmable.core:programmable_design",
    ),
    "dssn": _Network("spillbit.dssn.network:DSSN.restore", "spillbit.dssn.core:processor_design"),
    "simd": _Network("spillbit.dssn.programmed:ProgrammedNetwork.restore", "spillbit.dssn.core:processor_design"),
}
_APPLETS = {"invert": "spillbit.applets.invert:logic", "unit": "spillbit.applets.unit:logic"}


def load(path: PathLike) -> Any:
    """Load a saved network of any kind, without running any code from the file.

    Parameters
    ----------
    path : str or path
        A file that a network's `save` or a command wrote, or a DBNN as `.bnet` rules.

    Returns
    -------
    RBM, DBN, RBMClassifier, RBMDetector, DBNN, DSSN or ProgrammedNetwork
        The network that the file holds.

    Examples
    --------
    >>> import spillbit
    >>> spillbit.design(["+-", "-+"]).save("blinker.json")
    >>> type(spillbit.load("blinker.json")).__name__
    'DBNN'
    """
    return _load(path, plain=False)


def load_plain(path: PathLike) -> Any:
    """`load` for commands and circuits, which need not wait for scikit-learn to be imported."""
    return _load(path, plain=True)


def _load(path: PathLike, *, plain: bool) -> Any:
    if is_text(Path(path)):
        return resolve_name(_NETWORKS["dbnn"].restore)(path)
    arrays, description = read_model(Path(path))
    network = _NETWORKS.get(str(description.get("kind")))
    if network is None:
        raise InputError(f"{path}: a model of unknown kind {description.get('kind')!r}; it may need a newer spillbit")
    restore = network.restore_plain if plain and network.restore_plain else network.restore
    try:
        return resolve_name(restore)(arrays, description)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path}: the model is corrupt: {error}") from error


def resolve(model: Any, tie: Mapping[str, int] | str | None = None) -> Any:
    """What a name or a path stands for. Anything else stands for itself. `tie` is for a Verilog file's inputs."""
    is_path = isinstance(model, str | os.PathLike)
    if tie is not None and not (is_path and re.fullmatch(r"(?is).+\.s?v(:.+)?", os.fspath(model))):
        raise InputError("tie applies only to a Verilog file. A UserLogic takes its own, as UserLogic(..., tie=...)")
    if not is_path:
        return model
    if model in _APPLETS:
        return resolve_name(_APPLETS[os.fspath(model)])()
    if re.fullmatch(r"(?is).+\.(py|s?v)(:.+)?", os.fspath(model)):
        from spillbit.flow.logic_files import logic_from_file

        return logic_from_file(os.fspath(model), tie)
    if not Path(model).exists():
        raise InputError(f"{model}: no such model file, and no applet ({', '.join(_APPLETS)})")
    return load_plain(model)


def design_of(model: Any, *, hosted: bool = False, **options: Any) -> Design:
    """Options that are None keep their defaults. `hosted` asks for the circuit that a host drives."""
    from amaranth.lib import wiring

    from spillbit.flow.hosted import Hosted
    from spillbit.flow.user_logic import UserLogic

    model = resolve(model, options.pop("tie", None))
    if issubclass(model if isinstance(model, type) else type(model), wiring.Component):
        model = UserLogic(model)
    circuit = f"the circuit of this {type(model).__name__}"
    if isinstance(model, UserLogic):
        make = Hosted
    elif network := _NETWORKS.get(getattr(model, "kind", "")):
        make = resolve_name(network.hosted if hosted and network.hosted else network.design)
        circuit += " when a host drives it" if hosted and network.hosted else ""
    else:
        raise InputError(f"expected a spillbit network or a UserLogic, got {type(model).__name__}")
    given = {name: value for name, value in options.items() if value is not None}
    if unknown := sorted(given.keys() - inspect.signature(make, annotation_format=Format.STRING).parameters):
        raise InputError(f"{unknown[0]} does not apply to {circuit}")
    return make(model, **given)


def hosted_design(model: Any, **options: Any) -> Hosted:
    if options.get("standalone"):
        raise InputError("a standalone core has no host to drive it: verify it, or run its bench")
    return cast("Hosted", design_of(model, hosted=True, **options))
