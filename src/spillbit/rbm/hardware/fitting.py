"""Choosing a circuit's lanes for a chip, and saying what would fit when none do."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from spillbit.eda.chips import Chip
from spillbit.errors import InputError
from spillbit.integers import ceil_div
from spillbit.rbm.circuit.layout import MAX_LANES, Layout
from spillbit.rbm.circuit.variant import Variant
from spillbit.rbm.hardware.size import estimate, has_lut_ram
from spillbit.rbm.model.arithmetic import arithmetic_for
from spillbit.rbm.model.settings import Settings

_NARROWER = [arithmetic_for(Settings(weight_format=name)).fixed("circuit") for name in ("Q4.12", "Q2.6")]
_LOGIC_MARGIN = 1.25
"""How far the estimate of logic may be out. Lanes are chosen with that much to spare, and refused only past it."""
_PLACER_MARGIN = {"gowin": 1.1}
"""More to spare where the placer needs room: a quarter of Gowin's logic cells have no flip-flop and no adder."""
_ACTIVE_SHARE = 0.2
"""The share of a classifier's inputs that are taken to be other than zero, as in MNIST."""


def _shortfall(layout: Layout, chip: Chip, logic_factor: float) -> str:
    """What the chip lacks if the estimate of logic is out by this factor, or "" if the circuit fits."""
    size = estimate(layout, chip.family)
    scaled = replace(size, **{name: round(getattr(size, name) * logic_factor) for name in ("lut", "ff", "logic_cells")})
    return chip.shortfall(scaled) and (chip.shortfall(size) or chip.shortfall(scaled))


def _mappings(layout: Layout, chip: Chip) -> list[Layout]:
    """The same lanes on other kinds of blocks, the plainest first."""
    whole_words = not layout.n_classes or layout.groups % 2 == 0  # A classifier jumps from row to row.
    ports = (False, True) if chip.capacity.spram and whole_words else (False,)
    layout = replace(layout, lut_ram=has_lut_ram(chip.family))
    return [replace(layout, single_port=single, few_dsps=few) for single in ports for few in (False, True)]


def _spreads(layout: Layout, chip: Chip, most_lanes: int, sigmoids: int | None) -> Iterator[Layout]:
    """From the fastest down, each with the fewest lanes for its number of groups."""
    counts = {ceil_div(layout.n_hidden, ceil_div(layout.n_hidden, lanes)) for lanes in range(1, most_lanes + 1)}
    spreads = []
    for lanes in sorted(counts, reverse=True):
        for columns in (None, 1) if sigmoids is None else (sigmoids,):
            with suppress(InputError):
                spreads.append(layout.spread(lanes, columns))
    for spread in sorted(spreads, key=_classifier_clocks) if layout.n_classes else spreads:
        yield from _mappings(spread, chip)


def _classifier_clocks(layout: Layout) -> float:
    """About what a sample takes: twice over the rows of its inputs, and twice over the classes."""
    return 2 * (_ACTIVE_SHARE * layout.n_visible * layout.groups + layout.n_classes * layout.column_units(0))


def _fastest(layout: Layout, chip: Chip, most_lanes: int = MAX_LANES, sigmoids: int | None = None) -> Layout | None:
    spreads = _spreads(layout, chip, min(most_lanes, layout.n_hidden), sigmoids)
    margin = _LOGIC_MARGIN * _PLACER_MARGIN.get(chip.family.name, 1)
    return next((spread for spread in spreads if not _shortfall(spread, chip, margin)), None)


def lanes_text(layout: Layout) -> str:
    return "1 lane" if layout.lanes == 1 else f"{layout.lanes} lanes"


def _most_hidden(layout: Layout, chip: Chip) -> int:
    sizes = range(1, layout.n_hidden)
    most = bisect_left(sizes, True, key=lambda count: not _fastest(replace(layout, n_hidden=count), chip))
    return most if most > 1 else 0


def _alternatives(layout: Layout, chip: Chip) -> Iterator[str]:
    if fastest := _fastest(layout, chip):
        yield lanes_text(fastest)
        return
    if most := _most_hidden(layout, chip):
        yield f"a model with up to {most} hidden units"
    for arithmetic in _NARROWER:
        if (weight := arithmetic.weight).width < layout.arithmetic.weight.width:
            narrow, name = replace(layout, arithmetic=arithmetic), f"a model with {weight.width}-bit weights ({weight})"
            if fastest := _fastest(narrow, chip):
                yield f"{name}, in {lanes_text(fastest)}"
                break
            if most := _most_hidden(narrow, chip):
                yield f"{name} and up to {most} hidden units"
    if layout.variant.learns and (plain := _fastest(layout.of_variant(Variant(inference=True)), chip)):
        yield f"the circuit for inference, in {lanes_text(plain)}"


def fitted_layout(layout: Layout, chip: Chip, *, most_lanes: int | None, sigmoids: int | None) -> Layout:
    """The fastest that fits with up to `most_lanes`. If that is None, the layout's own lanes are kept."""
    if most_lanes is not None:
        if fastest := _fastest(layout, chip, most_lanes, sigmoids):
            return fastest
        spreads = list(_spreads(layout, chip, min(most_lanes, layout.n_hidden), sigmoids)) or [layout]
        layout = min(spreads, key=lambda spread: _excess(spread, chip))
    else:
        mappings = _mappings(layout, chip)
        fitting = (each for each in mappings if not _shortfall(each, chip, 1))
        layout = next(fitting, None) or min(mappings, key=lambda each: _excess(each, chip))
    shortfall = _shortfall(layout, chip, 1 / _LOGIC_MARGIN)
    if not shortfall:
        return layout
    options = "; or ".join(_alternatives(layout, chip)) or "a larger chip, or fewer visible units"
    raise InputError(
        f"the circuit does not fit the {chip.name}: in {lanes_text(layout)} it needs about {shortfall}. "
        f"What would fit: {options}."
    )


def _excess(layout: Layout, chip: Chip) -> float:
    """The share that the circuit needs of the chip's scarcest resource."""
    has = vars(chip.capacity)
    return max(count / has[name] for name, count in vars(estimate(layout, chip.family)).items() if count)
