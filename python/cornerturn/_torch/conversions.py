"""A transpose that converts, as PyTorch sees it when it differentiates, traces or compiles."""

from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from cornerturn._conversions import (
    as_array,
    channel_axis,
    check_types,
    is_complex,
    works_in_float64,
)
from cornerturn._torch.memory import DIRECT, apply_in_place, require_no_gradient
from cornerturn._torch.operators import way_back
from cornerturn._torch.tracers import is_recorded, needs_builtin
from cornerturn._types import AnyArray, Axes, Factor, Flip, Numbers, Threads


class Arguments(NamedTuple):
    """Those of both operators. A scale or an offset is a tensor, or the parts of a number, which a
    graph then holds as a constant."""

    x: Tensor
    axes: list[Any]
    flip: list[int]
    dtype: torch.dtype
    scale: Tensor | None
    scale_parts: list[float] | None
    offset: Tensor | None
    offset_parts: list[float] | None
    conj: bool
    threads: Any

    def factors(self) -> tuple[Any, Any]:
        return _joined(self.scale, self.scale_parts), _joined(self.offset, self.offset_parts)

    def working_dtype(self) -> torch.dtype:
        """That of the arithmetic, on each part of a complex number."""
        is_wide = works_in_float64(_name(self.x.dtype), _name(self.dtype))
        return torch.float64 if is_wide else torch.float32


_SCHEMA = (
    "Tensor x, SymInt[] axes, SymInt[] flip, ScalarType dtype, Tensor? scale, float[]? scale_parts,"
    " Tensor? offset, float[]? offset_parts, bool conj, SymInt? threads"
)


def split(given: Factor, name: str) -> tuple[Tensor | None, list[float] | None]:
    """A scale or an offset as the operators take it."""
    if given is None or isinstance(given, Tensor):
        return given, None
    if isinstance(given, complex):
        return None, [given.real, given.imag]
    if isinstance(given, (int, float)):  # The compiler of PyTorch 2.7 cannot trace a union.
        return None, [float(given)]
    if not torch.compiler.is_dynamo_compiling():
        array = as_array(given, name)
        return torch.from_numpy(array.astype(complex if is_complex(array) else float)), None
    # Python's floats in a list would become float32.
    dtype = None if hasattr(given, "dtype") else torch.float64
    return torch.as_tensor(given, dtype=dtype, device="cpu"), None


def _joined(tensor: Tensor | None, parts: list[float] | None) -> AnyArray:
    if parts is None:
        return tensor
    return parts[0] if len(parts) == 1 else complex(*parts)


def _name(dtype: torch.dtype) -> str:
    """`name_of` without its cache, which the compiler cannot trace."""
    return str(dtype).removeprefix("torch.")


def convert_values(
    x: Tensor,
    axes: Axes,
    flip: Flip,
    numbers: Numbers,
    out: Tensor | None,
    threads: Threads,
) -> Tensor:
    """Converts below autograd, minding any conjugation or negation that PyTorch has put off."""
    dtype, scale, offset, conj = numbers
    x = x.resolve_neg()
    numbers = dtype, scale, offset, bool(conj) != x.is_conj()
    result = DIRECT.convert(x, axes, flip, numbers, out, threads)
    return apply_in_place(result, result.is_conj(), result.is_neg())


def convert_visibly(call: Arguments) -> Tensor:
    """Converts so that autograd and any tracer can follow."""
    tensors = call.x, call.scale, call.offset
    if any(tensor is not None and needs_builtin(tensor) for tensor in tensors):
        return _by_builtins(call)
    return convert(*call)


def _run(call: Arguments, out: Tensor | None) -> Tensor:
    numbers = call.dtype, *call.factors(), call.conj
    return convert_values(call.x, call.axes, call.flip, numbers, out, call.threads)


def _check(call: Arguments) -> None:
    """Refuses what the native module would, for a call that does not reach it."""
    scale, offset = call.factors()
    has_complex = any(
        isinstance(one, complex) or (isinstance(one, Tensor) and one.is_complex())
        for one in (scale, offset)
    )
    check_types(_name(call.x.dtype), _name(call.dtype), has_complex, offset is not None)
    shapes = [one.shape if isinstance(one, Tensor) else () for one in (scale, offset)]
    channel_axis(_name(call.x.dtype), call.x.permute(call.axes).shape, *shapes)


@torch.library.custom_op("cornerturn::convert", mutates_args=(), schema=f"({_SCHEMA}) -> Tensor")
def convert(*arguments: object) -> Tensor:
    return _run(Arguments._make(arguments), None)


@convert.register_fake
def _(*arguments: object) -> Tensor:
    call = Arguments._make(arguments)
    _check(call)
    return call.x.new_empty(call.x.permute(call.axes).shape, dtype=call.dtype)


# As with `transpose_into`, a `custom_op` could not refuse gradients when its graph runs.
torch.library.define(
    "cornerturn::convert_into",
    f"(Tensor(a!) out, {_SCHEMA}) -> ()",
    tags=torch.Tag.pt2_compliant_tag,
)
convert_into = torch.ops.cornerturn.convert_into.default


