"""The command line. Commands import the library only when they run, so that `--help` answers at once."""

import io
import logging
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from spillbit.cli.command import Command
from spillbit.errors import SpillbitError, ToolError
from spillbit.progress import notice

COMMANDS = (
    "demo",
    *("sweep", "train", "convert", "predict", "evaluate", "sample", "randtest"),
    *("design", "attractors"),
    "spike",
    *("verify", "synth", "export", "serve"),
    "reproduce",
)
"""In the order of the work: each network, then the circuit of any. Each is a function in the module of its name."""


def _print_version(asked: bool) -> None:
    if asked:
        import spillbit

        print(f"spillbit {spillbit.__version__}")
        raise typer.Exit


def _spillbit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Small neural networks, from data to a verified FPGA circuit.

    Exit status: 0 success, 1 a check failed, 2 bad input, 3 an outside tool failed.
    """


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        name="spillbit",
        callback=_spillbit,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in commands:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        help, _, example = command.__doc__.partition("Example:")
        app.command(cls=Command, help=help, short_help=help.partition("\n\n")[0], epilog=example)(command)
    return app


def _stop(message: object, status: int) -> NoReturn:
    notice(f"error: {message}")
    sys.exit(status)


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("spillbit").setLevel(logging.INFO)
    arguments = sys.argv[1:] if arguments is None else arguments
    named = [name for name in arguments[:1] if name in COMMANDS]  # Setting up the other commands would only cost time.
    try:
        application(named or COMMANDS)(arguments, prog_name="spillbit")
    except SpillbitError as error:
        _stop(error, 3 if isinstance(error, ToolError) else 2)
    except OSError as error:
        _stop(f"{error.filename}: {error.strerror}" if error.filename else error, 2)
    except MemoryError:
        _stop("not enough memory for a job of this size", 2)
