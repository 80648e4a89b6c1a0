"""Plots of a DBNN's wiring, timing, upsets and pruning."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from spillbit.dbnn.analysis.upsets import LOST, Upsets
from spillbit.dbnn.network import DBNN
from spillbit.dbnn.rules import MIXED
from spillbit.integers import ceil_div
from spillbit.report.lettering import shortened
from spillbit.report.page import BLUE, GREY, ORANGE, new_figure

_MOST_CIRCLED_CELLS, _MOST_CIRCLED_WIRES, _LONGEST_CIRCLED_NAME = 16, 60, 12
_MOST_ROWS = 32
_WIRE_COLOURS = {-1: ORANGE, 0: "#f4f5f7", 1: BLUE, MIXED: GREY}
_MOST_RECOVERY_SHOWN = 64


def _name(net: DBNN, cell: int) -> str:
    """A cell's name, shortened, and escaped so that Matplotlib does not read it as mathematics."""
    return shortened(net.names[cell]).replace("$", r"\$")


def _label_cells(axis: Axis, net: DBNN) -> None:
    cells = range(0, net.n_cells, ceil_div(net.n_cells, _MOST_ROWS))
    axis.set_ticks(cells, [_name(net, cell) for cell in cells], fontsize=8)


def _wiring_table(net: DBNN) -> Figure:
    figure = new_figure(6)
    axes = figure.subplots()
    colours = ListedColormap(list(_WIRE_COLOURS.values()))
    axes.imshow(net.rules.signs, cmap=colours, vmin=-1, vmax=MIXED, interpolation="nearest")
    axes.set(xlabel="From", ylabel="To")
    _label_cells(axes.xaxis, net)
    _label_cells(axes.yaxis, net)
    axes.tick_params("x", rotation=90)
    return figure


def wiring(net: DBNN) -> Figure:
    fits = max(map(len, net.names)) <= _LONGEST_CIRCLED_NAME
    if net.n_cells > _MOST_CIRCLED_CELLS or net.wires > _MOST_CIRCLED_WIRES or not fits:
        return _wiring_table(net)
    figure = new_figure(3.6 + net.n_cells / 8)
    axes = figure.subplots()
    angles, radius = 2 * np.pi * np.arange(net.n_cells) / net.n_cells, min(0.2, 2.1 / net.n_cells)
    places = np.stack([np.sin(angles), np.cos(angles)], axis=1)
    discs = [
        axes.add_patch(Circle(place, radius, fc="white" if cell < net.n_outputs else "#e3e6ea", ec="black", zorder=3))
        for cell, place in enumerate(places)
    ]
    for cell, place in enumerate(places):
        label = f"{_name(net, cell)}\nT={net.thresholds[cell]}" if net.logic is None else _name(net, cell)
        axes.text(place[0], place[1], label, ha="center", va="center", fontsize=8, zorder=4)
        for other in np.flatnonzero(net.rules.signs[cell]):
            colour = _WIRE_COLOURS[net.rules.signs[cell, other]]
            if other == cell:
                axes.add_patch(Circle(place * (1 + 1.2 * radius), 0.55 * radius, fill=False, ec=colour, lw=1.3))
            else:
                ends: dict[str, Any] = {
                    "patchA": discs[other],
                    "patchB": discs[cell],
                    "connectionstyle": "arc3,rad=0.12",
                }
                axes.add_patch(
                    FancyArrowPatch(places[other], place, arrowstyle="-|>", mutation_scale=13, color=colour, **ends)
                )
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal")
    axes.set_axis_off()
    return figure


def timing(net: DBNN, upsets: Upsets) -> Figure:
    """Draw the waveforms of the orbit, and of the upset that takes longest to recover."""
    orbit, shown = net.orbits[0][: len(upsets.steps)], min(net.n_cells, _MOST_ROWS)
    waits = np.where(upsets.steps == LOST, _MOST_RECOVERY_SHOWN, np.minimum(upsets.steps, _MOST_RECOVERY_SHOWN))
    waits[:, np.isin(net.names, net.inputs)] = 0  # A flipped input is a new condition, and never heals.
    step, cell = np.unravel_index(waits.argmax(), waits.shape)
    before, flipped = net.run(orbit[0], len(orbit) + int(step) - 1), orbit[step].copy()
    flipped[cell] *= -1
    states = np.vstack([before, net.run(flipped, int(waits.max()) + len(orbit))])
    # Where not all cells fit, show the flipped one, and then those that change.
    priority = np.where(np.arange(net.n_cells) == cell, 0, np.where(np.ptp(states, axis=0), 1, 2))
    rows = sorted(np.argsort(priority, kind="stable")[:shown].tolist())
    figure = new_figure(0.8 + 0.3 * shown)
    axes = figure.subplots()
    for row, values in enumerate(states.T[rows]):
        axes.stairs(row - 0.3 * values, baseline=None, color=BLUE if rows[row] < net.n_outputs else GREY, lw=1.4)
    end = len(states) if upsets.steps[step, cell] == LOST else len(before) + upsets.steps[step, cell]
    axes.axvspan(len(before), min(end, len(states)), color=ORANGE, alpha=0.15, lw=0)
    axes.plot(len(before) + 0.5, rows.index(cell), "x", color=ORANGE)
    axes.set(xlabel="Step", xlim=(0, len(states)), ylim=(shown - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_yticks(range(shown), [_name(net, each) for each in rows], fontsize=8)
    return figure


def upset_tables(net: DBNN, upsets: Upsets) -> Figure:
    """Draw heat maps of each upset's recovery time and phase jump. Those that never recover are blank."""
    figure = new_figure(1.3 + 0.2 * min(net.n_cells, _MOST_ROWS))
    jump, lost = max(upsets.largest_phase_jump, 1), upsets.steps == LOST
    tables = (
        ("Steps to recover", upsets.steps, "Blues", (0, max(upsets.steps.max(), 1))),
        ("Phase jump", upsets.phase_jumps, "coolwarm", (-jump, jump)),
    )
    for axes, (title, values, colours, (low, high)) in zip(figure.subplots(1, 2), tables, strict=True):
        extent = 0.5, len(values) + 0.5, net.n_cells - 0.5, -0.5
        image = axes.imshow(
            np.ma.array(values, mask=lost).T, colours, vmin=low, vmax=high, aspect="auto", extent=extent
        )
        figure.colorbar(image, ticks=MaxNLocator(5, integer=True), label=title)
        axes.set(xlabel="Step at which the cell flips")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        _label_cells(axes.yaxis, net)
    return figure


def stability_against_sparsity(series: Sequence[DBNN], marked: DBNN) -> Figure:
    figure = new_figure(3)
    axes = figure.subplots()
    shares, wires = np.array([net.stability() for net in series]), [net.wires for net in series]
    for values, own, colour, label in zip(
        shares.T, marked.stability(), (BLUE, ORANGE), ("reach the orbit", "in one step"), strict=True
    ):
        axes.plot(wires, values, ".-", color=colour, label=label)
        axes.plot(marked.wires, own, "*", color=colour, markersize=15 if colour == BLUE else 8)
    axes.plot([], [], "*", color=GREY, markersize=10, label="this network")
    axes.set(xlabel="Wires", ylabel="Share of states", ylim=(0, 1.08))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.invert_xaxis()
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure
