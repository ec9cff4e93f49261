"""What only JAX's arrays have."""

import sys
from importlib import import_module

import numpy as np
import pytest

import cornerturn as ct
from backends import assert_same, noise

jax = pytest.importorskip("jax")
jnp = jax.numpy
OLD_SHARD_MAP = "jax.experimental.shard_map"


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float8_e4m3fn])
def test_dtypes_that_numpy_lacks(xla, dtype):
    array = noise((33, 65), dtype)
    assert_same(xla.get(ct.transpose(xla.put(array))), array.T)


def test_between_other_work_and_inside_jit(xla):
    array = noise((3, 200, 300), "i4")
    x, expected = xla.put(array), (array + 1).transpose(0, 2, 1) * 3
    assert_same(xla.get(ct.transpose(x + 1, (0, 2, 1)) * 3), expected)
    assert_same(xla.get(jax.jit(jax.vmap(lambda x: ct.transpose(x + 1) * 3))(x)), expected)
    turned = jax.jit(jax.vmap(lambda x: ct.rot90(x + 1, -1) * 3))(x)
    assert_same(xla.get(turned), expected[:, :, ::-1])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (ct.transpose_inplace, "x is a JAX array, which is immutable"),
        (lambda x: ct.transpose(x, out=x + 1), "out is a JAX array, which is immutable"),
        (lambda x: ct.to_order(x, "C", inplace=True), "immutable"),
        (lambda x: ct.transpose_packed_inplace(x[:, :1], bit_order="msb"), "immutable"),
        (lambda x: ct.to_order(x, "F"), "no Fortran order"),
        (lambda x: ct.transpose(x.astype(jnp.int4)), "int4 are not whole bytes"),
        (lambda x: ct.transpose(jax.random.key(0)), "not whole bytes"),
    ],
)
def test_refusals(xla, call, cause):
    array = noise((8, 8), "u1")
    x = xla.put(array)
    with pytest.raises(TypeError, match=cause):
        call(x)
    assert_same(xla.get(x), array)


def test_a_deleted_array(xla):
    x = xla.put(np.eye(2))
    x.delete()
    with pytest.raises(RuntimeError, match="deleted"):
        ct.transpose(x)


def test_inside_shard_map_the_result_varies_as_its_input_does():
    shard_map = getattr(jax, "shard_map", None) or import_module(OLD_SHARD_MAP).shard_map
    mesh, spec = jax.sharding.Mesh(jax.devices("cpu"), "i"), jax.sharding.PartitionSpec
    array = noise((4, 6), "i4")
    assert mesh.size == 2

    def mapped(function, in_specs, out_specs):
        return jax.jit(shard_map(function, mesh=mesh, in_specs=in_specs, out_specs=out_specs))(
            array
        )

    assert_same(mapped(ct.transpose, spec("i"), spec(None, "i")), array.T)
    assert_same(mapped(ct.transpose, spec(), spec()), array.T)
    total = mapped(lambda x: jax.lax.psum(ct.transpose(x), "i"), spec("i"), spec())
    assert_same(total, (array[:2] + array[2:]).T)
    scaled = mapped(lambda x: ct.transpose(x, scale=x[0, :2], offset=1), spec("i"), spec(None, "i"))
    assert_same(scaled, ct.transpose(array, scale=array[::2, :2].ravel(), offset=1))
    # Claiming that every device has the same result would keep only the first one's.
    for function in ct.transpose, lambda x: ct.transpose_packed(x, 192, bit_order="lsb"):
        with pytest.raises(ValueError, match="replicat"):
            mapped(function, spec("i"), spec())

    with pytest.raises(ValueError, match="several devices; call this inside shard_map"):
        ct.transpose(jax.device_put(array, jax.sharding.NamedSharding(mesh, spec("i"))))


def test_a_jax_that_is_too_old(monkeypatch):
    monkeypatch.setattr(jax, "__version_info__", (0, 4, 38))
    monkeypatch.delitem(sys.modules, "cornerturn._jax", raising=False)
    with pytest.raises(RuntimeError, match=r"needs JAX 0\.5\.0 or later"):
        ct.transpose(jnp.eye(2))


def test_gradients_of_both_modes_and_orders(xla):
    from jax.test_util import check_grads

    random = np.random.default_rng(0)
    x, scale, offset = (xla.put(random.normal(size=size)) for size in [(2, 3, 4), (2, 1), ()])

    def scaled(x, scale, offset):
        return ct.transpose(x, (2, 0, 1), flip=(0, 1), scale=scale, offset=offset)

    check_grads(lambda x: ct.rot90(x), (x,), 2)
    check_grads(scaled, (x, scale, offset), 2)
    check_grads(lambda z: ct.transpose(z, scale=2 - 3j, conj=True), (x * (1 + 2j),), 1)


def test_a_gradient_comes_back_in_the_type_of_x(xla):
    x, weights = xla.put(np.ones((3, 4), "f4")), np.arange(12, dtype="f4").reshape(4, 3)

    def loss(x, dtype):
        return (ct.transpose(x, dtype=dtype, scale=0.5).astype("float32") * weights).sum()

    gradient = jax.jit(jax.grad(loss), static_argnums=1)
    assert_same(gradient(x, jnp.bfloat16), weights.T / 2)
    assert_same(gradient(x, jnp.int8), np.zeros((3, 4), "f4"))


def test_without_64_bit_types_a_scale_keeps_its_digits(xla):
    x = xla.put(np.array([[2**30 + 1, 3]], "i4"))
    jax.config.update("jax_enable_x64", False)
    try:
        assert ct.transpose(x, scale=1 + 2**-29).tolist() == [[2**30 + 3], [3]]
        offset = jnp.array([[-(2**30), 2**24 + 1, 0, -(2**31), -1]], "int32")
        shifted = jax.jit(lambda x, offset: ct.transpose(x, offset=offset))(
            jnp.full((5, 1), x[0, 0]), offset
        )
        assert shifted.tolist() == [[2**30 + 1 + one for one in offset[0].tolist()]]
        assert ct.transpose(x.astype("int8"), offset=offset[0, -1]).tolist() == [[0], [2]]
        assert ct.transpose(x.astype("int8"), scale=[[2], [3]], offset=1).tolist() == [[3], [10]]
        assert ct.transpose(x[:, 1:].astype("complex64"), scale=2j).tolist() == [[6j]]
        with pytest.raises(TypeError, match="unless jax_enable_x64 is set"):
            ct.transpose(x, dtype="float64")
    finally:
        jax.config.update("jax_enable_x64", True)
