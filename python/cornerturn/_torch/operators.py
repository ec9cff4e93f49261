"""The transpose as PyTorch sees it when it differentiates, traces or compiles."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, SupportsIndex

import torch
from torch import Tensor

from cornerturn._torch.memory import require_no_gradient, transpose_values
from cornerturn._torch.tracers import is_recorded, needs_builtin
from cornerturn._types import Axes, Threads


def listed(x: Tensor, axes: Axes | int) -> list[SupportsIndex]:
    """The axes as an operator takes them."""
    if axes is None:
        return list(range(x.ndim - 1, -1, -1))
    return list(axes) if isinstance(axes, Iterable) else [axes]


def transpose_visibly(
    x: Tensor, axes: Sequence[SupportsIndex], threads: Threads, flip: list[int]
) -> Tensor:
    """Transposes so that autograd and any tracer can follow. It adds several microseconds."""
    if needs_builtin(x):
        permuted = x.permute(axes)
        if flip:
            return permuted.flip(flip).contiguous()
        return permuted.clone(memory_format=torch.contiguous_format)
    return transpose(x, axes, threads, flip)


# `flip` is last and optional, so that a saved graph whose calls lack it still loads.
@torch.library.custom_op("cornerturn::transpose", mutates_args=())
def transpose(
    x: Tensor, axes: list[int], threads: int | None, flip: list[int] | None = None
) -> Tensor:
    return transpose_values(x, axes, flip or (), None, threads)


@transpose.register_fake
def _(x: Tensor, axes: list[int], threads: int | None, flip: list[int] | None = None) -> Tensor:
    return x.new_empty(x.permute(axes).shape)


# A `custom_op` runs under `no_grad`, and so could not refuse a graph that was traced without
# gradients and is run with them.
torch.library.define(
    "cornerturn::transpose_into",
    "(Tensor x, SymInt[] axes, Tensor(a!) out, SymInt? threads, SymInt[]? flip=None) -> ()",
    tags=torch.Tag.pt2_compliant_tag,
)
transpose_into = torch.ops.cornerturn.transpose_into.default


@torch.library.impl("cornerturn::transpose_into", "default")
def _(
    x: Tensor, axes: list[int], out: Tensor, threads: int | None, flip: list[int] | None = None
) -> None:
    require_no_gradient(x, "x")
    transpose_values(x, axes, flip or (), out, threads)


@torch.library.register_fake("cornerturn::transpose_into")
def _(
    x: Tensor, axes: list[int], out: Tensor, threads: int | None, flip: list[int] | None = None
) -> None:
    """There is no result to describe."""


class _Context(Protocol):
    axes: list[int]
    threads: int | None
    flip: list[int] | None


def _remember(ctx: _Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, ctx.axes, ctx.threads, ctx.flip = inputs


def way_back(axes: list[int], flip: list[int]) -> tuple[list[int], list[int]]:
    """The axes and the flip that undo these."""
    rank = len(axes)
    # It reverses the same axes, which it knows by their places in `x`.
    return sorted(range(rank), key=lambda to: axes[to] % rank), [axes[to] % rank for to in flip]


def _backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor, None, None, None]:
    inverse, flip = way_back(ctx.axes, ctx.flip or [])
    # The compiler traces this with a tensor subclass of its own, which `transpose_visibly` would
    # hand to PyTorch's kernel.
    call = transpose if is_recorded() else transpose_visibly
    return call(gradient, inverse, ctx.threads, flip), None, None, None


transpose.register_autograd(_backward, setup_context=_remember)
