"""JAX's arrays. They are immutable and their stream is XLA's, so XLA calls the transpose."""

import operator
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from cornerturn._adapter import HOST, Adapter, Description, Shape
from cornerturn._conversions import (
    Conversion,
    is_complex,
    kernel_dtype,
    name_of,
    numpy_dtype,
    stored_dtype,
    works_in_float64,
)
from cornerturn._native import Library, xla_handlers
from cornerturn._types import AnyArray, DType

_TARGET = "cornerturn_transpose"

if jax.__version_info__ < (0, 5):
    raise RuntimeError(f"cornerturn needs JAX 0.5.0 or later, not {jax.__version__}")

for _platform, _handler in zip(("cpu", "CUDA"), xla_handlers(), strict=True):
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


class _Call(NamedTuple):
    """All that is fixed about a call. Packed ones have no axes, and are never differentiated."""

    shape: Shape
    dtype: DType
    request: tuple[int, ...]
    axes: Shape
    flip: Shape
    conj: bool
    channel_axis: int | None
    varies: tuple[bool, ...]  # Whether `x`, the scale and the offset can have derivatives.


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _transpose(call: _Call, x: jax.Array, scale: AnyArray, offset: AnyArray) -> jax.Array:
    # Only the type of this array is used, so it is never computed. Made from `x`, it varies between
    # the devices of a `shard_map` as `x` does, which a bare shape and dtype would not.
    like = jax.lax.full_like(x, 0, call.dtype, call.shape)
    values = [values for values in (scale, offset) if values is not None]
    run = jax.ffi.ffi_call(_TARGET, like, vmap_method="sequential")
    return run(x, *values, request=np.array(call.request, np.int64))


def _derivative(
    call: _Call, primals: tuple[Any, ...], tangents: tuple[Any, ...]
) -> tuple[Any, Any]:
    """JAX's own operations make the tangent, so that it can reverse and differentiate them."""
    result = _transpose(call, *primals)
    if not jnp.issubdtype(call.dtype, jnp.inexact):
        return result, np.zeros(call.shape, jax.dtypes.float0)
    x, scale, _ = primals
    is_wide = works_in_float64(name_of(x.dtype), name_of(call.dtype))
    working = jax.dtypes.canonicalize_dtype(kernel_dtype(is_complex(x), is_wide))

    def turned(array: jax.Array) -> jax.Array:
        array = jnp.flip(jnp.transpose(array, call.axes), call.flip).astype(working)
        return array.conj() if call.conj else array

    def spread(values: jax.Array) -> jax.Array:
        sides = [values.size if axis == call.channel_axis else 1 for axis in range(x.ndim)]
        return values.astype(working).reshape(sides)

    dx, dscale, doffset = (
        one if varies else None for one, varies in zip(tangents, call.varies, strict=True)
    )
    terms = []
    if dx is not None:
        terms.append(turned(dx) if scale is None else turned(dx) * spread(scale))
    if dscale is not None:
        terms.append(turned(x) * spread(dscale))
    if doffset is not None:
        terms.append(spread(doffset))
    total = reduce(operator.add, terms) if terms else jnp.zeros((), working)
    return result, jnp.broadcast_to(total, call.shape).astype(call.dtype)


# Symbolic zeros would tell which operands vary, but the `shard_map` of JAX 0.5 refuses them.
_transpose.defjvp(_derivative)
_compiled = jax.jit(_transpose, static_argnums=0)


def _operand(values: AnyArray, conversion: Conversion) -> AnyArray:
    """A scale or an offset as XLA passes it to the call, where it has the bytes that it has here.

    Those from the host are operands too, so that a new value needs no new compilation.
    """
    is_on_host = isinstance(values, np.ndarray)
    if values is None or jax.config.jax_enable_x64 or not (is_on_host or values.dtype.kind in "iu"):
        return values
    if works_in_float64(conversion.source, conversion.target):
        # JAX would round these. One side is int32, so no derivative reads them.
        return values.view(np.uint32) if is_on_host else _words_of_float64(values)
    with np.errstate(over="ignore"):
        return values.astype(np.complex64 if is_complex(values) else np.float32)


