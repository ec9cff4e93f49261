"""Numbers to convert, and comparing the results. benchmarks/conversions.py has the answers."""

import ml_dtypes  # noqa: F401
import numpy as np

REAL = ["uint8", "int8", "uint16", "int16", "int32", "float16", "bfloat16", "float32", "float64"]
REAL += ["float8_e4m3fn", "float8_e5m2"]
COMPLEX = ["complex64", "complex128"]


def numbers(shape, dtype, seed=0):
    """Random bits, or for a wide float numbers of many sizes with a few of any bits among them."""
    dtype, random = np.dtype(dtype), np.random.default_rng(seed)
    count = int(np.prod(shape))
    if dtype.kind == "c":
        parts = numbers(2 * count, f"f{dtype.itemsize // 2}", seed)
        return parts.view(dtype.newbyteorder("=")).astype(dtype).reshape(shape)
    array = np.frombuffer(random.bytes(count * dtype.itemsize), dtype)
    if dtype.itemsize > 2:
        digits = random.integers(-(2**12), 2**12, count) + random.choice([0, 0, 2**-30], count)
        with np.errstate(invalid="ignore"):
            plain = (digits * 2.0 ** random.integers(-24, 8, count)).astype(dtype)
        array = np.where(random.random(count) < 0.1, array, plain)
    return array.astype(dtype).reshape(shape)


def assert_same_numbers(actual, expected):
    """The same bits, but that any NaN stands for any other."""
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    actual, expected = (np.ascontiguousarray(one).reshape(-1) for one in (actual, expected))
    if actual.dtype.kind == "c":
        actual, expected = (one.view(f"f{one.itemsize // 2}") for one in (actual, expected))
    with np.errstate(invalid="ignore"):
        are_nan = np.isnan(actual.astype("f8")) & np.isnan(expected.astype("f8"))
    bits = [one.view(f"u{one.itemsize}")[~are_nan] for one in (actual, expected)]
    np.testing.assert_array_equal(*bits)
