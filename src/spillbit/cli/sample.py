"""`spillbit sample`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from spillbit.cli.options import Json, Model, check_output, read_data, show, with_data_options
from spillbit.cli.rbm_options import load_learned
from spillbit.errors import InputError
from spillbit.progress import notice, progress_bar

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TABLES = (".npy", ".csv")
_HALVES = ("top", "bottom", "left", "right")
_MOST_DRAWN = 256


def _picture_shape(known: tuple[int, int] | None, n_visible: int, names: list[str]) -> tuple[int, int] | None:
    from spillbit.report.rbm_figures import picture_shape  # It brings matplotlib, which a table does not need.

    return picture_shape(known, n_visible, names)


def _check_picture_name(path: Path) -> None:
    from spillbit.report.page import PICTURE_SUFFIXES

    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{path}: the name must end in one of {', '.join((*PICTURE_SUFFIXES, *_TABLES))}")


def _write_picture(
    path: Path, titled: dict[str, NDArray[Any]], shape: tuple[int, int] | None, names: list[str]
) -> None:
    from spillbit.report.page import write_picture
    from spillbit.report.rbm_figures import panels

    write_picture(path, panels(titled, shape, names))


def _clamped(text: str, n_visible: int, known_shape: tuple[int, int] | None, names: list[str]) -> NDArray[Any]:
    import numpy as np

    mask, places = np.zeros(n_visible, bool), {name.casefold(): place for place, name in enumerate(names)}
    for part in (part.strip() for part in text.casefold().split(",")):
        numbers = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        if numbers and 1 <= int(numbers[1]) <= int(numbers[2] or numbers[1]) <= n_visible:
            mask[int(numbers[1]) - 1 : int(numbers[2] or numbers[1])] = True
        elif part in places:
            mask[places[part]] = True
        elif part in _HALVES and (shape := _picture_shape(known_shape, n_visible, names)):
            across = part in ("left", "right")
            first = (np.indices(shape)[int(across)] < shape[across] // 2).ravel()
            mask |= first if part in ("top", "left") else ~first
        else:
            raise InputError(
                f"--clamp takes units from 1 to {n_visible}, ranges such as 1-{n_visible}, column names, "
                f"or for images {', '.join(_HALVES)}; got {part!r}"
            )
    return mask


def _write_table(path: Path, rows: NDArray[Any]) -> None:
    import numpy as np

    from spillbit.files.atomic import open_atomically

    with open_atomically(path) as file:
        if path.suffix.lower() == ".npy":
            np.save(file, rows)
        else:
            np.savetxt(file, rows, "%.18g", ",")


@with_data_options
def sample(
    model: Model,
    data: Annotated[
        str | None, Argument(metavar="DATA", help="Start a chain from each of these samples, not from noise.")
    ] = None,
    output: Annotated[
        list[Path] | None,
        Option(
            "--output",
            "-o",
            help="A picture (.png, .svg, .pdf) or the values (.npy, .csv). May be repeated.  "
            "[default: samples.png, or the next free name]",
        ),
    ] = None,
    count: Annotated[int, Option("--count", "-n", help="Chains. With DATA, they start from its first samples.")] = 32,
    sweeps: Annotated[int, Option(help="Gibbs sweeps of each chain.")] = 1000,
    clamp: Annotated[
        list[str] | None,
        Option(
            metavar="UNITS",
            help="Keep these units of DATA, and fill in the rest: top, bottom, left, right, 1-392,400, or names.",
        ),
    ] = None,
    probabilities: Annotated[
        bool | None,
        Option("--probabilities/--states", help="What to give.  [default: probabilities in pictures, else states]"),
    ] = None,
    random_state: Annotated[int, Option("--seed", help="The same seed gives the same bits.")] = 0,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Generate samples from a model, or complete partial ones.

    Each sample is the end of a Gibbs chain. A sweep samples the hidden layer, then the visible one.

    Example:
        spillbit sample digits.safetensors digits --clamp top -o completed.png
    """
    import numpy as np

    from spillbit.files.outputs import check_writable, claim_name
    from spillbit.ranges import whole_number
    from spillbit.rbm.estimators.drawing import draw
    from spillbit.rbm.estimators.inputs import samples_for

    if not output:
        check_writable(Path(".samples.png"))
    for path in output or ():
        check_output(path, model, data, reading.get("labels"))
        if path.suffix.lower() not in _TABLES:
            _check_picture_name(path)
    if clamp and data is None:
        raise InputError("--clamp needs DATA, which gives the clamped units their values")
    learned, count = load_learned(model), whole_number("--count", count, 1, 2**31)
    first, n_visible = learned.layers_[0], learned.n_features_in_
    start = None if data is None else read_data(data, reading)[:count]
    given = None if start is None else samples_for(learned, start)[:_MOST_DRAWN]
    known_shape = first.image_shape_ or (start.image_shape if start else None)
    names = list(getattr(first, "feature_names_in_", ()))
    mask = _clamped(",".join(clamp), n_visible, known_shape, names) if clamp else None
    with progress_bar("Sampling") as progress:
        draws = draw(learned, count if start is None else None, start, mask, sweeps, random_state, progress)

    values = draws.probabilities if probabilities else draws.states
    drawn = (draws.states if probabilities is False else draws.probabilities)[:_MOST_DRAWN]
    titled = {f"After {sweeps:,} sweeps": drawn}
    if given is not None:
        titled = {"Data": given, **({} if mask is None else {"Clamped": np.where(mask, given, -1)}), **titled}
    outputs = output or [claim_name("samples", ".png")]
    for path in outputs:
        if path.suffix.lower() in _TABLES:
            _write_table(path, values)
            continue
        _write_picture(path, titled, _picture_shape(known_shape, n_visible, names), names)
        if len(values) > _MOST_DRAWN:
            notice(f"{path} shows the first {_MOST_DRAWN} samples. A .npy or .csv file would hold them all.")
    clamped = 0 if mask is None else int(mask.sum())
    result = {"count": len(values), "sweeps": sweeps, "clamped": clamped, "files": outputs}
    show(
        as_json,
        result | ({"samples": values.tolist()} if as_json else {}),
        f"Drew   {len(values):,} samples, after {sweeps:,} sweeps"
        + (f" with {clamped:,} of {n_visible:,} units clamped" if clamped else ""),
        f"Saved  {' and '.join(map(str, outputs))}",
    )
