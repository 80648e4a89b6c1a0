"""A table as a data set: which columns are features, which are labels, and which are set aside."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from spillbit.errors import InputError
from spillbit.files.dataset import Dataset
from spillbit.files.recordings import ANOMALY
from spillbit.files.tables.cells import LABEL_NAMES, MISSING, NUMBER, PAIRS, is_text, number
from spillbit.files.tables.guesses import judge_first
from spillbit.files.tables.lines import read_lines
from spillbit.files.tables.table import Array, Table, compact, counts_rows

MAX_LABEL_CHARACTERS = 1000
"""In a NumPy array, every label takes the room of the longest."""
Columns = str | int | Sequence[str | int] | None
_TIME = re.compile(r"\d+[-/.]\w+[-/.]\d+|\d+:\d\d")
_KEEP = "to keep it, pass label_column='none'"


def means_no_labels(label_column: Columns) -> bool:
    return [str(each).strip().lower() for each in _listed(label_column)] == ["none"]


def _listed(wanted: Columns) -> list[str | int]:
    return [] if wanted is None else np.atleast_1d(np.array(wanted, object)).tolist()


def _find(table: Table, wanted: str | int) -> list[int]:
    """The columns that a number, a name, "a,b" or "first:last" stands for."""
    if not isinstance(wanted, str):
        if not -table.width <= wanted < table.width:
            raise InputError(f"the chosen column is outside the table, which has {table.width}")
        return [wanted % table.width]
    for key in str, str.casefold:
        if found := [c for c in table.columns if key(table.names[c]) == key(wanted.strip())]:
            return found
    if len(parts := re.split("[,:]", wanted)) > 1:
        found = [c for part in parts for c in _find(table, part)]
        return found if "," in wanted else list(range(min(found), max(found) + 1))
    known = f"the names start with {', '.join(table.names[:12])}" if any(table.names) else "there is no header"
    raise InputError(f"no columns are named {wanted!r}; {known}")


def as_labels(cells: Array, names: list[str]) -> Array:
    """One label for each row of `cells`. One-hot columns give the name or place of the 1, and others are joined."""
    hot = np.vectorize(number)(cells)
    if len(names) > 1 and np.isin(hot, (0, 1)).all() and (hot.sum(1) == 1).all():
        return np.array(names)[hot.argmax(1)] if len({*names} - {""}) == len(names) else hot.argmax(1)
    texts = [",".join(row) for row in cells]
    if max(map(len, texts)) > MAX_LABEL_CHARACTERS:
        raise InputError(f"a label is past the limit of {MAX_LABEL_CHARACTERS} characters")
    if len(names) > 1 or not all(NUMBER.fullmatch(text) or text.lower() in PAIRS[0] for text in set(texts)):
        return np.array([text.strip("'") for text in texts])
    labels = hot[:, 0]
    return labels.astype(np.int64) if (np.abs(labels) < 2**53).all() and not (labels % 1).any() else labels


def read_table(
    path: Path,
    name: str,
    label_column: Columns,
    header: bool | None,
    ignore: Columns,
    missing: str | None,
    read_labels: Callable[[int], Array] | None,
) -> Dataset:
    """Every row and column that is left out is reported in the notes."""
    table, guess = Table(read_lines(path), header), not means_no_labels(label_column)
    ignored = {c for wanted in _listed(ignore) for c in _find(table, wanted)}
    chosen = sorted({c for wanted in _listed(label_column) if guess for c in _find(table, wanted)})
    names = {c: table.names[c].lower() for c in table.columns if c not in ignored}
    label_names = LABEL_NAMES[:-1] if "x" in names.values() else LABEL_NAMES
    named = [c for label in label_names for c in names if guess and names[c] == label]
    aside = dict.fromkeys(table.text, "it holds text") | dict.fromkeys(table.indexes, "it is an index")
    aside |= dict.fromkeys(named, "it is named like labels") | dict.fromkeys(chosen, "it holds the labels")
    aside = {c: why for c, why in aside.items() if c in names or c in chosen}
    if not (columns := [c for c in names if c not in aside]):
        raise InputError("no features are left once the label, index and text columns are set aside")
    values, read = table.read(columns, list(aside))
    cells = dict(zip(aside, read.T, strict=True))
    texts = [c for c in sorted(aside) if aside[c] == "it holds text"]
    for c in texts:  # It may be a feature with faults.
        if any(map(NUMBER.fullmatch, set(cells[c]))):
            row = next(row for row, cell in enumerate(cells[c]) if is_text(cell))
            fix = f"correct it, or pass ignore={c} or label_column={c}"
            raise table.error(row, c, f"{cells[c][row][:40]!r} is text among numbers; {fix}")
    if guess and not chosen and not read_labels:
        chosen = (named + [c for c in texts if not _TIME.match(cells[c][0])])[:1]
    labels = read_labels(len(values)) if read_labels else None
    label_cells = read[:, [list(aside).index(c) for c in chosen]]
    values, kept = _complete(table, values, columns, label_cells, chosen, missing)
    if chosen:
        labels = as_labels(label_cells[kept], [table.names[c] for c in chosen])
    elif labels is not None:
        labels = labels[kept]

    for end in (0, -1, 0) if guess else ():  # A table that was saved twice has two indexes.
        # Under a name, only a count from 0 or 1 is evidence: ages and years are consecutive too.
        is_count = counts_rows(values[:, end]) and (values[:, end].min() in (0, 1) or not table.names[columns[end]])
        if is_count and len(columns) > 1:
            aside[columns.pop(end)] = f"it numbers the rows; {_KEEP}"
            values = values[:, :-1] if end else values[:, 1:]
    unsettled = guess and not read_labels and set(chosen) <= set(texts) and len(columns) > 1
    if unsettled and (place := _guess_labels(table, values, columns)) is not None:
        aside[columns.pop(place)] = f"it looks like labels; {_KEEP}"
        values, labels = values[:, :-1] if place else values[:, 1:], values[:, place].astype(np.int64)
    timed = [c for c in texts if _TIME.match(cells[c][0]) and c not in chosen]
    aside |= dict.fromkeys(timed, "it holds times")
    notes = (*(f"Set aside {table.describe(c)}: {aside[c]}." for c in sorted(aside)), *table.notes)
    features = tuple(table.names[c] for c in columns)
    # Column numbers in a header are no names: they may count from 0 in one file and from 1 in the next.
    has_names = len({each.casefold() for each in features if not each.isdigit()} - {""}) == len(features)
    values = np.ascontiguousarray(compact(values))
    times = cells[timed[0]][kept] if timed else None
    return Dataset(values, name, labels=labels, notes=notes, feature_names=features if has_names else None, times=times)


def _complete(
    table: Table, values: Array, columns: list[int], labels: Array, chosen: list[int], missing: str | None
) -> tuple[Array, Array | slice]:
    """The values with their gaps dropped or filled, and the rows that are left. A label is never made up."""
    gaps = np.isnan(values) if np.isnan(values.max()) else np.zeros((len(values), 1), bool)
    seen = set(labels.flat)  # Among words, "none" and "NA" may be classes.
    blanks = {"", "?"} if any(map(is_text, seen)) else set(filter(MISSING.fullmatch, seen))
    unlabelled = np.isin(labels, list(blanks))
    if missing != "drop":
        table.check_complete(unlabelled, chosen, "it is a label, so put it in or pass missing='drop'")
    if missing is None:
        table.check_complete(gaps, columns, "pass missing='drop' to drop such rows, or missing='fill' to fill them")
    if missing == "fill" and gaps.any():
        table.check_complete(gaps.all(0), columns, "so is the whole column, which must be ignored")
        table.notes.append(f"Filled missing values with their columns' medians: {gaps.sum():,}.")
        return np.where(gaps, np.nanquantile(values, 0.5, axis=0, method="lower"), values), slice(None)
    if (kept := ~(gaps.any(1) | unlabelled.any(1))).all():
        return values, slice(None)
    if not kept.any():
        raise InputError("every row has a missing value")
    table.notes.append(f"Dropped rows with missing values: {(~kept).sum():,} of {len(kept):,}.")
    return values[kept], kept


def _guess_labels(table: Table, values: Array, columns: list[int]) -> int | None:
    """The place, 0 or -1, of evident labels. A close call stops, or leaves a note."""
    names = ["" if table.names[c].isdigit() else table.names[c] for c in columns]
    verdicts = {0: judge_first(values, names), -1: judge_first(values[:, ::-1], names[::-1])}
    if len(sure := [place for place in verdicts if verdicts[place] == "labels"]) == 1:
        return sure[0]
    for place in verdicts:
        column = values[:, place]
        if len(np.unique(column)) == len(column) >= 10 and not (column % 1).any() and not verdicts[place]:
            c = columns[place]
            table.notes.append(f"Kept {table.describe(c)}, whose numbers all differ; for an index, pass ignore={c}.")
    for place in sure or filter(verdicts.get, verdicts):
        doubt = f"{table.describe(columns[place])} looks like labels; if so, pass label_column={columns[place]}"
        if not names[place] and values[:, place].max() > 1:
            raise InputError(f"{doubt}; {_KEEP}")
        if ANOMALY.fullmatch(names[place]):
            marks = f"A detector takes {table.describe(columns[place])} for its labels"
            table.notes.append(f"{marks}. Other models do if you pass label_column={columns[place]}.")
        else:
            table.notes.append(f"Kept as a feature, though {doubt}.")
    return None
