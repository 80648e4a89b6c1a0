"""`randtest`, for bits that are given or for those that an RBM draws."""

from typing import TYPE_CHECKING, Any, overload

from spillbit.entropy.nist.results import Results
from spillbit.entropy.nist.suite import randtest_bits
from spillbit.errors import InputError

if TYPE_CHECKING:
    from spillbit.rbm.studies.word_tests import TrainingResults


@overload
def randtest(source: Any, /, **options: Any) -> Results: ...
@overload
def randtest(source: Any, X: Any, /, **options: Any) -> TrainingResults: ...
def randtest(source: Any, X: Any = None, /, **options: Any) -> Results | TrainingResults:
    """Test bits for randomness. The result is true unless a test fails, and prints as a table.

    `randtest(bits)` runs NIST SP 800-22 on a path, the bytes of a file, or an array of 0s and 1s.
    `randtest(rbm, X)` trains a copy of `rbm` on `X`. It runs the same on the words that the hidden units draw,
    and tests each unit's words for uniformity and correlation.

    Parameters
    ----------
    source : path, bytes, array or RBM
    X : array or Dataset, optional
        For an RBM, the data to learn.
    length : int, optional
        Bits per stream. By default 1,000,000, or all of a shorter input.
    streams : int, optional
        How many. By default as many as there are, and at most 100 from a training, spread evenly over it.
    tests : str or list of str, optional
        Names of SP 800-22 tests, such as "frequency,runs". By default all 15.
    progress : callable, optional
        Called with the work done and the work in all.
    encoding : "packed", "text" or "bytes", optional
        For bits. Packed bits have the most significant first. By default, what the content shows.
    order : "layer" or "unit", default="layer"
        For an RBM: whether a stream has all units' words, step by step, or one unit's.
    words : "sampling" or "rounding", default="sampling"
        For an RBM: the words that decide which units fire, or those of stochastic rounding.
    on_stream : callable, optional
        For an RBM: called with each stream's bits.

    Examples
    --------
    >>> import spillbit
    >>> bool(spillbit.randtest([0, 1] * 4000, tests="frequency"))
    True
    >>> spillbit.randtest([0, 1] * 4000, tests="frequency,runs").failed
    ['runs']
    """
    if X is None and not hasattr(source, "fit"):
        return randtest_bits(source, **options)
    from spillbit.rbm.estimators.public import RBM
    from spillbit.rbm.studies.word_tests import (
        randtest_training,  # A file's test need not wait for scikit-learn and Numba.
    )

    if X is None or not isinstance(source, RBM):
        raise InputError("randtest takes bits, or an RBM and the data for it to learn; give all else by name")
    return randtest_training(source, X, **options)
