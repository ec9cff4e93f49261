"""Transposes at the speed of a copy, for NumPy, PyTorch, CuPy and JAX.

>>> import numpy as np
>>> import cornerturn as ct
>>> ct.transpose(np.array([[1, 2, 3], [4, 5, 6]])).tolist()
[[1, 4], [2, 5], [3, 6]]

Work runs where the array is, and the result is of the same library and on the same device. On a
GPU it is queued on the framework's current stream, and the call does not wait.
"""

from cornerturn._arrays import (
    explain,
    rot90,
    to_order,
    transpose,
    transpose_inplace,
    transpose_packed,
    transpose_packed_inplace,
)
from cornerturn._files import transpose_file
from cornerturn._lists import deinterleave, interleave, transpose_many
from cornerturn._native import VERSION as _VERSION
from cornerturn._stored import transpose_stored

__version__: str = _VERSION
__all__ = [
    "deinterleave",
    "explain",
    "interleave",
    "rot90",
    "to_order",
    "transpose",
    "transpose_file",
    "transpose_inplace",
    "transpose_many",
    "transpose_packed",
    "transpose_packed_inplace",
    "transpose_stored",
]
