"""What a user's type checker sees. mypy checks this file, and nothing runs it."""

from typing import Any, assert_type

import numpy as np
from numpy.typing import NDArray

import cornerturn as ct


# mypy does not read PyTorch here, so these repeat what its stubs declare.
class Tensor:
    ndim: int
    T: "Tensor"

    def __dlpack__(self) -> object: ...


class Parameter(Tensor): ...


class Device:
    type: str
    index: int


def calls(array: NDArray[np.uint8], parameter: Parameter, tensor: Tensor, device: Device) -> None:
    assert_type(ct.transpose(array, (1, 0), out=array), NDArray[np.uint8])
    assert_type(ct.transpose_packed(array, 3, bit_order="msb"), NDArray[np.uint8])
    assert_type(ct.transpose(parameter), Tensor)
    assert_type(ct.rot90(ct.transpose(parameter, flip=0), -1), Tensor)
    assert_type(ct.transpose(parameter, out=tensor), Tensor)
    assert_type(ct.transpose(parameter, scale=tensor, offset=-1), Tensor)
    assert_type(ct.transpose(array, dtype="float32", scale=array), Any)
    assert_type(ct.to_order(parameter, "F"), Tensor)
    assert_type(ct.transpose_many([parameter], out=[tensor]), list[Tensor])
    assert_type(ct.deinterleave(ct.interleave([array, array])), list[NDArray[np.uint8]])
    assert_type(ct.to_order(ct.rot90(ct.transpose([[1, 2]])), "C", copy=False), Any)
    ct.transpose_file("in.npy", "out.npy", device=device)

    # A comment that silences no error is one itself.
    ct.explain(3j)  # type: ignore[arg-type]
    ct.transpose_inplace([[1, 2]])  # type: ignore[arg-type]
    ct.transpose_packed(array, 3, bit_order="big")  # type: ignore[arg-type]
    ct.transpose_file("in.npy", "out.npy", device=0)  # type: ignore[arg-type]
