"""Reports name a table's columns, and give the terminal's figures."""

import csv
import html
import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text

from spillbit.report import page, rbm_figures
from spillbit.report.lettering import shortened

pytestmark = pytest.mark.slow

# As many as an 8 x 8 image has pixels. Read as mathematics, the first would be an error.
NAMES = ["cost $a^$", "<b>flow</b>", *(f"sensor {number}" for number in range(3, 65))]
CLASSES = ["ok", "$worn^$", "dry"]


def write_table(name, n_rows, order=slice(None)):
    random = np.random.RandomState(n_rows)
    labels, centres = random.randint(3, size=n_rows), np.random.RandomState(0).uniform(0.35, 0.65, (3, len(NAMES)))
    values = random.normal(centres[labels], 0.25).clip(0, 1).round(3)
    rows = [[*row[order], CLASSES[label]] for row, label in zip(values.tolist(), labels, strict=True)]
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([[*NAMES[order], "class"], *rows])
    return values


@pytest.fixture
def train(spillbit_cli, monkeypatch):
    """Gives the terminal's lines by their label, the report's text, and its figures."""
    figures, embedded = [], page._embedded
    monkeypatch.setattr(page, "_embedded", lambda figure: figures.append(figure) or embedded(figure))
    write_table("train.csv", 1500)
    write_table("test.csv", 1200, slice(None, None, -1))

    def run(options):
        out = spillbit_cli("train", "train.csv", "--epochs", 1, "--report", "r.html", *options.split()).out
        text = Path("r.html").read_text(encoding="utf-8")
        assert "<b>" not in text
        lines = dict(re.split(r"  +", line, maxsplit=1) for line in out.splitlines())
        return lines, html.unescape(re.sub(r"(\s*<[^>]*>\s*)+", "|", text)), figures

    return run


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


@pytest.mark.parametrize("options", ["--hidden 4", "--hidden 4 --test test.csv", "--hidden 4,3 --test test.csv"])
def test_features_have_the_columns_names_and_the_terminals_score(train, options):
    lines, _, (curve, filters, reconstructions, *_) = train(options)
    assert lines["Cross-entropy"].replace(" nats", "") in texts(curve)
    for axes in filters.axes[0], reconstructions.axes[-1]:
        assert [label.get_text() for label in axes.get_xticklabels()] == NAMES
        assert axes.images[0].get_array().shape[1] == len(NAMES)


@pytest.mark.parametrize(("options", "n_rows"), [("", 1500), ("--test test.csv", 1200)])
def test_a_classifiers_mistakes_are_rows_of_the_table(train, options, n_rows):
    lines, text, (curve, confusion) = train(f"--task classify --hidden 4 {options}")
    assert lines["Accuracy"] in texts(curve)
    assert set(CLASSES) <= set(texts(confusion))
    first = text.partition("|".join(["Sureness", *NAMES[:6], ""]))[2].split("|")[3:9]
    assert list(map(float, first)) in write_table("again.csv", n_rows)[:, :6].tolist()


@pytest.mark.parametrize("options", ["", "--test test.csv"])
def test_a_detector_blames_by_name_and_has_the_terminals_figures(train, options):
    lines, text, (timeline,) = train(f"--task detect {options}")
    assert f"above {lines['Threshold']} raises" in text
    assert f"Samples with an alarm|{lines['Alarms'].partition(',')[0]}|" in text
    assert set() < {label.get_text() for label in timeline.axes[1].get_yticklabels()} <= set(NAMES)


def test_basins_have_the_terminals_shares(spillbit_cli):
    Path("net.bnet").write_text("a, a & b & c\nb, a\nc, b\n")
    shares = re.findall(r"  (\S+%)  ", spillbit_cli("attractors", "net.bnet", "--report", "r.html").out)
    assert re.findall(r"(\S+%) of states", Path("r.html").read_text()) == shares == ["87.50%", "12.50%"]


@pytest.mark.parametrize(
    ("pattern", "shape"),
    [("pixel{}", (8, 8)), ("pixel_0_{}", (8, 8)), ("1x{}", (8, 8)), ("sensor{}", None), ("x{}", None)],
)
def test_named_columns_are_an_image_only_if_they_are_pixels(pattern, shape):
    assert rbm_figures.picture_shape(None, 64, [pattern.format(number) for number in range(64)]) == shape


def test_of_many_columns_each_name_stands_below_its_own():
    names = [f"c{number}" for number in range(1, 1001)]
    axes = rbm_figures.filters(np.ones((2, 1000)), None, names).axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == [f"c{tick}" for tick in axes.get_xticks()]
    assert axes.get_xlim() == (0.5, 1000.5)
    assert 10 < len(axes.get_xticks()) <= 64


def test_long_names_keep_both_ends():
    assert shortened("bearing temperature of pump 12") == "bearing tempe…ump 12"


def test_a_letter_that_the_default_font_lacks_is_taken_from_another(tmp_path):
    figure = rbm_figures.filters(np.ones((2, 2)), None, ["の", "b"])  # Matplotlib's STIX fonts have this one.
    with warnings.catch_warnings(action="error"):
        page.write_picture(tmp_path / "filters.png", figure)
