"""Calls on lists of tensors: one direct call, which autograd can follow as one step."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch._C import _is_torch_function_mode_enabled
from torch.autograd import Function
from torch.compiler import is_dynamo_compiling

from cornerturn._torch.memory import DIRECT, apply_in_place, require_no_gradient
from cornerturn._torch.operators import listed, transpose_visibly, way_back
from cornerturn._torch.tracers import is_intercepted, is_recorded, needs_builtin
from cornerturn._types import Axes, Threads

_is_meta, _requires_grad = map(operator.attrgetter, ("is_meta", "requires_grad"))


def _is_followed(xs: Sequence[Tensor]) -> bool:
    """Whether anything but eager autograd needs to see operators, which a list has none of."""
    return bool(
        is_dynamo_compiling()
        or is_recorded()
        or (_is_torch_function_mode_enabled() and is_intercepted())
        or any(map(_is_meta, xs))
        # The answer is the same for all tensors of a class.
        or any(map(needs_builtin, {type(x): x for x in xs}.values()))
    )


def _has_gradient(xs: Sequence[Tensor]) -> bool:
    return torch.is_grad_enabled() and any(map(_requires_grad, xs))


def _is_lazy(xs: Sequence[Tensor]) -> bool:
    return any(map(Tensor.is_conj, xs)) or any(map(Tensor.is_neg, xs))


def _resolved(xs: Sequence[Tensor]) -> Sequence[Tensor]:
    """The same values, with any conjugation or negation that PyTorch had put off applied."""
    return [x.resolve_conj().resolve_neg() for x in xs] if _is_lazy(xs) else xs


def _require_alike(xs: Sequence[Tensor], *attributes: str) -> None:
    """The checks of the native module, for calls that do not reach it."""
    for index, x in enumerate(xs):
        for name in attributes:
            own, first = getattr(x, name), getattr(xs[0], name)
            if own != first:
                error = TypeError if name == "dtype" else ValueError
                raise error(f"xs[{index}] has the {name} {own}, but xs[0] has {first}")


def write_into(
    call: Callable[..., Tensor | list[Tensor]], given: Tensor | list[Tensor], rest: tuple[Any, ...]
) -> None:
    """Makes a direct call that writes to an `out`, which is among the `rest` of its arguments."""
    xs = given if isinstance(given, list) else [given]
    if _has_gradient(xs) or needs_builtin(xs[0]):
        for index, x in enumerate(xs):
            require_no_gradient(x, f"xs[{index}]" if xs is given else "x")
    written = call(_resolved(xs) if xs is given else _resolved(xs)[0], *rest)
    results = written if isinstance(written, list) else [written]
    for result in results if _is_lazy(results) else ():
        apply_in_place(result, result.is_conj(), result.is_neg())


def transpose_many(xs: Sequence[Tensor], axes: Axes, threads: Threads) -> list[Tensor]:
    if _is_followed(xs):
        _require_alike(xs, "device")
        return [transpose_visibly(x, listed(x, axes), threads, []) for x in xs]
    if _has_gradient(xs):
        return list(_TransposeMany.apply(axes, threads, *xs))
    return DIRECT.transpose_many(_resolved(xs), axes, None, threads)


def interleave(xs: Sequence[Tensor], threads: Threads) -> Tensor:
    if _is_followed(xs):
        _require_alike(xs, "device", "dtype", "shape")
        return torch.stack(list(xs), -1).contiguous()
    if _has_gradient(xs):
        return _Interleave.apply(threads, *xs)
    return DIRECT.interleave(_resolved(xs), None, threads)


def deinterleave(x: Tensor, threads: Threads) -> list[Tensor]:
    if x.ndim and x.shape[-1] and _is_followed([x]):
        return [view.clone(memory_format=torch.contiguous_format) for view in x.unbind(-1)]
    if x.ndim and x.shape[-1] and _has_gradient([x]):
        return list(_Deinterleave.apply(threads, x))
    return DIRECT.deinterleave(_resolved([x])[0], None, threads)


class _Context(Protocol):
    axes: list[int] | None
    threads: Threads

    def set_materialize_grads(self, value: bool) -> None: ...
    def mark_non_differentiable(self, *results: Tensor) -> None: ...


class _TransposeMany(Function):
    @staticmethod
    def forward(ctx: _Context, axes: Axes, threads: Threads, *xs: Tensor) -> tuple[Tensor, ...]:
        results = transpose_many(xs, axes, threads)
        # Reversed axes undo themselves, at any rank.
        order = None if axes is None else [operator.index(axis) for axis in listed(xs[0], axes)]
        ctx.axes, ctx.threads = None if order is None else way_back(order, [])[0], threads
        ctx.set_materialize_grads(False)
        pairs = zip(xs, results, strict=True)
        ctx.mark_non_differentiable(*(result for x, result in pairs if not x.requires_grad))
        return tuple(results)

    @staticmethod
    def backward(ctx: _Context, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        given = [gradient for gradient in gradients if gradient is not None]
        turned = iter(transpose_many(given, ctx.axes, ctx.threads))
        return None, None, *(None if gradient is None else next(turned) for gradient in gradients)


class _Interleave(Function):
    @staticmethod
    def forward(ctx: _Context, threads: Threads, *xs: Tensor) -> Tensor:
        ctx.threads = threads
        return interleave(xs, threads)

    @staticmethod
    def backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, *deinterleave(gradient, ctx.threads)


class _Deinterleave(Function):
    @staticmethod
    def forward(ctx: _Context, threads: Threads, x: Tensor) -> tuple[Tensor, ...]:
        ctx.threads = threads
        return tuple(deinterleave(x, threads))

    @staticmethod
    def backward(ctx: _Context, *gradients: Tensor) -> tuple[None, Tensor]:
        return None, interleave(gradients, ctx.threads)
