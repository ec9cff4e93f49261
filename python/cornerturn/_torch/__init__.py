"""PyTorch's tensors: choosing between a direct call and one that PyTorch can follow."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _len_torch_dispatch_stack
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from cornerturn._torch import memory, operators
from cornerturn._torch.memory import RAW, has_tangent
from cornerturn._types import Axes, Threads

_Result = TypeVar("_Result")


def _untraced(function: Callable[..., _Result], *arguments: object) -> _Result:
    """Calls what has no operator: outside the graph of `torch.compile`, and under no tracer."""
    if is_dynamo_compiling():
        outside: Callable[..., _Result] = torch.compiler.disable(_untraced)
        return outside(function, *arguments)
    if operators.is_recorded() or _are_functorch_transforms_active():
        raise RuntimeError("a tracer or torch.func cannot follow a packed call, or one in place")
    return function(*arguments)


def _require_resolved(*tensors: object) -> None:
    if any(isinstance(tensor, Tensor) and tensor.is_neg() for tensor in tensors):
        raise ValueError("the words of a packed tensor are lazily negated; use resolve_neg()")


class TorchLibrary:
    """The methods of `_native.Library`."""

    def transpose(self, x: Tensor, axes: Axes, out: Tensor | None, threads: Threads) -> Tensor:
        # The usual case calls no Python function of ours: each would add a twentieth to its time.
        if not (
            is_dynamo_compiling()
            or type(x) is not Tensor
            or out is not None
            or x.requires_grad
            or x.is_meta
            or x.is_conj()
            or x.is_neg()
            or forward_ad._current_level >= 0
            or _are_functorch_transforms_active()
            or _len_torch_dispatch_stack()
            or operators.is_jit_tracing()
        ):
            return RAW.transpose(x, axes, None, threads)
        is_watched = is_dynamo_compiling() or operators.is_recorded()
        has_gradient = x.requires_grad and torch.is_grad_enabled()
        if out is None and (is_watched or has_gradient or x.is_meta or operators.needs_builtin(x)):
            return operators.visibly(x, axes, threads)
        if has_gradient or has_tangent(x):
            raise RuntimeError("x requires grad, and autograd cannot follow a write to out")
        if _are_functorch_transforms_active() or operators.is_being_saved():
            raise RuntimeError("torch.func, jit and export cannot follow a write to out")
        if is_watched:
            operators.transpose_into(x, operators.listed(x, axes), out, threads)
            return out
        return memory.transpose(x, axes, out, threads)

    def transpose_inplace(
        self, x: Tensor, axes: Axes, contiguous: bool, threads: Threads
    ) -> Tensor:
        return _untraced(RAW.transpose_inplace, x, axes, contiguous, threads)

    def transpose_packed(
        self,
        x: Tensor,
        cols: int,
        bit_order: str,
        bits: int,
        out: Tensor | None,
        threads: Threads,
    ) -> Tensor:
        _require_resolved(x, out)
        return _untraced(RAW.transpose_packed, x, cols, bit_order, bits, out, threads)

    def transpose_packed_inplace(
        self, x: Tensor, bit_order: str, bits: int, threads: Threads
    ) -> Tensor:
        _require_resolved(x)
        return _untraced(RAW.transpose_packed_inplace, x, bit_order, bits, threads)

    def explain(self, x: Tensor, axes: Axes) -> str:
        return RAW.explain(x, axes)

    def reversed_view(self, x: Tensor) -> Tensor:
        return x.permute(operators.listed(x, None))


TORCH = TorchLibrary()
