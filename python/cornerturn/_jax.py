"""JAX's arrays. They are immutable and their stream is XLA's, so XLA calls the transpose."""

from functools import cache, partial

import jax
import numpy as np

from cornerturn._adapter import HOST, Adapter, Description, Shape
from cornerturn._native import Library, xla_handlers

_TARGET = "cornerturn_transpose"

if jax.__version_info__ < (0, 5):
    raise RuntimeError(f"cornerturn needs JAX 0.5.0 or later, not {jax.__version__}")

for _platform, _handler in zip(("cpu", "CUDA"), xla_handlers(), strict=True):
    jax.ffi.register_ffi_target(_TARGET, _handler, platform=_platform)


@partial(jax.jit, static_argnums=(1, 2))
def _call(x: jax.Array, shape: Shape, request: tuple[int, ...]) -> jax.Array:
    # Only the type of this array is used, so it is never computed. Made from `x`, it varies between
    # the devices of a `shard_map` as `x` does, which a bare shape and dtype would not.
    like = jax.lax.full_like(x, 0, x.dtype, shape)
    call = jax.ffi.ffi_call(_TARGET, like, vmap_method="sequential")
    return call(x, request=np.array(request, np.int64))


@cache
def _has_whole_bytes(dtype: object) -> bool:
    """XLA packs types such as int4, though their `itemsize` is 1. Keys have no NumPy dtype."""
    if not isinstance(dtype, np.dtype) or dtype == jax.dtypes.float0:
        return False
    for kind, info in (np.integer, jax.numpy.iinfo), (np.floating, jax.numpy.finfo):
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

    def submit(self, x: jax.Array, shape: Shape, request: tuple[int, ...]) -> jax.Array:
        result: jax.Array = _call(x, shape, request)
        return result


JAX = Library(_Jax())
