"""What only a real GPU can show. The GPU bundle's run.sh runs these."""

import ctypes
import itertools
import math
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch

from engines import Call, bind, build_with_nvcc

ROOT = Path(__file__).parents[2]
GUARD = 64


def random_bits(*shape):
    return torch.randint(-(2**31), 2**31, shape, dtype=torch.int32, device="cuda")


@pytest.mark.parametrize("flags", [(), ("-arch=native",)], ids=str)
def test_solve(tmp_path, flags):
    solve = build_with_nvcc(ROOT / "examples/solve.cu", tmp_path, *flags).solve
    solve.argtypes = (ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_int)
    sides = [1, 2, 3, 4, 5, 8, 57, 60, 63, 64, 65, 121, 1000, 6000, 7000, 8191, 8192]
    for rows, cols, offset in itertools.product(sides, sides, (0, 1)):
        src = random_bits(offset + rows * cols)[offset:]
        room = torch.zeros(2 * GUARD + rows * cols, dtype=torch.int32, device="cuda")
        expected = room.clone()
        expected[GUARD + offset :][: rows * cols] = src.view(rows, cols).T.flatten()
        solve(src.data_ptr(), room[GUARD + offset :].data_ptr(), rows, cols)
        assert torch.cuda.default_stream().query(), "solve returned before it was complete"
        assert torch.equal(room, expected), (rows, cols, offset)


def test_a_file_from_numpy(tmp_path):
    array = np.random.default_rng(1).standard_normal((7000, 6000), np.float32)
    source, target, expected = (tmp_path / f"{name}.npy" for name in ("in", "out", "expected"))
    np.save(source, array)
    np.save(expected, np.ascontiguousarray(array.T))
    command = [os.environ["CORNERTURN"], "transpose", source, target, "--device", "cuda"]
    subprocess.run(command, check=True)
    assert target.read_bytes() == expected.read_bytes()


def transpose_on_current_stream(src, dst):
    stream = torch.cuda.current_stream().cuda_stream
    call = Call(src.data_ptr(), dst.data_ptr(), *src.shape, src.itemsize, 0, stream)
    bind(ctypes.CDLL(os.environ["ENGINES"]), "cornerturn_cuda", call)()


def test_a_graph_captures_even_the_first_use_of_a_kernel():
    src, dst = random_bits(1001, 777), random_bits(777, 1001)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        transpose_on_current_stream(src, dst)
    src.copy_(random_bits(1001, 777))
    graph.replay()
    assert torch.equal(dst, src.T)


def test_work_is_queued_behind_a_side_stream_without_waiting():
    src, fresh, dst = (random_bits(512, 512) for _ in range(3))
    transpose_on_current_stream(src, dst)
    torch.cuda.synchronize()
    with torch.cuda.stream(side := torch.cuda.Stream()):
        torch.cuda._sleep(1_000_000_000)
        src.copy_(fresh)
        transpose_on_current_stream(src, dst)
        assert not side.query()
    side.synchronize()
    assert torch.equal(dst, fresh.T)


def prepare_in_place(data, rows, cols):
    """The call, with its scratch."""
    call = Call(0, data.data_ptr(), rows, cols, data.itemsize)
    engine = bind(ctypes.CDLL(os.environ["ENGINES"]), "cornerturn_cuda_in_place", call)
    engine()
    scratch = torch.empty(call.scratch_bytes + 1, dtype=torch.uint8, device="cuda")
    call.scratch = scratch.data_ptr()

    def run():
        call.stream = torch.cuda.current_stream().cuda_stream
        engine()

    return run, scratch


@pytest.mark.parametrize("shape", [(3001, 2003), (2003, 3001), (5_000_011, 3), (3, 5_000_011)])
def test_a_graph_replays_a_rectangle_in_place(shape):
    data = random_bits(*shape)
    run, _scratch = prepare_in_place(data, *shape)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    # Many times, since blocks wait for each other and a race need not show at once.
    for _ in range(100):
        fresh = random_bits(*shape)
        data.copy_(fresh)
        graph.replay()
        assert torch.equal(data.view(shape[::-1]), fresh.T)


def test_a_rectangle_that_fills_nine_tenths_of_the_card():
    torch.cuda.empty_cache()
    cols, total_bytes = 100_003, torch.cuda.mem_get_info()[1]
    rows = math.ceil(0.9 * total_bytes / 4 / cols) | 1
    data = torch.empty(rows * cols, dtype=torch.int32, device="cuda")

    def bands(height, width, row_factor, col_factor):
        """Bands of the matrix whose element is a 32-bit mix of its row and its column."""
        across = (torch.arange(width, device="cuda") * col_factor).to(torch.int32)
        for top in range(0, height, 1024):
            down = torch.arange(top, min(height, top + 1024), device="cuda") * row_factor
            yield data.view(height, width)[top : top + 1024], down.to(torch.int32)[:, None] + across

    factors = (0x9E3779B1, 0x85EBCA77)
    for band, values in bands(rows, cols, *factors):
        band.copy_(values)
    for height, width, after in [(rows, cols, factors[::-1]), (cols, rows, factors)]:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
        free_before = torch.cuda.mem_get_info()[0]
        run, scratch = prepare_in_place(data, height, width)
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        run()
        stop.record()
        torch.cuda.synchronize()
        taken = free_before - torch.cuda.mem_get_info()[0]
        print(
            f"{height}x{width}, {data.nbytes / 1e9:.1f} GB: {start.elapsed_time(stop):.0f} ms, "
            f"{taken / 1e6:.0f} MB more"
        )
        assert taken <= data.nbytes // 50
        assert all(torch.equal(band, values) for band, values in bands(width, height, *after))
        del run, scratch
