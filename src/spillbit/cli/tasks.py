"""What `train`, `evaluate` and `predict` do differently for features, a classifier and a detector."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from spillbit.cli.options import check_labelled
from spillbit.errors import InputError
from spillbit.progress import notice
from spillbit.rbm.model.settings import CLASSIFIER_SETTINGS, DETECTOR_SETTINGS, SETTINGS

if TYPE_CHECKING:
    from spillbit.files.dataset import Dataset

_SCORED_SAMPLES = 10_000
_LINES = {
    "cross_entropy": ("Cross-entropy", "{:.2f} nats"),
    "squared_error": ("Squared error", "{:.2f}"),
    "accuracy": ("Accuracy", "{:.2%}"),
    "alarm_rate": ("Alarms", "{:.2%}"),
    "roc_auc": ("ROC-AUC", "{:.3f}"),
    "f1": ("F1", "{:.3f}"),
    "false_alarm_rate": ("False alarms", "{:.2%}"),
    "missed_rate": ("Missed", "{:.2%}"),
    "threshold": ("Threshold", "{:.2f}"),
}


def line(metric: str, value: float) -> str:
    label, spec = _LINES[metric]
    return f"{label:<15}{spec.format(value)}"


class Features:
    """Estimators and reports are named, and imported when they are needed."""

    name, settings = "features", SETTINGS
    estimator = "spillbit.rbm.estimators.rbm:RBM"
    report = "spillbit.report.rbm:write_rbm_report"

    def check_settings(self, settings: dict[str, Any]) -> None:
        for name in settings:
            if name not in self.settings:
                raise InputError(f"{name} does not apply to --task {self.name}")

    def new(self, settings: dict[str, Any]) -> Any:
        self.check_settings(settings)
        stacked = isinstance(settings.get("n_components"), tuple)
        if stacked and self.name != "features":
            raise InputError(f"--task {self.name} has one hidden layer: give --hidden one number")
        estimator = resolve_name("spillbit.rbm.estimators.dbn:DBN" if stacked else self.estimator)
        return estimator(**{"random_state": 0} | settings)

    def split(self, data: Dataset, test: Dataset | None) -> tuple[Dataset, Dataset]:
        """The data to learn, and the data to score on."""
        return data, test or data.spread(_SCORED_SAMPLES)

    def check_scored(self, model: Any, data: Dataset) -> None:
        from spillbit.rbm.estimators.inputs import samples_for

        samples_for(model, data)

    def facts(self, model: Any) -> tuple[dict[str, Any], list[str]]:
        """What `train` adds to its result, and to its lines."""
        return {}, []


class Classify(Features):
    name, settings = "classify", CLASSIFIER_SETTINGS
    estimator = "spillbit.rbm.estimators.classifier:RBMClassifier"
    report = "spillbit.report.classifier:write_classifier_report"

    def split(self, data: Dataset, test: Dataset | None) -> tuple[Dataset, Dataset]:
        check_labelled(data)
        check_labelled(test or data)
        return super().split(data, test)

    def check_scored(self, model: Any, data: Dataset) -> None:
        model.score(data)

    def facts(self, model: Any) -> tuple[dict[str, Any], list[str]]:
        return {"classes": model.classes_.tolist()}, [f"Classes        {len(model.classes_):,}"]

    def evaluate(self, model: Any, data: Dataset) -> dict[str, float]:
        check_labelled(data)
        return {"accuracy": model.score(data)}

    def predict(self, model: Any, data: Dataset) -> tuple[dict[str, list[Any]], dict[str, list[Any]], list[str]]:
        """The result, the columns of a table, and a line for each row."""
        probabilities = model.predict_proba(data)
        classes, sureness = model.classes_[probabilities.argmax(axis=1)].tolist(), probabilities.max(axis=1)
        result = {"predictions": classes, "probabilities": sureness.tolist()}
        return result, {"class": classes, "probability": sureness.round(6).tolist()}, list(map(str, classes))


class Detect(Features):
    name, settings = "detect", DETECTOR_SETTINGS
    estimator = "spillbit.rbm.estimators.detector:RBMDetector"
    report = "spillbit.report.detector:write_detector_report"

    def split(self, data: Dataset, test: Dataset | None) -> tuple[Dataset, Dataset]:
        from spillbit.files.recordings import anomalies, as_recording

        data = as_recording(data)
        if (abnormal := anomalies(data)) is None or abnormal.all() or not abnormal.any():
            return data, test or data
        notice(f"Left out the {abnormal.sum():,} rows that are labelled as anomalies.")
        return data[~abnormal], test or data

    def check_scored(self, model: Any, data: Dataset) -> None:
        model.readings(data)

    def facts(self, model: Any) -> tuple[dict[str, Any], list[str]]:
        return {"threshold": model.threshold_}, [line("threshold", model.threshold_)]

    def evaluate(self, model: Any, data: Dataset) -> dict[str, float]:
        from spillbit.files.recordings import anomalies
        from spillbit.rbm.scoring.alarms import alarm_scores

        data = model.recording(data)
        if (abnormal := anomalies(data)) is None and data.labels is not None:
            raise InputError("the labels must be 1 for an anomaly among 0s, -1 among 1s, or words such as 'normal'")
        scores, alarms, _ = model.verdicts(data)
        return alarm_scores(scores, alarms, abnormal)

    def predict(self, model: Any, data: Dataset) -> tuple[dict[str, list[Any]], dict[str, list[Any]], list[str]]:
        data = model.recording(data)
        scores, alarms, worst = (each.tolist() for each in model.verdicts(data))
        names = model.column_names_
        blamed = [names[column] if alarm else "" for column, alarm in zip(worst, alarms, strict=True)]
        times = {} if data.times is None else {"time": data.times.tolist()}
        result = {"predictions": [-1 if alarm else 1 for alarm in alarms], "scores": scores, "blamed": blamed}
        rows = zip(times.get("time", range(1, len(scores) + 1)), scores, blamed, strict=True)
        lines = [f"{time}  {score:8.2f}  {f'ALARM: {name}' if name else 'normal'}" for time, score, name in rows]
        table = times | {"score": scores, "alarm": list(map(int, alarms)), "blamed": blamed}
        return result | ({"times": times["time"]} if times else {}), table, lines


TASKS: dict[str, Any] = {task.name: task for task in (Features(), Classify(), Detect())}


def task_of(model: Any) -> Any:
    return TASKS[{"classifier": "classify", "detector": "detect"}.get(model.kind, "features")]
