"""Moving arrays between NumPy, which has the answers, and the library under test."""

import numpy as np
import pytest

ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2")


class NumPy:
    has_negative_strides = True

    def __init__(self, device):
        self.device = device

    def has_dtype(self, dtype):
        return True

    def put(self, array):
        return array.copy()

    def get(self, x):
        return x

    def permute(self, x, axes):
        return x.transpose(axes)

    def address(self, x):
        return x.ctypes.data

    def is_contiguous(self, x):
        return x.flags.c_contiguous


class Torch(NumPy):
    has_negative_strides = False

    def __init__(self, device):
        self.torch, self.device = pytest.importorskip("torch"), device

    def put(self, array):
        if array.dtype.name in ML_DTYPES:
            bits = self.put(array.view(f"i{array.itemsize}"))
            return bits.view(getattr(self.torch, array.dtype.name))
        return self.torch.from_numpy(array.copy()).to(self.device)

    def get(self, x):
        if (name := str(x.dtype).removeprefix("torch.")) in ML_DTYPES:
            return self.get(x.view(getattr(self.torch, f"int{8 * x.itemsize}"))).view(name)
        return x.cpu().numpy()

    def permute(self, x, axes):
        return x.permute(tuple(axes))

    def address(self, x):
        return x.data_ptr()

    def is_contiguous(self, x):
        return x.is_contiguous()


class CuPy(NumPy):
    def __init__(self, device):
        self.cupy, self.device = pytest.importorskip("cupy"), device

    def has_dtype(self, dtype):
        return dtype not in ML_DTYPES

    def put(self, array):
        return self.cupy.asarray(array.copy())

    def get(self, x):
        return x.get()

    def address(self, x):
        return x.data.ptr


class Jax(NumPy):
    def __init__(self, device):
        self.jax = pytest.importorskip("jax")
        self.jax.config.update("jax_enable_x64", True)
        self.device, self.target = device, self.jax.devices(device)[0]

    def put(self, array):
        return self.jax.device_put(array.copy(), self.target)

    def get(self, x):
        return np.asarray(x)

    def is_contiguous(self, x):
        return self.get(x).flags.c_contiguous


def make(name):
    library, device = name.split("-")
    return {"numpy": NumPy, "torch": Torch, "cupy": CuPy, "jax": Jax}[library](device)


def noise(shape, dtype, seed=0):
    """An array of random bits, in which a misplaced element shows, and NaNs have payloads."""
    dtype = np.dtype(dtype)
    data = np.random.default_rng(seed).bytes(int(np.prod(shape)) * dtype.itemsize)
    array = np.frombuffer(data, dtype).reshape(shape)
    return np.array(array.view(np.uint8) % 2, bool) if dtype == np.bool_ else array.copy()


def assert_same(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    as_bytes = [array.view(f"V{array.itemsize}").tobytes() for array in (actual, expected)]
    assert np.array_equal(*(np.frombuffer(data, np.uint8) for data in as_bytes))
