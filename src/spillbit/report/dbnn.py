"""The report on a DBNN."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from spillbit.dbnn.analysis.attractors import Analysis
from spillbit.dbnn.dead_time import describe
from spillbit.dbnn.network import DBNN
from spillbit.dbnn.patterns import polarity
from spillbit.errors import InputError
from spillbit.report import dbnn_figures as figures
from spillbit.report import dbnn_state_figures as state_figures
from spillbit.report.page import Section

if TYPE_CHECKING:
    from spillbit.flow.design import Verification

_MOST_ANALYSED_CELLS = 28
_MOST_PRUNED_CELLS = 12
_MOST_DRAWN_STEPS = 256
_MOST_NAMED_ATTRACTORS, _MOST_NAMED_STEPS = 16, 4096
_WEIGHTS = "Blue wires weigh +1 and orange ones -1. T is a cell's threshold."
_SIGNS = "A wire is blue where a rule uses the cell plain, orange where negated, and grey where both ways."


def _verdict(verification: Verification) -> Section:
    proved = {f"Yosys proved ({place})": claim for place, claim in enumerate(verification.proved, 1)}
    text = f"{verification.method} No board was involved."
    return Section(str(verification), text, table=proved, passed=bool(verification))


def _summary(net: DBNN, analysis: Analysis | None) -> Section:
    groups = ["(" + ", ".join(net.names[cell] for cell in group) + ")" for group in net.never]
    table = {
        "Cells": f"{net.n_outputs} outputs, {net.hidden_cells} hidden",
        "Wires": f"{net.wires:,}, at most {net.fan_in} to a cell",
        "Inputs, which hold their value": ", ".join(net.inputs),
        "Period": ", ".join(f"{len(orbit):,}" for orbit in net.orbits),
        "Never groups": " ".join(groups),
        "Dead time": describe(net.dead_time, None) if net.never else "",
        "Polarity": polarity(net.names[: net.n_outputs], net.active_low),
        "Proved least": ", ".join(name.replace("_", " ") for name in net.proved_optimal),
    }
    if analysis:
        table["Attractors"] = f"{analysis.count:,}"
        table["Longest transient"] = f"{analysis.longest_transient:,}"
    if analysis and analysis.one_step_share is not None:
        table["States that arrive in one step"] = f"{analysis.one_step_share:.1%}"
    return Section("Network", f"A {net.description}.", table={name: text for name, text in table.items() if text})


def _attractors(analysis: Analysis) -> Section:
    shown = analysis[:_MOST_NAMED_ATTRACTORS]
    grid = [["Attractor", "On", "Cycling"]]
    for place, each in enumerate(shown, 1):
        named = each.period <= _MOST_NAMED_STEPS
        cells = [", ".join(names) or "none" for names in (each.on, each.cycling)] if named else ["too long to list", ""]
        grid.append([f"{place}: period {each.period:,}, {each.basin / analysis.n_states:.2%} of states", *cells])
    text = f"{len(shown)} of {analysis.count:,}, the largest basin first. Cells that are not named stay off."
    return Section("Attractors", text, grid=grid)


def _pruning(net: DBNN) -> Section:
    start, origin = net, "this network"
    with suppress(InputError):
        start, origin = DBNN.from_correlation(net.orbits), "the correlation rule's network for the same orbit"
    return Section(
        "Stability against sparsity",
        f"Starting from {origin}, wires are dropped one by one for as long as the orbit holds.",
        figures.stability_against_sparsity(start.pruned(), net),
    )


def dbnn_sections(
    net: DBNN, analysis: Analysis | None = None, verification: Verification | None = None
) -> list[Section]:
    """The sections of the report. A network with no orbit of its own is shown on the cycle with the largest basin."""
    if analysis is None and net.n_cells <= _MOST_ANALYSED_CELLS:
        analysis = net.attractors()
    if not net.orbits:
        net = replace(net, orbits=net.main_orbit())
    sections = [] if verification is None else [_verdict(verification)]
    sections += [
        _summary(net, analysis),
        Section("Wiring", _WEIGHTS if net.logic is None else _SIGNS, figures.wiring(net)),
    ]
    if len(net.orbits[0]) <= _MOST_DRAWN_STEPS:
        upsets = net.upsets()
        sections += [
            Section(
                "Timing",
                "The orbit, and the single flip that takes longest to heal. The state is off the orbit where shaded.",
                figures.timing(net, upsets),
            ),
            Section("Upsets", f"{upsets}.", figures.upset_tables(net, upsets)),
        ]
    if analysis:
        drawn = net.n_cells <= state_figures.MOST_GRAPHED_CELLS
        text = "Each dot is a state, and leads inwards." if drawn else "How many states end in each attractor."
        sections.append(_attractors(analysis))
        sections.append(Section("Basins", text, state_figures.basins(net, analysis)))
    text = "Where each state goes in one step. The orbit's states are marked."
    sections.append(Section("Return map", text, state_figures.return_map(net)))
    if net.n_cells <= _MOST_PRUNED_CELLS and net.logic is None:
        sections.append(_pruning(net))
    return sections
