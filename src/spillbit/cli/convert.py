"""`spillbit convert`."""

import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from spillbit.cli.options import Json, check_output, optional, show, with_options
from spillbit.cli.rbm_options import MODEL, load_learned, setting_options
from spillbit.errors import InputError
from spillbit.progress import notice

_FOREIGN = "Files of other programs"
_LARGEST_FLASH = 2**26
_OPTIONS = {
    "weight_format": optional(
        str,
        "--format",
        group=MODEL,
        help="The weights' format, such as Q4.12: 4 integer bits, sign included, and 12 fraction bits.  "
        "[default: 16 bits, with the integer bits that the weights need]",
    ),
    **setting_options(["bias_format", "probability_format", "learning_rate", "rounding", "scale", "threshold"]),
    "hidden_bias": optional(
        str,
        group=_FOREIGN,
        metavar="NAME",
        help="The hidden layer's vector.  [default: by the names, else the shorter]",
    ),
    "rows": optional(str, group=_FOREIGN, metavar="hidden|visible", help="The layer that has a square matrix's rows."),
}


def _from_dump(file: Path) -> Any:
    """The model with the state that a standalone device has saved, if the file is a dump of its flash."""
    from spillbit.api.networks import load_plain
    from spillbit.flow.flash_image import is_dump, read_dump
    from spillbit.rbm.estimators.standalone import take_state

    if not file.is_file() or file.stat().st_size > _LARGEST_FLASH or not is_dump(dump := file.read_bytes()):
        return None
    model_file, words = read_dump(dump)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "the model in the dump")).write_bytes(model_file)
        model = load_plain(path)
    take_state(model, words)
    return model


@with_options(_OPTIONS)
def convert(
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A saved model, a flash dump, or a .npz or safetensors file with a matrix and two vectors.",
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The new model file.")],
    as_json: Json = False,
    **settings: Any,
) -> None:
    """Bring in an RBM that was trained elsewhere or by a device, or change a model's format.

    It reports the values that had to be clipped, and the largest error of a hidden probability on random inputs.

    Example:
        spillbit convert digits.safetensors --format Q2.6 -o small.safetensors
    """
    from spillbit.files.model_file import holds_model
    from spillbit.rbm.estimators.rbm import RBM
    from spillbit.rbm.model.weight_files import read_weights

    check_output(output, file, model=True)
    hidden_bias, rows = settings.pop("hidden_bias", None), settings.pop("rows", None)
    if restored := _from_dump(file):
        if settings or hidden_bias or rows:
            raise InputError("a flash dump takes no options: convert it first, and then the model")
        restored.save(output)
        result = {"model": output, "clipped": 0, "max_error": 0, "steps": restored.steps_}
        show(as_json, result, f"Learned        {restored.steps_:,} samples", f"Saved          {output}")
        return
    if holds_model(file):
        if hidden_bias or rows:
            raise InputError(f"--hidden-bias and --rows are for other programs' files, and {file} is spillbit's")
        model = load_learned(file).quantize(**settings)
    else:
        found = read_weights(file, hidden_bias, rows)
        notice(f"{file}: {found.note}" + ("" if hidden_bias else " If it is the other way round, give --hidden-bias."))
        model = RBM.from_arrays(found.weights, found.hidden_bias, found.visible_bias, random_state=0, **settings)
    model.save(output)

    layers = model.layers_
    sizes = " x ".join(str(size) for size in (model.n_features_in_, *(layer.n_components for layer in layers)))
    result = {
        "model": output,
        "clipped": sum(layer.conversion_.clipped for layer in layers),
        "max_error": max(layer.conversion_.max_error for layer in layers),
        "n_visible": model.n_features_in_,
        **layers[0].parameters_.as_dict(),
    }
    show(
        as_json,
        result,
        f"Model          {sizes}, {', '.join(dict.fromkeys(layer.weight_format for layer in layers))}",
        f"Clipped        {result['clipped']:,} weights and biases",
        f"Largest error  {result['max_error']:.2g} in a hidden probability, on random inputs",
        f"Saved          {output}",
    )