def _words_of_float64(integers: jax.Array) -> jax.Array:
    """`integers.astype("float64").view("uint32")` for 32-bit integers, with no 64-bit type."""
    magnitude = jnp.abs(integers).astype(np.uint32)
    zeros = jax.lax.clz(magnitude)
    sign, exponent = (integers < 0).astype(np.uint32), jnp.where(magnitude, 1023 + 31 - zeros, 0)
    fraction = magnitude << zeros << 1
    return jnp.stack([fraction << 20, sign << 31 | exponent << 20 | fraction >> 12], -1).ravel()


@cache
def _has_whole_bytes(dtype: object) -> bool:
    """XLA packs types such as int4, though their `itemsize` is 1. Keys have no NumPy dtype."""
    if not isinstance(dtype, np.dtype) or dtype == jax.dtypes.float0:
        return False
    for kind, info in (np.integer, jnp.iinfo), (np.floating, jnp.finfo):
        if jax.dtypes.issubdtype(dtype, kind):
            return bool(info(dtype).bits >= 8)
    return True


class _Jax(Adapter[jax.Array]):
    array_class = jax.Array

    def describe(self, x: jax.Array) -> Description:
        if not _has_whole_bytes(x.dtype):
            raise TypeError(f"the items of a JAX array of {x.dtype} are not whole bytes")
        gpu = HOST
        if not isinstance(x, jax.core.Tracer):
            device, *others = x.devices()
            if others:
                raise ValueError("x is on several devices; call this inside shard_map")
            if device.platform == "gpu":
                gpu = device.local_hardware_id
        return 0, x.shape, None, x.dtype.itemsize, gpu, 0

    def is_integer(self, x: jax.Array) -> bool:
        return x.dtype.kind in "iu"

    def reversed_view(self, x: jax.Array) -> jax.Array:
        raise TypeError("a JAX array has no strides, and so no Fortran order")

    def check_writable(self, x: jax.Array, name: str) -> None:
        raise TypeError(f"{name} is a JAX array, which is immutable; use the result of transpose")

    def dtype(self, given: DType) -> DType:
        dtype = numpy_dtype(given)
        if jax.dtypes.canonicalize_dtype(dtype) != dtype:
            raise TypeError(f"JAX has no {dtype} unless jax_enable_x64 is set")
        return dtype

    def flat_values(self, x: jax.Array, values: AnyArray, is_complex: bool) -> AnyArray:
        if isinstance(values, np.ndarray):
            return values
        exact = stored_dtype(values, is_complex)
        dtype = jax.dtypes.canonicalize_dtype(exact)
        # Without float64, 32-bit integers stay as they are until `_operand` knows their use.
        stays = exact == "float64" and dtype != exact
        return (values if stays else values.astype(dtype)).reshape(-1)

    def submit(
        self,
        x: jax.Array,
        shape: Shape,
        request: tuple[int, ...],
        axes: Shape,
        flip: Shape,
        conversion: Conversion | None,
    ) -> jax.Array:
        """Has XLA make the call, which `request` describes to the native module."""
        dtype, conj, axis, values = x.dtype, False, None, [None, None]
        if conversion is not None:
            dtype, conj, axis = conversion.dtype, conversion.conj, conversion.channel_axis
            values = [_operand(one, conversion) for one in (conversion.scale, conversion.offset)]
        varies = (
            jnp.issubdtype(x.dtype, jnp.inexact),
            *(isinstance(one, jax.Array) and one.dtype != np.uint32 for one in values),
        )
        call = _Call(shape, dtype, request, axes, flip, conj, axis, varies)
        result: jax.Array = _compiled(call, x, *values)
        return result

    def check_one_device(self, xs: list[jax.Array]) -> None:
        """A tracer has no device yet, and XLA places the others with it."""
        placed = [(at, x.device) for at, x in enumerate(xs) if not isinstance(x, jax.core.Tracer)]
        for index, device in placed:
            if device != placed[0][1]:
                first = "xs[{}] is on {}".format(*placed[0])
                raise ValueError(f"xs[{index}] is on the device {device}, but {first}")

    def interleave(self, xs: list[jax.Array]) -> jax.Array:
        return jnp.stack(xs, axis=-1)

    def deinterleave(self, x: jax.Array) -> list[jax.Array]:
        return list(jnp.unstack(x, axis=-1))


JAX = Library(_Jax())
