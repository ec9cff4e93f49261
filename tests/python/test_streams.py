"""Streams, graphs and contexts on a real GPU."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import backends
import cornerturn as ct
from backends import assert_same, noise
from test_packed import reference

pytestmark = pytest.mark.gpu

# Each is a shape of 32-bit words, a call, and its answer.
CALLS = {
    "transpose": ((1001, 777), ct.transpose, np.transpose),
    "skinny": ((50_001, 3), ct.transpose, np.transpose),
    "quarter turn": ((1001, 777), ct.rot90, np.rot90),
    "square in place": ((1001, 1001), ct.transpose_inplace, np.transpose),
    "rectangle in place": ((3001, 2003), ct.transpose_inplace, np.transpose),
    "packed": (
        (1000, 30),
        lambda x: ct.transpose_packed(x, 950, bit_order="msb"),
        lambda array: reference(array, 950, "msb", 1),
    ),
    "packed rectangle in place": (
        (992, 50),
        lambda x: ct.transpose_packed_inplace(x, bit_order="msb"),
        lambda array: reference(array, 1600, "msb", 1),
    ),
}
SPIN = """extern "C" __global__ void spin() {
  for (long long start = clock64(); clock64() - start < 400000000;) {}
}"""


@pytest.mark.parametrize("name", CALLS)
def test_a_pytorch_graph_replays(name):
    shape, call, answer = CALLS[name]
    library = backends.make("torch-cuda")
    x, graph = library.put(noise(shape, "i4")), library.torch.cuda.CUDAGraph()
    with library.torch.cuda.graph(graph):
        result = call(x)
    for seed in (1, 2):
        x.copy_(library.put(fresh := noise(shape, "i4", seed)))
        graph.replay()
        assert_same(library.get(result), answer(fresh))


@pytest.mark.parametrize("name", CALLS)
def test_a_cupy_graph_replays(name):
    shape, call, answer = CALLS[name]
    library = backends.make("cupy-cuda")
    with library.cupy.cuda.Stream(non_blocking=True) as stream:
        x = library.put(noise(shape, "i4"))
        stream.begin_capture()
        result = call(x)
        graph = stream.end_capture()
        for seed in (1, 2):
            x.set(fresh := noise(shape, "i4", seed))
            graph.launch()
            assert_same(library.get(result), answer(fresh))


@pytest.mark.parametrize("name", CALLS)
def test_work_is_queued_behind_a_pytorch_side_stream(name):
    shape, call, answer = CALLS[name]
    library = backends.make("torch-cuda")
    cuda, fresh = library.torch.cuda, noise(shape, "i4", 1)
    with cuda.stream(side := cuda.Stream()):
        x, later = library.put(noise(shape, "i4")), library.put(fresh)
        call(x)
        cuda.synchronize()
        cuda._sleep(400_000_000)
        x.copy_(later)
        result = call(x)
        assert not side.query()
        assert_same(library.get(result), answer(fresh))


@pytest.mark.parametrize("name", CALLS)
def test_work_is_queued_behind_a_cupy_side_stream(name):
    shape, call, answer = CALLS[name]
    library = backends.make("cupy-cuda")
    cupy, fresh = library.cupy, noise(shape, "i4", 1)
    with cupy.cuda.Stream(non_blocking=True) as side:
        x, later = library.put(noise(shape, "i4")), library.put(fresh)
        call(x)
        side.synchronize()
        cupy.RawKernel(SPIN, "spin")((1,), (1,), ())
        x.data.copy_from_device_async(later.data, x.nbytes)
        result = call(x)
        assert not side.done
        assert_same(library.get(result), answer(fresh))


def test_work_is_queued_behind_jax():
    library = backends.make("jax-cuda")
    slow = library.jax.jit(
        lambda x: library.jax.lax.fori_loop(0, 60, lambda _, y: y @ x, x, unroll=True)
    )
    shift = library.put(np.roll(np.eye(8192, dtype="f4"), 1, axis=1))
    ct.transpose(slow(shift)).block_until_ready()
    result = ct.transpose(slow(shift))
    assert not result.is_ready()
    assert_same(library.get(result), np.roll(np.eye(8192, dtype="f4"), 61, axis=1).T)


def test_the_current_context_is_left_alone():
    library, driver = backends.make("torch-cuda"), ctypes.CDLL("libcuda.so.1")
    x, out = library.put(noise((64, 64), "f4")), library.put(noise((64, 64), "f4"))

    def contexts_around_a_call():
        before, after = ctypes.c_void_p(), ctypes.c_void_p()
        assert driver.cuCtxGetCurrent(ctypes.byref(before)) == 0
        ct.transpose(x, out=out)
        assert driver.cuCtxGetCurrent(ctypes.byref(after)) == 0
        return before.value, after.value

    before, after = contexts_around_a_call()
    assert before == after is not None
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(contexts_around_a_call).result() == (None, None)


def test_out_on_another_device():
    library = backends.make("torch-cuda")
    x = library.put(noise((4, 4), "f4"))
    with pytest.raises(ValueError, match="out is on the device cpu, but x is on cuda:0"):
        ct.transpose(x, out=x.cpu())
    with pytest.raises(ValueError, match="out is on the device cuda:0, but x is on cpu"):
        ct.transpose(x.cpu(), out=x)
