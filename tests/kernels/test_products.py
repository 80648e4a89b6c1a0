import numpy as np
import pytest

from spillbit.kernels.factors import Factor
from spillbit.kernels.products import matrix, transposed
from spillbit.kernels.threads import Threads
from spillbit.rbm.model.state import padded_rows

SHAPES = [(1, 1, 1), (7, 65, 17), (33, 130, 163), (40, 64, 80)]


def product(left, right, dtype, sum_type, across):
    out = matrix(len(left), right.shape[1], sum_type)
    out[:] = 3
    factor = Factor(padded_rows(right.T if across else right, dtype), Threads(1), across=across)
    factor.add_product(padded_rows(left, dtype), out)
    assert (out[:, right.shape[1] :] == 3).all()
    way = factor.times(padded_rows(left, dtype))
    return out[:, : right.shape[1]] - 3, f"{way.left.dtype} {way.right.dtype}"


@pytest.mark.parametrize("across", [False, True])
@pytest.mark.parametrize(
    ("left_bits", "right_bits", "way"),
    [(12, 15, "uint32 uint32"), (1, 24, "int16 int32"), (19, 29, "int32 float64"), (21, 30, "int32 int32")],
)
def test_integer_products_are_exact_at_the_ends_of_their_types(left_bits, right_bits, way, across):
    random, ways = np.random.RandomState(0), set()
    for rows, depth, columns in SHAPES:
        for share in (0.1, 0.5, 1):
            left = (2**left_bits - 1) * (random.rand(rows, depth) < share) * random.choice([-1, 1], (rows, 1))
            right = (2**right_bits - 1 - random.randint(2, size=(depth, columns))) * random.choice([-1, 1], columns)
            got, used = product(left, right, np.int32, np.int64, across)
            assert np.array_equal(got, left @ right)
            ways.add(used)
    assert way in ways


@pytest.mark.parametrize("across", [False, True])
def test_float_products_equal_numpys(across):
    random = np.random.RandomState(0)
    for rows, depth, columns in SHAPES:
        for share in (0.1, 0.5, 1):
            left = random.rand(rows, depth) * (random.rand(rows, depth) < share)
            right = random.normal(size=(depth, columns))
            assert np.allclose(product(left, right, np.float32, np.float32, across)[0], left @ right, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_a_transpose_has_zeros_for_padding(dtype):
    for rows, columns, _ in SHAPES:
        values = np.arange(1, rows * columns + 1).reshape(rows, columns)
        assert np.array_equal(transposed(padded_rows(values, dtype), columns), padded_rows(values.T, dtype))
