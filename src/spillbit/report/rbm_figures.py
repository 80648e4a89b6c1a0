"""Pictures of an RBM."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from numpy.typing import NDArray

from spillbit.fixed.format import QFormat
from spillbit.integers import ceil_div
from spillbit.report.curve import LearningCurve
from spillbit.report.lettering import shortened
from spillbit.report.page import BLUE, GREY, ORANGE, new_figure

Floats = NDArray[np.floating[Any]]
TILES_ACROSS = 16
_MOST_NAMES, _MOST_LETTERS, _LETTER_INCHES = 64, 26, 0.06
_PIXEL_NAME = re.compile(r"(?i)(pixel|pix|px)[ _.]?\d+(_\d+)?|\d+x\d+")
_METRICS = {
    "cross_entropy": ("Cross-entropy (nats)", ".2f"),
    "squared_error": ("Squared error", ".2f"),
    "accuracy": ("Accuracy", ".2%"),
}


def picture_shape(known: tuple[int, int] | None, n_features: int, names: Sequence[str] = ()) -> tuple[int, int] | None:
    """The data's own, or a square if the features make a large enough one and have no `names` but those of pixels."""
    side = math.isqrt(n_features)
    is_square = side >= 8 and side**2 == n_features and all(map(_PIXEL_NAME.fullmatch, names))
    return known or ((side, side) if is_square else None)


def learning_curve(curve: LearningCurve) -> Figure:
    figure = new_figure(2.9)
    axes = figure.subplots()
    label, spec = _METRICS[curve.metric]
    for (name, (score, count)), colour in zip(curve.final_scores().items(), (BLUE, ORANGE), strict=False):
        axes.plot(curve.steps, curve.scores[name], color=colour, label=f"{score:{spec}}, on {count:,} {name} samples")
        axes.plot(curve.steps[-1], score, "o", color=colour)
    axes.update_datalim([(curve.steps[-1], 0)])  # The margin above the curve is then a share of the whole axis.
    axes.autoscale()
    axes.set(xlabel="Samples learned", ylabel=label, ylim=(0, None))
    if spec.endswith("%"):
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.legend(frameon=False)
    return figure


def _tiles(rows: Floats, shape: tuple[int, int]) -> Floats:
    """Images side by side, with gaps that draw as background."""
    images = np.pad(rows.reshape(-1, *shape), ((0, -len(rows) % TILES_ACROSS), (0, 1), (0, 1)), constant_values=np.nan)
    grid = images.reshape(-1, TILES_ACROSS, *images.shape[1:]).swapaxes(1, 2)
    return grid.reshape(grid.shape[0] * grid.shape[1], -1)[:-1, :-1]


def _draw(axes: Axes, rows: Floats, shape: tuple[int, int] | None, row_name: str, **colours: Any) -> Any:
    if shape is None:
        axes.set(xlabel="Feature", ylabel=row_name)
        axes.locator_params(integer=True, min_n_ticks=1)
        counted_from_one = 0.5, rows.shape[1] + 0.5, len(rows) + 0.5, 0.5
        return axes.imshow(rows, aspect="auto", interpolation="nearest", extent=counted_from_one, **colours)
    axes.set_axis_off()
    return axes.imshow(_tiles(rows, shape), interpolation="nearest", **colours)


def _name_columns(figure: Figure, names: Sequence[str]) -> None:
    """Write the names below the lowest panel, and make room for them. Of many, evenly spaced ones are shown."""
    places = range(1, len(names) + 1, ceil_div(len(names), _MOST_NAMES))
    labels = [shortened(names[place - 1], _MOST_LETTERS) for place in places]
    for axes in figure.axes:
        axes.set_xlabel("")
        axes.set_xticks(places, [])
    figure.axes[-1].set_xticks(places, labels, rotation=90, fontsize=8 if len(places) <= 48 else 7, parse_math=False)
    figure.set_figheight(figure.get_figheight() + _LETTER_INCHES * max(map(len, labels)))


def _height(count: int, shape: tuple[int, int] | None) -> float:
    return 2.4 if shape is None else min(0.52 * math.ceil(count / TILES_ACROSS) * shape[0] / shape[1], 9)


def filters(weights: Floats, shape: tuple[int, int] | None, names: Sequence[str] = ()) -> Figure:
    figure = new_figure(max(_height(len(weights), shape), 1) + 0.2)
    limit = float(np.quantile(np.abs(weights), 0.995)) or 1.0
    image = _draw(figure.subplots(), weights, shape, "Hidden unit", cmap="RdBu_r", vmin=-limit, vmax=limit)
    if names and shape is None:
        _name_columns(figure, names)
    figure.colorbar(image, aspect=12, pad=0.015, fraction=0.02, extend="both")
    return figure


def panels(titled_rows: Mapping[str, Floats], shape: tuple[int, int] | None, names: Sequence[str] = ()) -> Figure:
    """Samples in grey, with a panel for each title. Negative values stand for erased units, and are blue."""
    figure = new_figure(sum(_height(len(rows), shape) + 0.4 for rows in titled_rows.values()))
    greys = colormaps["gray"].with_extremes(under=BLUE)
    for axes, (title, rows) in zip(
        figure.subplots(len(titled_rows), squeeze=False)[:, 0], titled_rows.items(), strict=True
    ):
        _draw(axes, rows, shape, "Sample", cmap=greys, vmin=0, vmax=1)
        axes.set_title(title, loc="left", fontsize=10)
    if names and shape is None:
        _name_columns(figure, names)
    return figure


def value_ranges(quantities: Mapping[str, tuple[Floats, QFormat]]) -> Figure:
    figure = new_figure(0.55 * len(quantities) + 0.8)
    axes = figure.subplots()
    for row, (values, format) in enumerate(quantities.values()):
        axes.barh(row, format.limit - format.step, 0.7, format.step, color=GREY, alpha=0.25)
        magnitudes = np.abs(values[values != 0])
        if len(magnitudes):
            low, lower, upper, high = np.quantile(magnitudes, (0, 0.25, 0.75, 1))
            axes.plot((low, high), (row, row), "|-", color=BLUE, markersize=10)
            axes.plot((lower, upper), (row, row), color=BLUE, linewidth=9, solid_capstyle="butt")
            axes.annotate(f"{high:.3g}", (high, row), (6, 0), textcoords="offset points", va="center", fontsize=9)
    axes.set_xscale("log", base=2)
    axes.use_sticky_edges = False
    axes.margins(x=0.06)
    axes.set_yticks(range(len(quantities)), [f"{name}, {format}" for name, (_, format) in quantities.items()])
    axes.set_xlabel("Magnitude")
    axes.invert_yaxis()
    return figure


def spill_histograms(words: Mapping[str, Floats], bins: int) -> Figure:
    figure = new_figure(2.6)
    panels = figure.subplots(1, len(words), sharey=True, squeeze=False)[0]
    for axes, (title, values), colour in zip(panels, words.items(), (BLUE, ORANGE), strict=False):
        axes.hist(values.ravel(), bins, (0, 1), density=True, color=colour, rwidth=0.9)
        axes.axhline(1, color="black", linewidth=0.8, linestyle="--")
        axes.set_title(title, loc="left", fontsize=10)
        axes.set_xlabel("Spill bits, as a fraction")
    panels[0].set_ylabel("Density")
    return figure
