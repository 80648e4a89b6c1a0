"""Write a report as one HTML file with its figures embedded, or write the figures as picture files."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
from matplotlib.figure import Figure

from spillbit.errors import InputError
from spillbit.files.atomic import write_atomically
from spillbit.files.output_folder import OutputFolder, starts_like
from spillbit.report.lettering import add_fallback_fonts

BLUE, ORANGE, GREY = "#2166ac", "#d95f02", "#8a8f98"
PICTURE_SUFFIXES = ".png", ".svg", ".pdf"
REPORT = "report.html"


@dataclass(frozen=True)
class Section:
    """A titled paragraph, with an optional figure and tables.

    `table` maps labels to values, and `grid` is a table whose first row is its header. If `passed` is set, the section
    is shown as a pass or a failure.
    """

    title: str
    text: str
    figure: Figure | None = None
    table: Mapping[str, str] = field(default_factory=dict)
    passed: bool | None = None
    grid: Sequence[Sequence[str]] = ()


@dataclass(frozen=True)
class Chapter:
    title: str
    sections: Sequence[Section]


def new_figure(height: float) -> Figure:
    """Make a figure as wide as the page, and `height` inches high."""
    return Figure(figsize=(8.6, height), layout="constrained")


def _drawn(figure: Figure, kind: str) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    add_fallback_fonts(figure)
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=150)
    return picture.getvalue()


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(_drawn(figure, "png")).decode()


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(f"{path}: a picture's name must end in one of {', '.join(PICTURE_SUFFIXES)}")


def write_picture(path: Path, figure: Figure) -> None:
    """Save a figure in the format that the path's suffix names."""
    write_atomically(path, _drawn(figure, path.suffix[1:].lower()))


def write_pictures(folder: Path, sections: Sequence[Section]) -> list[Path]:
    """Each section's figure as PNG and SVG, named after its title."""
    figures = {
        folder / f"{'-'.join(section.title.lower().split())}.{kind}": section.figure
        for section in sections
        if section.figure
        for kind in ("png", "svg")
    }
    for path, figure in figures.items():
        write_picture(path, figure)
    return list(figures)


def report_folder(folder: Path, job: str, *others: str) -> OutputFolder:
    """Check, before any work is done, that `job` may write `REPORT` and the files `others` in `folder`."""
    names = REPORT, *others
    ours = starts_like(folder / REPORT, "<title>spillbit: ")
    output = OutputFolder(folder, job, recognised=[name for name in names if ours and (folder / name).is_file()])
    output.check(names)
    return output


def write_page(path: Path, title: str, parts: Sequence[Section] | Sequence[Chapter]) -> None:
    chapters = [part if isinstance(part, Chapter) else Chapter("", [part]) for part in parts]
    templates = jinja2.Environment(loader=jinja2.PackageLoader("spillbit.report", "."), autoescape=True)
    page = templates.get_template("page.html.j2").render(title=title, chapters=chapters, embedded=_embedded)
    write_atomically(path, page.encode(errors="replace"))
