"""The report on an RBM."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spillbit.entropy.sources import Spill
from spillbit.files.dataset import Dataset
from spillbit.rbm.estimators.base import OneLayer
from spillbit.rbm.estimators.generative import Generative
from spillbit.rbm.estimators.inputs import samples_for
from spillbit.rbm.estimators.rbm import RBM
from spillbit.rbm.learning.online import learn_and_record
from spillbit.rbm.model.arithmetic import FixedArithmetic, integer_bits
from spillbit.report import rbm_figures as figures
from spillbit.report.curve import LearningCurve
from spillbit.report.page import Section, write_page

if TYPE_CHECKING:
    from spillbit.flow.design import Verification

_MOST_FILTERS = 160
_SPILL_WORDS = 100_000


def verdict(verification: Verification) -> Section:
    return Section(
        str(verification),
        f"The exported Verilog was simulated beside the model while both learned from {verification.samples:,} "
        "samples, and its results and its whole state were compared. No board was involved.",
        table={"Clocks per sample": f"{verification.cycles_per_sample or 0:,.0f}"} if verification else {},
        passed=bool(verification),
    )


def column_names(model: OneLayer, data: Dataset) -> list[str]:
    """The names of the model's columns, in its order. A model with none takes the columns of `data` as they stand."""
    return list(getattr(model, "feature_names_in_", data.feature_names or ()))


def summary(rbm: OneLayer, title: str) -> Section:
    settings = rbm.parameters_.as_dict()
    formats = (settings[f"{name}_format"] for name in ("weight", "bias", "probability"))
    table = {
        "Units": f"{rbm.parameters_.n_visible:,} visible, {rbm.n_components:,} hidden",
        "Weights, biases, probabilities": ", ".join(filter(None, formats)),
        "Entropy": settings["entropy"],
        "Rounding": settings["rounding"],
        "Learning rate": f"{settings['learning_rate']:g}",
        "Samples learned": f"{rbm.state_.steps:,}",
        "Epochs": f"{rbm.model_.epochs:,}",
        "Saturations": f"{rbm.saturations_:,}",
    }
    return Section(title, f"A restricted Boltzmann machine, trained by {rbm.parameters_.method}.", table=table)


def _spill_words(rbm: RBM, data: Dataset, arithmetic: FixedArithmetic, *, kept: bool) -> figures.Floats:
    """The words that a copy of the model would compare with, if it went on learning online from `data`."""
    parameters, state = replace(rbm.parameters_, entropy=Spill(kept)), rbm.state_.copy()
    state.entropy = np.zeros(parameters.entropy.state_words(parameters.n_hidden), np.uint32)
    rows = samples_for(rbm, data.spread(min(max(_SPILL_WORDS // parameters.n_hidden, 1), parameters.chunk_rows)))
    return learn_and_record(parameters, state, rows.encoded(arithmetic)) / arithmetic.input_scale


def _fixed_point_sections(rbm: RBM, data: Dataset, arithmetic: FixedArithmetic) -> Iterator[Section]:
    quantities = {
        "Weights": (rbm.components_, arithmetic.weight),
        "Visible biases": (rbm.intercept_visible_, arithmetic.bias),
        "Hidden biases": (rbm.intercept_hidden_, arithmetic.bias),
    }
    needed = integer_bits(rbm.components_)
    yield Section(
        "Value ranges",
        "Grey is what each format holds, from its last bit to its limit. Blue is what the model uses, with the "
        f"middle half drawn thick. These weights need {needed} integer bit{'s' * (needed != 1)}, sign included.",
        figures.value_ranges(quantities),
    )
    words = {
        "Kept from sum to sum (spill)": _spill_words(rbm, data, arithmetic, kept=True),
        "Cleared, as published (spill-cleared)": _spill_words(rbm, data, arithmetic, kept=False),
    }
    yield Section(
        "Spill bits",
        "The low bits of each hidden unit's sum can stand in for a random number if their histogram is flat. "
        "Both rules are shown on this data, in online learning from these weights.",
        figures.spill_histograms(words, bins=min(64, 2**arithmetic.probability_bits)),
    )


def rbm_sections(model: Generative, data: Dataset, curve: LearningCurve) -> list[Section]:
    """For a stack, the filters and the formats are those of its first layer."""
    rbm, *upper = model.layers_
    names = column_names(rbm, data)
    shape = figures.picture_shape(data.image_shape or rbm.image_shape_, rbm.n_features_in_, names)
    shown = data[np.linspace(0, len(data) - 1, min(len(data), 2 * figures.TILES_ACROSS), dtype=int)]
    weights = rbm.components_[:_MOST_FILTERS]
    panels = {"Input": samples_for(model, shown)[:], "Reconstruction": model.reconstruct(shown)}
    measured = "Cross-entropy between each sample, thresholded at one half,"
    explained = "The visible probabilities after sampling the hidden layer once."
    if rbm.parameters_.arithmetic.gaussian:
        panels = {title: (rows / 6 + 0.5).clip(0, 1) for title, rows in panels.items()}
        measured, explained = "Squared error between each sample", "The expected values. Black is -3, and white 3."
    sections = [
        summary(rbm, "Layer 1" if upper else "Model"),
        *(summary(layer, f"Layer {number}") for number, layer in enumerate(upper, 2)),
        Section(
            "Learning curve",
            f"{measured} and its reconstruction. Lower is better. {curve.method}",
            figures.learning_curve(curve),
        ),
        Section(
            "Filters",
            f"The weights of {'each hidden unit' if len(weights) == rbm.n_components else 'the first hidden units'}.",
            figures.filters(weights, shape, names),
        ),
        Section(
            "Reconstructions",
            explained,
            figures.panels(panels, shape, names),
        ),
    ]
    if (arithmetic := rbm.parameters_.arithmetic).kind == "fixed":
        sections += _fixed_point_sections(rbm, data, arithmetic.fixed("spill bits"))
    return sections


def write_rbm_report(path: Path, model: Generative, data: Dataset, curve: LearningCurve) -> None:
    write_page(
        path,
        f"spillbit: {'a DBN' if model.kind == 'dbn' else 'an RBM'} on {data.name}",
        rbm_sections(model, data, curve),
    )
