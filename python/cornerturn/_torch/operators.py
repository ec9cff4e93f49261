"""The transpose as PyTorch sees it when it differentiates, traces or compiles."""

from collections.abc import Iterable
from typing import Any, Protocol, SupportsIndex

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active, _len_torch_dispatch_stack
from torch.autograd import forward_ad

from cornerturn._torch import memory
from cornerturn._types import Axes, Threads

PLAIN = (Tensor, torch.nn.Parameter)
# TorchScript is on its way out of PyTorch. Without it, this is `bool()`.
is_jit_tracing = getattr(torch._C, "_is_tracing", bool)


def listed(x: Tensor, axes: Axes | int) -> list[SupportsIndex]:
    """The axes as an operator takes them."""
    if axes is None:
        return list(range(x.ndim - 1, -1, -1))
    return list(axes) if isinstance(axes, Iterable) else [axes]


def is_being_saved() -> bool:
    """Whether `torch.export` or `torch.jit.trace` is at work."""
    # PyTorch 2.11's compiler takes is_exporting() for true whenever it traces it. 2.16 has no flag.
    is_exporting = getattr(torch.compiler, "_is_exporting_flag", torch.compiler.is_exporting())
    return bool(is_exporting or (not torch.compiler.is_dynamo_compiling() and is_jit_tracing()))


def needs_builtin(x: Tensor) -> bool:
    """Whether only PyTorch's own operators will do.

    Ours has no forward mode, no rules for `torch.func` and none for subclasses that wrap other
    tensors. A model that is saved with it would not load without this package.
    """
    return bool(
        forward_ad._current_level >= 0
        or _are_functorch_transforms_active()
        or (type(x) not in PLAIN and type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__)
        or is_being_saved()
    )


def is_recorded() -> bool:
    """Whether a tracer is listening, to which a write through a pointer would be invisible."""
    return bool(_len_torch_dispatch_stack() or is_jit_tracing())


def visibly(x: Tensor, axes: Axes, threads: Threads) -> Tensor:
    """Transposes so that autograd and any tracer can follow. It adds several microseconds."""
    if needs_builtin(x):
        return x.permute(listed(x, axes)).clone(memory_format=torch.contiguous_format)
    return transpose(x, listed(x, axes), threads)


@torch.library.custom_op("cornerturn::transpose", mutates_args=())
def transpose(x: Tensor, axes: list[int], threads: int | None) -> Tensor:
    return memory.transpose(x, axes, None, threads)


@transpose.register_fake
def _(x: Tensor, axes: list[int], threads: int | None) -> Tensor:
    return x.new_empty(x.permute(axes).shape)


@torch.library.custom_op("cornerturn::transpose_into", mutates_args=("out",))
def transpose_into(x: Tensor, axes: list[int], out: Tensor, threads: int | None) -> None:
    memory.transpose(x, axes, out, threads)


class _Context(Protocol):
    axes: list[int]
    threads: int | None


def _remember(ctx: _Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, ctx.axes, ctx.threads = inputs


def _backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor, None, None]:
    rank = len(ctx.axes)
    inverse = sorted(range(rank), key=lambda to: ctx.axes[to] % rank)
    # The compiler traces this with a subclass of its own, for which the operator is right.
    call = transpose if is_recorded() else visibly
    return call(gradient, inverse, ctx.threads), None, None


transpose.register_autograd(_backward, setup_context=_remember)
