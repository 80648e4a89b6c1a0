"""`spillbit demo`. A first run spends most of its time in compilers, so its parts run side by side."""

from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from spillbit.cli.background import in_background
from spillbit.cli.options import Json, show
from spillbit.progress import progress_bar

if TYPE_CHECKING:
    from spillbit.files.dataset import Dataset
    from spillbit.flow.design import Verification
    from spillbit.flow.export import Export
    from spillbit.rbm.estimators.classifier import RBMClassifier
    from spillbit.rbm.estimators.detector import RBMDetector
    from spillbit.report.curve import LearningCurve
    from spillbit.report.page import Section

_CLASSIFIER, _MONITOR, _PATTERN = "digits.safetensors", "pump.safetensors", "inverter.json"
type _Circuit = tuple[Export, Verification]


@dataclass(frozen=True)
class _Part:
    result: dict[str, Any]
    lines: list[str]
    sections: list[Section]
    verification: Verification


def _circuit(model: RBMClassifier | RBMDetector, data: Dataset, folder: Path) -> _Circuit:
    """Export the model's circuit, and let it learn on from `data`."""
    from spillbit import api

    files = api.export(model, folder, lanes=1)
    return files, api.verify(model, data, lanes=1, samples=200, verilog=files.sources[0])


def _learner_part(result: dict[str, Any], line: str, sections: list[Section], circuit: _Circuit) -> _Part:
    """`result`, `line` and `sections` are about the model."""
    from spillbit.report.rbm import verdict

    files, checked = circuit
    lines = [line, f"Circuit     {files.sources[0]}: simulated learning from {checked.samples} more samples"]
    return _Part(asdict(files) | asdict(checked) | result, lines, [verdict(checked), *sections], checked)


def _train_classifier(training: Dataset, test: Dataset) -> tuple[RBMClassifier, LearningCurve]:
    from spillbit.rbm.estimators.classifier import RBMClassifier
    from spillbit.report.curve import LearningCurve

    model = RBMClassifier(48, random_state=0)
    with progress_bar("Training") as progress:
        fit = model.iter_fit(training)
        curve = LearningCurve(model, {"training": training, "test": test}, fit)
        for done in fit:
            progress(done, fit.total)
            curve.observe(done)
    return model, curve


def _classifier_and_pattern(folder: Path, scratch: Path) -> tuple[_Part, _Part]:
    """The pattern is made while the classifier's circuit is verified."""
    from spillbit.files.sources import load_dataset

    digits = load_dataset("digits")
    training, test = digits[:1500], digits[1500:]
    model, curve = _train_classifier(training, test)
    model.save(scratch / _CLASSIFIER)
    with in_background(_circuit, model, training, folder) as circuit:
        from spillbit.report.classifier import classifier_sections

        pattern, path, accuracy = _pattern(folder, scratch), folder / _CLASSIFIER, model.score(test)
        line = f"Classifier  {path}: names {accuracy:.2%} of the test digits, with no random number generator"
        sections = classifier_sections(model, test, curve)
        return _learner_part({"model": path, "accuracy": accuracy}, line, sections, circuit()), pattern


def _build_monitor(folder: Path, scratch: Path) -> tuple[RBMDetector, Dataset, _Circuit]:
    from spillbit.files import pump
    from spillbit.files.sources import load_dataset
    from spillbit.rbm.estimators.detector import RBMDetector

    with TemporaryDirectory() as recordings:
        pump.write_recordings(Path(recordings))
        normal, faulty = (load_dataset(Path(recordings, name)) for name in (pump.NORMAL, pump.FAULTY))
    model = RBMDetector(smoothing=4, random_state=0).fit(normal)
    model.save(scratch / _MONITOR)
    return model, faulty, _circuit(model, faulty[200:], folder)


def _monitor(folder: Path, model: RBMDetector, faulty: Dataset, circuit: _Circuit) -> _Part:
    from spillbit.report.detector import detector_sections

    path, alarms = folder / _MONITOR, int((model.predict(faulty) < 0).sum())
    line = f"Monitor     {path}: {alarms} alarms in {len(faulty):,} readings of a simulated pump with two faults"
    return _learner_part({"model": path, "alarms": alarms}, line, detector_sections(model, faulty), circuit)


def _pattern(folder: Path, scratch: Path) -> _Part:
    from spillbit import api
    from spillbit.dbnn.design import design
    from spillbit.dbnn.inverter import LEGS, ORBIT
    from spillbit.report.dbnn import dbnn_sections

    net = design(ORBIT, never=LEGS)
    net.save(scratch / _PATTERN)
    model = folder / _PATTERN
    files = api.export(net, folder)
    with progress_bar("Verifying the pattern") as progress:
        verification = api.verify(net, verilog=files.sources[0], progress=progress)
    lines = [
        f"Pattern     {model}: {net.wires} wires, and on its orbit {net.recovery_steps} step after any upset",
        f"Circuit     {files.sources[0]}: simulated from every state, with {len(verification.proved)} proofs by Yosys",
    ]
    result = {"model": model, **asdict(files), **asdict(verification)}
    return _Part(result, lines, dbnn_sections(net, verification=verification), verification)


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder to write to.")] = Path(
        "spillbit-demo"
    ),
    as_json: Json = False,
) -> None:
    """Build a classifier, a monitor and an inverter's pattern, verify their circuits, and write a report.

    Example:
        spillbit demo -o demo
    """
    from spillbit.report.page import REPORT, Chapter, report_folder, write_page

    report = output / REPORT
    with report_folder(output, "demo", _CLASSIFIER, _MONITOR, _PATTERN).staging() as scratch:
        with in_background(_build_monitor, output, scratch) as built_monitor:
            classifier, pattern = _classifier_and_pattern(output, scratch)
            monitor = _monitor(output, *built_monitor())
        chapters = [
            Chapter("A classifier that learns digits on chip", classifier.sections),
            Chapter("A monitor that names the sensor to blame", monitor.sections),
            Chapter("An inverter's pattern that recovers from any upset", pattern.sections),
        ]
        write_page(scratch / REPORT, "spillbit: from data to a verified circuit", chapters)
    parts = {"classifier": classifier, "monitor": monitor, "pattern": pattern}
    show(
        as_json,
        {"report": report, **classifier.result, "monitor": monitor.result, "pattern": pattern.result},
        *(line for part in parts.values() for line in part.lines),
        f"Report      {report}",
        *(f"{part.verification} ({name})" for name, part in parts.items()),
    )
    if not all(part.verification for part in parts.values()):
        raise Exit(1)