@torch.library.impl("cornerturn::convert_into", "default")
def _(out: Tensor, *arguments: object) -> None:
    call = Arguments._make(arguments)
    for name, tensor in ("x", call.x), ("scale", call.scale), ("offset", call.offset):
        require_no_gradient(tensor, name)
    _run(call, out)


@torch.library.register_fake("cornerturn::convert_into")
def _(out: Tensor, *arguments: object) -> None:
    """There is no result to describe."""


class _Context(Protocol):
    call: Arguments
    saved_tensors: tuple[Any, ...]
    needs_input_grad: tuple[Any, ...]

    def save_for_backward(self, *tensors: Tensor | None) -> None: ...


def _remember(ctx: _Context, inputs: tuple[Any, ...], output: Tensor) -> None:
    call = Arguments(*inputs)
    ctx.call = call._replace(x=None, dtype=call.x.dtype, scale=None, offset=None)
    # Only the scale's gradient needs `x`.
    is_learnt = call.scale is not None and call.scale.requires_grad
    ctx.save_for_backward(call.x if is_learnt else None, call.scale, call.offset)


def _backward(ctx: _Context, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, scale, offset = ctx.saved_tensors
    # From the gradient to the dtype of `x`, which has the same working dtype as the way there.
    call: Arguments = ctx.call._replace(x=gradient, offset_parts=None)
    needed = Arguments(*ctx.needs_input_grad)
    to_x = to_scale = to_offset = None
    if needed.x:
        inverse, flip = way_back(call.axes, call.flip)
        back = call._replace(axes=inverse, flip=flip)
        # The gradient of `s * x` is `conj(s) * g`, and that of `s * conj(x)` is `s * conj(g)`.
        if scale is not None:
            turned = scale[(None,) * (gradient.ndim - scale.ndim)].flip(call.flip).permute(inverse)
            back = back._replace(scale=turned if call.conj else turned.conj())
        elif call.scale_parts is not None and len(call.scale_parts) == 2 and not call.conj:
            back = back._replace(scale_parts=[call.scale_parts[0], -call.scale_parts[1]])
        to_x = convert(*back) if is_recorded() else convert_visibly(back)

    working = call.working_dtype()
    working = torch.promote_types(working, torch.complex64) if gradient.is_complex() else working

    def summed(terms: Tensor, like: Tensor) -> Tensor:
        total = terms.sum_to_size(like.shape)
        return (total if like.is_complex() else total.real).to(like)

    if needed.scale:
        factor = x.to(working).permute(call.axes).flip(call.flip)
        to_scale = summed(gradient.to(working) * (factor if call.conj else factor.conj()), scale)
    if needed.offset:
        to_offset = summed(gradient.to(working), offset)
    return to_x, None, None, None, to_scale, None, to_offset, None, None, None


convert.register_autograd(_backward, setup_context=_remember)


def _by_builtins(call: Arguments) -> Tensor:
    """The same bits from PyTorch's own operators, in several passes."""
    _check(call)
    working, (scale, offset) = call.working_dtype(), call.factors()

    def operand(value: AnyArray) -> AnyArray:
        return value.to(call.x.device, working) if isinstance(value, Tensor) else value

    if call.x.is_complex():
        y = call.x.permute(call.axes).flip(call.flip)
        a, b = y.real.to(working), (-y.imag if call.conj else y.imag).to(working)
        if scale is not None:
            has_parts = not isinstance(scale, Tensor) or scale.is_complex()
            c, d = operand(scale.real), operand(scale.imag) if has_parts else 0.0
            a, b = a * c - b * d, a * d + b * c
        return torch.complex(a, b).to(call.dtype).contiguous()

    y = call.x.to(working).permute(call.axes).flip(call.flip)
    y = y if scale is None else y * operand(scale)
    y = y if offset is None else y + operand(offset)
    if not call.dtype.is_floating_point:
        limits = torch.iinfo(call.dtype)
        y = y.nan_to_num(0).round().clamp(limits.min, limits.max)
    elif call.dtype.itemsize < 4:
        if call.dtype.itemsize == 1:
            y = y.clamp(-torch.finfo(call.dtype).max, torch.finfo(call.dtype).max)
        y = _rounded_to_odd(y) if working == torch.float64 else y
    return y.to(call.dtype).contiguous()


def _rounded_to_odd(exact: Tensor) -> Tensor:
    """A float32 that rounds to any narrower float as this float64 does.

    PyTorch narrows a float64 by way of the nearest float32, which can be a tie that the number
    itself is not. Of the two neighbours, the one whose last bit is set is never such a tie.
    """
    rounded = exact.float()
    near, exact = rounded.detach(), exact.detach()
    far = torch.nextafter(near, torch.where(exact > near, torch.inf, -torch.inf).float())
    is_even = ((near.double() + far.double()) / 2).float() == near
    return torch.where(is_even & (exact != near) & near.isfinite(), rounded + (far - near), rounded)
