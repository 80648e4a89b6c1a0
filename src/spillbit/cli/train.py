"""`spillbit train`."""

import re
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from spillbit.cli.options import (
    Data,
    Json,
    Report,
    check_output,
    load_model,
    optional,
    read_data,
    show,
    with_data_options,
    with_options,
)
from spillbit.cli.rbm_options import ALL_SETTINGS, LEARNING, MODEL, Preset, setting_options
from spillbit.cli.signals import STOPS, handling
from spillbit.cli.tasks import TASKS, line, task_of
from spillbit.errors import InputError
from spillbit.progress import notice, progress_bar
from spillbit.rbm.model import presets

if TYPE_CHECKING:
    from spillbit.rbm.estimators.base import Estimator

_HARMLESS_SATURATIONS = 1e-4
"""As a share of all updates."""


def _units(hidden: str) -> int | tuple[int, ...]:
    if not re.fullmatch(r" *[0-9]{1,20} *(, *[0-9]{1,20} *)*", hidden):
        raise InputError(f"--hidden takes a number of units, or one for each layer as in 500,200; got {hidden!r}")
    return tuple(map(int, hidden.split(","))) if "," in hidden else int(hidden)


def _resumed(path: Path, settings: dict[str, Any], task: str | None) -> Estimator:
    from spillbit.rbm.estimators.base import Estimator

    rbm = load_model(path, Estimator, "train")  # type: ignore[type-abstract]
    if task not in (None, task_of(rbm).name):
        raise InputError(f"{path} was not trained with --task {task}")
    task_of(rbm).check_settings(settings)
    if settings.get("random_state", rbm.random_state) != rbm.random_state:
        raise InputError(f"the seed is {rbm.random_state} in the trained model, and only a new one can change it")
    vars(rbm).update(settings)
    if rbm.kind == "dbn":
        return rbm
    trained, epochs = rbm.layers_[0].model_.epochs, rbm.n_iter
    if epochs is not None and epochs < trained:
        raise InputError(f"the model has had {trained} epochs already, and --epochs counts those too")
    if epochs == trained:
        notice(f"The model has had its {trained} epochs. For more, raise --epochs, which counts those too.")
    return rbm


_OPTIONS = setting_options(name for name, setting in ALL_SETTINGS.items() if setting.option and name != "scale")
_OPTIONS["n_components"] = optional(
    str,
    "--hidden",
    group=MODEL,
    metavar="UNITS",
    help="Hidden units, or 500,200 for a deep belief network of two layers.  "
    "[default: 256; to classify, 150; to detect, 12]",
)


