"""Files that stream through a real GPU in slabs."""

import os
import subprocess

import numpy as np
import pytest
import torch


def transpose(*arguments):
    command = [os.environ["CORNERTURN"], "transpose", *arguments, "--device", "cuda"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def random_array(dtype, shape):
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize("memory", ["1M", "32M", "8G"])
@pytest.mark.parametrize(
    ("dtype", "shape", "axes"),
    [
        ("u4", (5003, 4001), (1, 0)),
        ("u2", (100_003, 385), (1, 0)),
        ("u1", (4001, 3001, 3), (1, 0, 2)),
        ("u2", (101, 203, 7, 301), (3, 1, 0, 2)),
    ],
    ids=str,
)
def test_dense_slabs(tmp_path, dtype, shape, axes, memory):
    array = random_array(dtype, shape)
    source, target = tmp_path / "in.npy", tmp_path / "out.npy"
    np.save(source, array)
    options = ["--axes", ",".join(map(str, axes)), "--memory", memory]
    transpose(source, target, *options)
    assert np.array_equal(np.load(target), array.transpose(axes))
    is_same_in_a_pipe = transpose(source, "-", *options) == target.read_bytes()
    assert is_same_in_a_pipe


@pytest.mark.parametrize("memory", ["256K", "8M"])
def test_packed_slabs(tmp_path, memory):
    bits = random_array("u1", (10_001, 9_003)) & 1
    source, target = tmp_path / "in", tmp_path / "out"
    np.packbits(bits, axis=1).tofile(source)
    options = ["--shape", "autox9003", "--dtype", "b1", "--bit-order", "msb", "--memory", memory]
    transpose(source, target, *options)
    assert np.array_equal(np.fromfile(target, "u1"), np.packbits(bits.T, axis=1).ravel())


@pytest.mark.parametrize("memory", ["1M", "8G"])
@pytest.mark.parametrize("k", [1, 2, 3])
def test_rotated_slabs(tmp_path, k, memory):
    image, bits = random_array("u1", (2001, 3001, 3)), random_array("u1", (5001, 4003)) & 1
    source, target = tmp_path / "in", tmp_path / "out"
    options = ["--rotate", str(90 * k), "--memory", memory]
    image.tofile(source)
    transpose(source, target, "--shape", "2001x3001x3", "--dtype", "u8", *options)
    assert np.array_equal(np.fromfile(target, "u1"), np.rot90(image, -k).ravel())
    np.packbits(bits, axis=1).tofile(source)
    transpose(source, target, "--shape=5001x4003", "--dtype=b1", "--bit-order=msb", *options)
    assert np.array_equal(np.fromfile(target, "u1"), np.packbits(np.rot90(bits, -k), 1).ravel())


def test_a_file_larger_than_the_free_memory_of_the_gpu(tmp_path):
    array = random_array("u8", (1_000_003, 210))
    source, target = tmp_path / "in.npy", tmp_path / "out.npy"
    np.save(source, array)
    # What is left must also hold the program's own context.
    left_bytes = 1280 << 20
    assert array.nbytes > left_bytes
    ballast = torch.empty(
        torch.cuda.mem_get_info()[0] - left_bytes, dtype=torch.uint8, device="cuda"
    )
    try:
        transpose(source, target)
    finally:
        del ballast
        torch.cuda.empty_cache()
    assert np.array_equal(np.load(target, "r"), array.T)
