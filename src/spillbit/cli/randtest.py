"""`spillbit randtest`."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from spillbit.cli.options import (
    Json,
    Report,
    check_output,
    joined,
    read_data,
    show,
    with_data_options,
    with_options,
)
from spillbit.cli.rbm_options import Others, Preset, setting_options, with_others
from spillbit.errors import InputError
from spillbit.progress import notice, progress_bar
from spillbit.rbm.model import presets

if TYPE_CHECKING:
    from spillbit.entropy.nist.results import Results
    from spillbit.files.dataset import Dataset
    from spillbit.rbm.studies.word_tests import TrainingResults


def _test_file(file: Path, report: Path | None, **options: Any) -> Results:
    from spillbit.entropy.nist.suite import randtest_bits

    with progress_bar("Streams") as progress:
        results = randtest_bits(file, progress=progress, **options)
    for note in results.notes:
        notice(f"{file}: {note}")
    if report:
        from spillbit.report.randomness import write_file_report

        write_file_report(report, results, file.name)
    return results


def _test_training(
    data: Dataset, settings: dict[str, Any], save: Path | None, report: Path | None, **options: Any
) -> TrainingResults:
    import numpy as np

    from spillbit.files.atomic import open_atomically
    from spillbit.rbm.estimators.public import RBM
    from spillbit.rbm.studies.word_tests import randtest_training

    if save and (options["length"] or 0) % 8:
        raise InputError("--save-bits needs a --length that is a multiple of 8")
    with open_atomically(save) if save else nullcontext() as file, progress_bar("Training") as progress:
        keep = (lambda bits: file.write(np.packbits(bits).tobytes())) if file else None
        results = randtest_training(RBM(**settings), data, on_stream=keep, progress=progress, **options)
    if report:
        from spillbit.report.randomness import write_training_report

        write_training_report(report, results, Path(data.name).name)
    return results


_SETTINGS = "n_components", "weight_format", "entropy", "n_iter", "learning_rate", "threshold", "random_state"


@with_options(setting_options(_SETTINGS))
@with_data_options
def randtest(
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="Packed bits, most significant first, or text of 0s and 1s.")
    ] = None,
    length: Annotated[int | None, Option(help="Bits per stream.  [default: 1000000]")] = None,
    streams: Annotated[int | None, Option(help="Streams to test.  [default: all; up to 100 with --train]")] = None,
    tests: Annotated[list[str] | None, Option(help="Names of SP 800-22 tests, with commas.  [default: all 15]")] = None,
    encoding: Annotated[str | None, Option(help="packed, text or bytes.  [default: what the file shows]")] = None,
    report: Report = None,
    as_json: Json = False,
    train: Annotated[
        str | None,
        Option(metavar="DATA", help="Test the words that an RBM draws as it learns this."),
    ] = None,
    order: Annotated[
        str | None,
        Option(help="A stream holds the whole layer's words (default), or one unit's.", metavar="layer|unit"),
    ] = None,
    words: Annotated[
        str | None,
        Option(metavar="sampling|rounding", help="The words that make units fire (default), or that round updates."),
    ] = None,
    save_bits: Annotated[Path | None, Option(help="Write the streams to this file, packed.")] = None,
    preset: Preset = None,
    others: Others = None,
    *,
    reading: dict[str, Any],
    **given: Any,
) -> None:
    """Test a file of bits, or an RBM's entropy source, for randomness.

    The bits are cut into streams, and each stream takes the tests of NIST SP 800-22. The options for a model, its
    learning and its data go with --train.

    Example:
        spillbit randtest --train digits --hidden 16 --length 100000 --tests frequency,runs
    """
    if (file is None) == (train is None):
        raise InputError("give either a FILE of bits or --train DATA")
    if report:
        check_output(report, file, train, reading.get("labels"), save_bits)
    options = {"length": length, "streams": streams, "tests": joined(tests)}
    results: Results | TrainingResults
    if file is not None:
        unused = *given.values(), order, words, save_bits, preset, others or None, reading or None
        if any(option is not None for option in unused):
            raise InputError("the options for training need --train DATA, and mean nothing for a FILE")
        results = _test_file(file, report, encoding=encoding, **options)
    else:
        if encoding is not None:
            raise InputError("--encoding is for a FILE, and means nothing with --train")
        if save_bits:
            check_output(save_bits, train, reading.get("labels"))
        settings = {"random_state": 0} | presets.preset(preset) | with_others(given, others)
        data = read_data(str(train), reading)
        options |= {"order": order or "layer", "words": words or "sampling"}
        results = _test_training(data, settings, save_bits, report, **options)
    show(as_json, results.as_dict() if as_json else {}, str(results))
    if not results:
        raise Exit(1)