@with_options(_OPTIONS)
@with_data_options
def train(
    data: Data,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The model file.  [default: rbm.safetensors, or the next free name]")
    ] = None,
    task: Annotated[
        str | None,
        Option(
            metavar="|".join(TASKS), help="Learn features, the labels of DATA, or what is normal.  [default: features]"
        ),
    ] = None,
    preset: Preset = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the model at --output. --epochs counts its earlier epochs too.")
    ] = False,
    test: Annotated[str | None, Option(metavar="DATA", help="Score on this, not on the training data.")] = None,
    report: Report = None,
    device: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Learn on a board: a serial port, xillybus, a served folder, or sim.",
            rich_help_panel=LEARNING,
        ),
    ] = None,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
    **given: Any,
) -> None:
    """Train a restricted Boltzmann machine, a stack of them, a classifier or a detector.

    Each column of DATA is a visible unit, with values from 0 to 1. The score is the cross-entropy between a sample
    and its reconstruction: lower is better. A classifier and a detector take columns in any units.

    Example:
        spillbit train digits --hidden 16 --format Q4.12 -o digits.safetensors
    """
    from spillbit.files.outputs import check_writable, claim_name
    from spillbit.rbm.estimators.checkpoints import SUFFIX, Checkpoints
    from spillbit.report.curve import LearningCurve

    if (task := task and task.lower()) not in (None, *TASKS):
        raise InputError(f"--task must be one of {', '.join(TASKS)}; got {task!r}")
    if preset and task not in (None, "features"):
        raise InputError(f"--preset does not apply to --task {task}")
    if resume and output is None:
        raise InputError("--resume needs --output, to name the model to go on with")
    if output:
        check_output(output, data, reading.get("labels"), test, device, model=True)
    check_writable(Path(f"{output or '.rbm'}{SUFFIX}-99"))
    if report:
        check_output(report, data, reading.get("labels"), test, device, output)
    training, scale = read_data(data, reading, scale=None), reading.get("scale")
    if "n_components" in given:
        given["n_components"] = _units(given["n_components"])
    if scale is not None and training.scale is None:  # Only then does the model need it for the next file.
        given["scale"] = scale
    settings = presets.preset(preset) | given
    command = {"data": data, **settings} | ({} if task in (None, "features") else {"task": task})
    checkpoints = Checkpoints(output, command) if output else None
    rbm = (
        _resumed(checkpoints.resume(), settings, task)
        if resume and checkpoints
        else TASKS[task or "features"].new(settings)
    )
    training = training if scale is None else replace(training, scale=scale)
    job = task_of(rbm)
    training, scored = job.split(training, read_data(test, reading, labels=None) if test else None)

    steps, start = rbm.steps_ if resume else 0, time.perf_counter()
    fit = rbm.iter_fit(training, resume=resume, device=device)
    job.check_scored(rbm, scored)  # Bad test data is refused now, not after the work.
    curve = LearningCurve(rbm, {"test" if test else "training": scored} if report else {}, fit)

    def save_checkpoint() -> str:
        stopped = checkpoints or Checkpoints(claim_name("rbm", ".safetensors", extra=SUFFIX), command)
        if not checkpoints:
            stopped.own = Path(f"{stopped.output}{SUFFIX}")
        return f"saved as {stopped.save(rbm)}. To go on, repeat the command with --resume -o {stopped.output}"

    # A signal is only noted, so that training stops between two samples.
    signals: list[int] = []
    with handling(STOPS, lambda number, frame: signals.append(number)):
        try:
            with closing(fit), progress_bar("Training") as progress:
                for done in fit:
                    progress(done, fit.total)
                    curve.observe(done)
                    if signals:
                        fit.update_model()
                        break
        except InputError:
            raise
        except Exception:  # The device failed, or memory ran out.
            if rbm.steps_ > steps:
                notice(f"What was learned is {save_checkpoint()}")
            raise
        seconds = time.perf_counter() - start
        if signals:
            notice(f"Stopped, and {save_checkpoint()}")
            raise Exit(128 + signals[0])
        checkpoints = checkpoints or Checkpoints(claim_name("rbm", ".safetensors"), command)
        checkpoints.finish(rbm)
        output = checkpoints.output

    layers = [layer.parameters_ for layer in rbm.layers_]
    sizes = [layers[0].n_visible, *(layer.n_hidden for layer in layers)]
    result = {
        "model": output,
        rbm.metric: (score := rbm.measure(scored)),
        "scored_on": "test" if test else "training",
        "saturations": rbm.saturations_,
        "steps": rbm.steps_,
        "epochs": rbm.layers_[-1].model_.epochs,
        "samples_per_second": (rbm.steps_ - steps) / seconds,
        "n_visible": rbm.n_features_in_,
        **layers[0].as_dict(),
        "n_components": sizes[1:] if rbm.kind == "dbn" else sizes[1],
    }
    facts, fact_lines = job.facts(rbm)
    if report:
        resolve_name(job.report)(report, rbm, scored, curve)
    # Narrow formats rest a few weights at their limits, which does no harm.
    updates = sum(layer.state_.steps * layer.state_.weights.size for layer in rbm.layers_)
    if rbm.saturations_ > (_HARMLESS_SATURATIONS * updates if result["overflow"] == "saturate" else 0):
        notice("warning: some updates did not fit their format. More integer bits, or a lower rate, would avoid that.")
    show(
        as_json,
        result | facts,
        f"Model          {' x '.join(map(str, sizes))}, {result['weight_format']}, {result['entropy']}"
        + (", stochastic rounding" if layers[0].stochastic else ""),
        f"Method         {layers[0].method}",
        f"Learned        {rbm.steps_:,} samples in {result['epochs']} epochs"
        + (" for each layer" if layers[1:] else ""),
        *fact_lines,
        f"{line(rbm.metric, score)}, on {len(scored):,} {result['scored_on']} samples"
        + ("" if test or len(scored) == len(training) else ", with the anomalies that it left out"),
        f"Saturations    {rbm.saturations_:,}",
        f"Saved          {output}" + (f" and {report}" if report else ""),
    )
