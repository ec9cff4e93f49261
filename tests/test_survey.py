"""The cases that the survey draws, and its check of their results."""

import numpy as np
import pytest

import families
from cases import Case
from samples import sampler


@pytest.mark.parametrize(("name", "ranks"), [("few-axes", (3, 5)), ("many-axes", (6, 12))])
def test_random_permutations_have_the_stated_axes_and_size(name, ranks):
    cases = families.GPU[name].cases(1)
    assert cases == families.GPU[name].cases(1) != families.GPU[name].cases(2)
    assert (min(len(c.shape) for c in cases), max(len(c.shape) for c in cases)) == ranks
    for case in cases:
        assert min(case.shape) >= 2
        assert case.order != tuple(sorted(case.order))
        assert case.dst_bytes == pytest.approx(200e6, rel=0.15)


def test_packed_batches_have_the_stated_counts_and_size():
    cases = families.GPU["packed"].cases(1)
    assert (min(c.shape[0] for c in cases), max(c.shape[0] for c in cases)) == (1, 200_000)
    assert [c.copied_bytes for c in cases] == pytest.approx([200 << 20] * 50, rel=0.2)


def test_the_ttc_benchmark_is_whole():
    assert len(set(families.CPU["ttc57"].cases(1))) == 57


def assert_only_this_result_passes(case, src, dst):
    is_right = sampler(case, 1 << 12, src.take, dst.take)
    assert is_right()
    for at in (0, len(dst) // 2, -1):
        dst[at] ^= 0xFF
        assert not is_right()
        dst[at] ^= 0xFF


def test_samples_judge_a_flipped_view():
    whole = np.random.default_rng(1).integers(256, size=(4, 10, 9, 3), dtype=np.uint8)
    view = whole[:, ::2, :7]
    case = Case("bytes3", view.shape[:3], 0, (2, 0, 1), flips=(0, 2), strides=view.strides[:3])
    result = np.flip(view.transpose(2, 0, 1, 3), (0, 2))
    assert_only_this_result_passes(case, whole.ravel(), result.flatten())


@pytest.mark.parametrize(("words", "order"), [("lsb8", "little"), ("msb8", "big")])
def test_samples_judge_a_packed_batch(words, order):
    bits = np.random.default_rng(1).integers(2, size=(3, 11, 21), dtype=np.uint8)
    src, dst = (np.packbits(side, 2, order).flatten() for side in (bits, bits.swapaxes(1, 2)))
    assert_only_this_result_passes(Case("b1", bits.shape, 0, (0, 2, 1), words=words), src, dst)
