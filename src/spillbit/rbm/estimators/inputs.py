"""From what users pass as `X` to `Samples`."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spillbit.errors import InputError
from spillbit.files.dataset import Dataset
from spillbit.rbm.model.samples import RangedSamples, RealSamples, Samples, is_sparse
from spillbit.rbm.model.settings import SETTINGS


def table_of_numbers(estimator: Any, X: Any) -> tuple[Any, float | None]:
    """`X` as an array or a CSR matrix, and its own scale if it has one."""
    values, own_scale = (X.values, X.scale) if isinstance(X, Dataset) else (X, None)
    if not (type(values) is np.ndarray and values.ndim == 2 and values.size and values.dtype.kind in "buif"):
        from sklearn.utils import check_array  # It is slow to import and to run, so a plain table skips it.

        try:
            values = check_array(values, accept_sparse="csr", ensure_all_finite=False, estimator=estimator)
        except ValueError as error:
            raise InputError(str(error)) from error
    return values, own_scale


def new_samples(rbm: Any, X: Any) -> Samples:
    """`X`, checked, scaled and thresholded by an estimator's settings, and by the ranges that it has kept."""
    values, own_scale = table_of_numbers(rbm, X)
    if (ranges := getattr(rbm, "input_ranges_", None)) is not None:
        if (ranges == [[0], [1]]).all():
            return Samples(values, scale=own_scale or 1.0, threshold=rbm.threshold, clip=True)
        return RangedSamples(values, *ranges, threshold=rbm.threshold)
    scale = rbm.scale if own_scale is None else own_scale
    if SETTINGS["visible"].check("visible", getattr(rbm, "visible", "bernoulli")) == "gaussian":
        return RealSamples(values, scale=scale)
    samples = Samples(values, scale=scale, threshold=rbm.threshold)
    if own_scale is None:
        samples.refuse_if_scaled_already()
    return samples


def samples_for(estimator: Any, X: Any) -> Samples:
    """`X` as a fitted estimator reads it."""
    return new_samples(estimator.layers_[0], with_fitted_columns(estimator, X))


def with_fitted_columns(estimator: Any, X: Any) -> Any:
    """`X`, which must have the columns that the model learned from, with those in their order."""
    rbm = estimator.layers_[0]
    rbm._check_fitted()
    expected, names = rbm.n_features_in_, getattr(rbm, "feature_names_in_", None)
    if names is not None and isinstance(X, Dataset):
        X = X.arranged_as(names)
    elif names is not None and hasattr(X, "columns"):
        rbm._check_column_names(X, reset=False)
    values, own_scale = table_of_numbers(rbm, X)
    if values.shape[1] != expected:
        name = type(estimator).__name__
        raise InputError(f"X has {values.shape[1]} features, but {name} is expecting {expected} features as input")
    return values if own_scale is None else X


def without_gaps(start: Any) -> tuple[Any, NDArray[np.bool_]]:
    """One or more rows as a table with zeros in place of NaN, and where they were not NaN."""
    values = start.values if isinstance(start, Dataset) else start
    if is_sparse(values):
        return start, np.array(True)
    table = np.atleast_2d(values)
    known = ~np.isnan(table) if table.dtype.kind == "f" else np.array(True)
    if np.ndim(values) == 2 and known.all():
        return start, known
    table = np.where(known, table, 0)
    return replace(start, values=table) if isinstance(start, Dataset) else table, known
