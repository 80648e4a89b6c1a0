"""The report on a detector."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from numpy.typing import NDArray

from spillbit.files.dataset import Dataset
from spillbit.files.recordings import anomalies
from spillbit.rbm.estimators.detector import RBMDetector
from spillbit.rbm.learning.detector import Verdicts
from spillbit.rbm.scoring.alarms import alarm_scores
from spillbit.report.lettering import shortened
from spillbit.report.page import BLUE, GREY, ORANGE, Section, new_figure, write_page
from spillbit.report.rbm import summary

_MOST_COLUMNS, _MOST_ALARMS, _MOST_POINTS, _TICKS = 12, 20, 2000, 5
_SCORES = {
    "alarm_rate": ("Samples with an alarm", ".2%"),
    "roc_auc": ("ROC-AUC", ".3f"),
    "f1": ("F1", ".3f"),
    "false_alarm_rate": ("False alarms", ".2%"),
    "missed_rate": ("Missed anomalies", ".2%"),
}


def _spans(flags: NDArray[np.bool_]) -> NDArray[np.intp]:
    """The start and the end of each run of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def _time(times: NDArray[Any] | None, row: int) -> str:
    return f"{row + 1:,}" if times is None else str(times[row]).removesuffix(".0")


def timeline(
    verdicts: Verdicts,
    threshold: float,
    names: list[str],
    times: NDArray[Any] | None = None,
    abnormal: NDArray[np.bool_] | None = None,
) -> Figure:
    """The score over time, and below it the column that each alarm blames. A long run shows its peaks."""
    scores, alarms, worst = verdicts
    counts = np.bincount(worst[alarms], minlength=len(names))
    blamed = np.sort(np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_COLUMNS)])
    figure = new_figure(3.2 + 0.22 * len(blamed))
    above, below = figure.subplots(2, sharex=True, height_ratios=[2.6, 0.2 + 0.22 * len(blamed)])
    starts = np.arange(0, len(scores), step := len(scores) // _MOST_POINTS + 1)
    peaks, raised = np.maximum.reduceat(scores, starts).clip(0.1), np.logical_or.reduceat(alarms, starts)
    above.plot(starts, peaks, color=BLUE, linewidth=0.7, label="Score")
    above.axhline(threshold, color="black", linewidth=0.8, linestyle="--", label="Threshold")
    above.plot(starts[raised], peaks[raised], ".", color=ORANGE, markersize=3, label="Alarm")
    if abnormal is not None and abnormal.any():
        marked = np.logical_or.reduceat(abnormal, starts)
        shading: dict[str, Any] = {"color": GREY, "alpha": 0.2, "linewidth": 0, "step": "post"}
        above.fill_between(starts, 0, 1, marked, transform=above.get_xaxis_transform(), label="Anomaly", **shading)
    above.set(ylabel="Score", yscale="log")
    above.yaxis.set_major_formatter("{x:g}")
    above.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1.2, 0.4)))
    figure.legend(loc="outside upper right", ncols=4, frameon=False)
    for place, column in enumerate(blamed):
        rows = np.unique(np.flatnonzero(alarms & (worst == column)) // step) * step
        below.plot(rows, np.full(len(rows), place), "|", color=ORANGE)
    below.set_yticks(range(len(blamed)), [shortened(names[column], 30) for column in blamed], parse_math=False)
    below.set(ylim=(max(len(blamed), 1) - 0.4, -0.6), xlabel="Sample" if times is None else "Time")
    if times is not None:
        ticks = np.unique(np.linspace(0, len(scores) - 1, _TICKS, dtype=int))
        below.set_xticks(
            ticks, [re.sub("[ T]", "\n", _time(times, row)[:30], count=1) for row in ticks], parse_math=False
        )
    return figure


def _alarms(verdicts: Verdicts, names: list[str], times: NDArray[Any] | None) -> Section:
    scores, alarms, worst = verdicts
    spans = _spans(alarms)
    rows = [["From", "Samples", "Highest score", "Most blamed"]]
    for start, end in spans[np.sort(np.argsort(spans[:, 0] - spans[:, 1], kind="stable")[:_MOST_ALARMS])]:
        name = names[np.bincount(worst[start:end]).argmax()]
        rows.append([_time(times, start), f"{end - start:,}", f"{scores[start:end].max():.1f}", name])
    text = f"The alarm came on {len(spans):,} times." + (" These are the longest." if len(spans) > _MOST_ALARMS else "")
    return Section("Alarms", text, grid=rows if len(spans) else ())


def detector_sections(model: RBMDetector, data: Dataset) -> list[Section]:
    data = model.recording(data)
    verdicts, abnormal, names = model.verdicts(data), anomalies(data), model.column_names_
    scores = alarm_scores(verdicts.scores, verdicts.alarms, abnormal)
    return [
        Section(
            "Score over time",
            f"A score above {model.threshold_:.2f} raises the alarm. Each alarm marks the column most to blame.",
            timeline(verdicts, model.threshold_, names, data.times, abnormal),
            table={_SCORES[name][0]: format(value, _SCORES[name][1]) for name, value in scores.items()},
        ),
        _alarms(verdicts, names, data.times),
        summary(model, "Model"),
    ]


def write_detector_report(path: Path, model: RBMDetector, data: Dataset, curve: object = None) -> None:
    write_page(path, f"spillbit: a detector on {data.name}", detector_sections(model, data))
