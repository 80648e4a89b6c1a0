"""The report on a classifier."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from spillbit.files.dataset import Dataset
from spillbit.integers import ceil_div
from spillbit.rbm.estimators.classifier import RBMClassifier, labels_of
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.report import rbm_figures as figures
from spillbit.report.curve import LearningCurve
from spillbit.report.lettering import shortened
from spillbit.report.page import Section, new_figure, write_page
from spillbit.report.rbm import column_names, summary

_MOST_CLASSES, _MOST_NUMBERED, _MOST_MISTAKES, _MOST_COLUMNS = 40, 20, 12, 6


def confusion_figure(counts: NDArray[np.int64], classes: NDArray[Any]) -> Figure:
    figure = new_figure(min(2.2 + 0.3 * len(classes), 8.6))
    axes, names = figure.subplots(), [shortened(label) for label in classes]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    turned: dict[str, Any] = {"rotation": 45, "ha": "right"} if max(map(len, names)) > 3 else {}
    axes.set_xticks(range(len(names)), names, parse_math=False, **turned)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Predicted class", ylabel="True class")
    for row, column in np.argwhere(counts) if len(classes) <= _MOST_NUMBERED else ():
        colour = "white" if shares[row, column] > 0.4 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    return figure


def _confusion(labels: NDArray[Any], predicted: NDArray[Any]) -> Section:
    classes = np.union1d(labels, predicted)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (np.searchsorted(classes, labels), np.searchsorted(classes, predicted)), 1)
    wrong = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-wrong, kind="stable")[:_MOST_CLASSES])
    return Section(
        "Confusion matrix",
        f"{counts.trace():,} of {len(labels):,} samples are classified correctly."
        + (f" These are the {len(shown)} classes with the most mistakes." if len(shown) < len(classes) else ""),
        confusion_figure(counts[np.ix_(shown, shown)], classes[shown]),
    )


def mistakes_figure(images: NDArray[Any], titles: list[str]) -> Figure:
    figure = new_figure(1.7 * ceil_div(len(images), 6))
    for index, (image, title) in enumerate(zip(images, titles, strict=True)):
        axes = figure.add_subplot(ceil_div(len(images), 6), 6, index + 1)
        axes.imshow(image, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, fontsize=8, parse_math=False)
        axes.set_axis_off()
    return figure


def _mistakes(model: RBMClassifier, data: Dataset, labels: NDArray[Any], probabilities: NDArray[Any]) -> Section:
    predicted, sureness = model.classes_[probabilities.argmax(axis=1)], probabilities.max(axis=1)
    wrong = np.flatnonzero(predicted != labels)
    worst = wrong[np.argsort(-sureness[wrong], kind="stable")[:_MOST_MISTAKES]]
    if not len(worst):
        return Section("Worst mistakes", "There are none in this data.")
    text = "The wrong answers that the model was surest of."
    names = column_names(model, data)
    if shape := figures.picture_shape(data.image_shape or model.image_shape_, model.n_features_in_, names):
        titles = [f"{shortened(labels[i])}, taken for\n{shortened(predicted[i])} ({sureness[i]:.0%})" for i in worst]
        images = samples_for(model, data[worst])[:].reshape(-1, *shape)
        return Section("Worst mistakes", text, mistakes_figure(images, titles))
    columns = names or [f"Column {number + 1}" for number in range(model.n_features_in_)]
    values = data[worst].arranged_as(names).values[:, :_MOST_COLUMNS]
    if len(columns) > _MOST_COLUMNS:
        text += f" These are the first {_MOST_COLUMNS} of {len(columns):,} columns."
    rows = [
        [str(labels[i]), str(predicted[i]), f"{sureness[i]:.0%}", *(f"{x:g}" for x in row)]
        for i, row in zip(worst, values, strict=True)
    ]
    return Section("Worst mistakes", text, grid=[["Class", "Taken for", "Sureness", *columns[:_MOST_COLUMNS]], *rows])


def classifier_sections(model: RBMClassifier, data: Dataset, curve: LearningCurve) -> list[Section]:
    labels, probabilities = labels_of(data, None, len(data)), model.predict_proba(data)
    return [
        summary(model, "Model"),
        Section(
            "Learning curve",
            f"The share of samples that are classified correctly. {curve.method}",
            figures.learning_curve(curve),
        ),
        _confusion(labels, model.classes_[probabilities.argmax(axis=1)]),
        _mistakes(model, data, labels, probabilities),
    ]


def write_classifier_report(path: Path, model: RBMClassifier, data: Dataset, curve: LearningCurve) -> None:
    write_page(path, f"spillbit: a classifier on {data.name}", classifier_sections(model, data, curve))
