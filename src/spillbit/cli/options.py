"""Arguments and options that several commands take, and what they mean."""

import functools
import inspect
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from spillbit.errors import InputError
from spillbit.progress import notice

if TYPE_CHECKING:
    from spillbit.files.dataset import Dataset

DATA_HELP = "An IDX, .npy, .npz, CSV or TSV file, a folder of images, or digits, mnist, fashion-mnist (or mnist:test)."

Model = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Report = Annotated[Path | None, Option(metavar="FILE", help="Write an HTML report.")]
Pictures = Annotated[Path | None, Option(metavar="DIR", help="Write the report's pictures as PNG and SVG files.")]
TABLES = "Reading data"
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether a table's first row is names.", rich_help_panel=TABLES)
]
CommandFunction = Callable[..., None]


def optional(kind: Any, *flags: str, group: str, **settings: Any) -> Any:
    """The annotation of an option that is None unless it is given. `group` is its heading in the help."""
    return Annotated[kind | None, Option(*flags, rich_help_panel=group, **settings)]


DATA_OPTIONS = {
    "scale": optional(
        float, group=TABLES, help="The value that stands for 1.  [default: the file's own, else the model's, else 1]"
    ),
    "label_column": optional(
        list[str],
        group=TABLES,
        metavar="COLUMN|none",
        help="A table's labels: a name, a number from 1, or a one-hot range such as 257-266. May be repeated.",
    ),
    "ignore": optional(list[str], group=TABLES, metavar="COLUMN", help="A column to leave out. May be repeated."),
    "labels": optional(Path, group=TABLES, metavar="FILE", help="A file with a label for each sample of DATA."),
    "missing": optional(
        str, group=TABLES, metavar="drop|fill", help="Drop rows that lack a value, or fill in the column's median."
    ),
    "header": Header,
}


def with_options(annotations: Mapping[str, Any], into: str = "") -> Callable[[CommandFunction], CommandFunction]:
    """Gives a command these options. Those that are not given are left out. It can be stacked.

    They arrive as a dictionary in the parameter named `into`, or else in the `**` parameter, with lists joined.
    """

    def add(command: CommandFunction) -> CommandFunction:
        own = [each for each in inspect.signature(command).parameters.values() if each.name != into]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
        rest = [own.pop()] if own[-1].kind is inspect.Parameter.VAR_KEYWORD else []

        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: value for name in annotations if (value := arguments.pop(name)) is not None}
            flat = {name: joined(value) if isinstance(value, list) else value for name, value in given.items()}
            command(**arguments, **({into: given} if into else flat))

        run.__signature__ = inspect.Signature([*own, *added, *(rest if into else [])])  # type: ignore[attr-defined]
        return run

    return add


with_data_options = with_options(DATA_OPTIONS, into="reading")


def _columns(option: str, texts: list[str]) -> list[str | int]:
    """Names stay as they are. Numbers and ranges, as in 3 or 1,257-266, are counted from 0 as Python has them."""
    columns: list[str | int] = []
    for text in texts:
        if not re.fullmatch(r"\d{1,7}([-:]\d{1,7})?(,\d{1,7}([-:]\d{1,7})?)*", text):
            columns.append(text)
            continue
        for part in text.split(","):
            ends = [int(end) for end in re.split("[-:]", part)]
            if not 1 <= ends[0] <= ends[-1]:
                raise InputError(f"--{option.replace('_', '-')} counts from 1, and upward; got {part}")
            columns += range(ends[0] - 1, ends[-1])
    return columns


def _counted_from_one(message: object) -> str:
    """A reader's note or error, with the columns that it suggests as the command line takes them."""

    def option(match: re.Match[str]) -> str:
        return f"--{match[1].replace('_', '-')} {int(match[2]) + 1 if match[2].isdecimal() else 'none'}"

    return re.sub(r"\b(label_column|ignore)=(\d+|'none')", option, str(message))


def read_data(source: str, reading: Mapping[str, Any], **changes: Any) -> Dataset:
    """DATA, as the options in `reading` describe it. Each of `changes` replaces one of them."""
    from spillbit.files.sources import load_dataset

    options = {**reading, **changes}
    scale = options.pop("scale", None)
    options |= {name: _columns(name, options[name]) for name in ("label_column", "ignore") if name in options}
    try:
        data = load_dataset(source, **options)
    except InputError as error:
        raise InputError(_counted_from_one(error)) from error
    for note in data.notes:
        notice(f"{source}: {_counted_from_one(note)}")
    return data if scale is None else replace(data, scale=scale)


def read_circuit_data(network: object, source: str, reading: Mapping[str, Any]) -> Dataset:
    """A spiking network's DATA is a table of currents, which has no labels."""
    from spillbit.files.matrices import read_currents

    if getattr(network, "kind", None) in ("dssn", "simd") and reading.keys() <= {"header"}:
        return read_currents(source, reading.get("header"))
    return read_data(source, reading)


def check_labelled(data: Dataset) -> None:
    if data.labels is None:
        raise InputError(f"{data.name} has no labels: name them with --label-column or --labels")


def load_model[Loaded](path: Path, kind: type[Loaded], maker: str) -> Loaded:
    """A saved model of this `kind`, which the command `maker` writes."""
    from spillbit.api.networks import load_plain

    if not isinstance(model := load_plain(path), kind):
        held = type(model).__name__
        raise InputError(f"{path} is a saved {held}, and this command needs a model from spillbit {maker}")
    return model


def check_output(path: Path, *inputs: str | Path | None, model: bool = False) -> None:
    """Refuse, before any long work, a file that cannot be written, or whose writing would lose something.

    A `model` replaces only a model, and nothing else replaces one.
    """
    from spillbit.files.model_file import check_replaceable, holds_model
    from spillbit.files.outputs import check_not_input, check_writable

    check_not_input(path, *inputs)
    check_writable(path)
    if model:
        check_replaceable(path)
    elif holds_model(path):
        raise InputError(f"{path} is a model, and would be overwritten: choose another name")


def joined(values: list[str] | None) -> str | None:
    """A list option that was given several times, as if it had been given once."""
    return ",".join(values) if values else None


def show(as_json: bool, result: Mapping[str, Any], *lines: str) -> None:
    print(json.dumps(result, indent=2, default=str) if as_json else "\n".join(lines))
