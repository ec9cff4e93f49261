"""The families of cases that survey.py times. All but two are drawn from a seed."""

import csv
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random

from cases import NUMBERS, Case, contiguous_strides

WHOLE_WIDTHS = ["u8", "u16", "f32", "f64"]
# One width in five is odd.
ALL_WIDTHS = WHOLE_WIDTHS * 4 + [f"bytes{width}" for width in (3, 5, 6, 7)]
MB, MIB = 10**6, 1 << 20


@dataclass(frozen=True)
class Family:
    """Some cases, and the percentages that their median and their worst should reach."""

    draw: Callable[[Random], list[Case]]
    median_bar: float
    worst_bar: float

    def cases(self, seed: int) -> list[Case]:
        return [replace(case, bar=self.worst_bar) for case in self.draw(Random(seed))]


def log_uniform(dice: Random, least: float, most: float) -> int:
    return round(math.exp(dice.uniform(math.log(least), math.log(most))))


def elements_in(size_bytes: float, dtype: str) -> float:
    return size_bytes / Case(dtype, (), 0).element_bytes


def random_shape(dice: Random, rank: int, elements: float) -> tuple[int, ...]:
    """Sides from 2 up. Each takes a random share of the logarithm, and the longest what is left."""
    shares = [dice.random() for _ in range(rank)]
    sides = [max(2, round(elements ** (share / sum(shares)))) for share in shares]
    longest = sides.index(max(sides))
    sides[longest] = max(2, round(sides[longest] * elements / math.prod(sides)))
    return tuple(sides)


def matrix(least_bytes: int, most_bytes: int, dice: Random) -> Case:
    """The short side is log-uniform, from 2 to a square's."""
    dtype = dice.choice(ALL_WIDTHS)
    elements = elements_in(dice.uniform(least_bytes, most_bytes), dtype)
    short = log_uniform(dice, 2, math.sqrt(elements))
    sides = (short, int(elements / short))
    return Case(dtype, dice.choice([sides, sides[::-1]]), 0)


def permutation(least_rank: int, most_rank: int, size_bytes: int, dice: Random) -> Case:
    """Any order of the axes but the one that they have."""
    dtype, rank = dice.choice(WHOLE_WIDTHS), dice.randint(least_rank, most_rank)
    order = list(range(rank))
    while order == sorted(order):
        dice.shuffle(order)
    return Case(dtype, random_shape(dice, rank, elements_in(size_bytes, dtype)), 0, tuple(order))


def view(size_bytes: int, dice: Random) -> Case:
    """Part of a larger array, with its axes in any order and some of them flipped.

    An axis may be cropped, which gives the one before it a pitch, and one may have a step.
    """
    dtype, rank = dice.choice(ALL_WIDTHS), dice.randint(2, 4)
    shape = random_shape(dice, rank, elements_in(size_bytes, dtype))
    steps = [1] * rank
    steps[dice.randrange(rank)] = dice.choice([1, 1, 2, 3])
    whole = tuple(
        side * step + dice.choice([0, 0, log_uniform(dice, 1, 1 + side // 4)])
        for side, step in zip(shape, steps, strict=True)
    )
    case = Case(dtype, shape, 0, order=tuple(dice.sample(range(rank), rank)))
    strides = zip(contiguous_strides(whole, case.element_bytes), steps, strict=True)
    flips = tuple(axis for axis in range(rank) if dice.random() < 1 / 3)
    return replace(case, flips=flips, strides=tuple(stride * step for stride, step in strides))


def packed_batch(most_matrices: int, size_bytes: int, dice: Random) -> Case:
    """The count is log-uniform, with each end one time in seven. So is the short side, from 2."""
    count = dice.choice([1, most_matrices] + [log_uniform(dice, 1, most_matrices)] * 5)
    bits = dice.choice([1, 2, 4])
    words = dice.choice(["lsb", "msb"]) + str(dice.choice([8, 8, 8, 8, 8, 16, 32, 64]))
    elements = 8 * size_bytes // (count * bits)
    short, is_tall = log_uniform(dice, 2, math.sqrt(elements)), dice.random() < 0.5

    def with_side(long: int) -> Case:
        shape = (count, long, short) if is_tall else (count, short, long)
        return Case(f"b{bits}", shape, 0, order=(0, 2, 1), words=words)

    # The padding of short rows counts towards the size.
    unpadded = elements // short
    return with_side(max(2, unpadded * size_bytes // with_side(unpadded).copied_bytes))


def ttc57(rival: str, _: Random) -> list[Case]:
    """The same cases for every seed. None should be lost to the rival, if there is one."""
    lines = Path(__file__).with_name("ttc57.tsv").read_text().splitlines()
    cases = []
    for row in csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"):
        shape, order = (
            tuple(map(int, row[k].split(s))) for k, s in [("shape", "x"), ("axes", ",")]
        )
        cases.append(Case("f32", shape, 0, order, lead=1 if rival else 0, rival=rival))
    return cases


def pairs(shape: tuple[int, ...], _: Random) -> list[Case]:
    """Every pair of different types that convert, for every seed."""
    return [
        Case(source, shape, 0, to=target)
        for source in NUMBERS
        for target in NUMBERS
        if source != target and source.startswith("c") == target.startswith("c")
    ]


def many(count: int, draw: Callable[..., Case], *settings: int) -> Callable[[Random], list[Case]]:
    return lambda dice: [draw(*settings, dice) for _ in range(count)]


CPU = {
    "matrices": Family(many(40, matrix, 64 * MIB, 256 * MIB), 65, 40),
    "few-axes": Family(many(50, permutation, 3, 5, 100 * MB), 85, 45),
    "many-axes": Family(many(50, permutation, 6, 12, 100 * MB), 60, 30),
    "views": Family(many(50, view, 100 * MB), 0, 0),
    "packed": Family(many(50, packed_batch, 100_000, 100 * MIB), 0, 0),
    "ttc57": Family(partial(ttc57, "HPTT"), 82, 55),
    "pairs": Family(partial(pairs, (4095, 4097)), 0, 0),
}
GPU = {
    "matrices": Family(many(100, matrix, 128 * MIB, 512 * MIB), 88, 70),
    "few-axes": Family(many(60, permutation, 3, 5, 200 * MB), 93, 70),
    "many-axes": Family(many(60, permutation, 6, 12, 200 * MB), 91, 65),
    "views": Family(many(60, view, 200 * MB), 0, 0),
    "packed": Family(many(50, packed_batch, 200_000, 200 * MIB), 87, 55),
    "ttc57": Family(partial(ttc57, ""), 94, 85),
    "pairs": Family(partial(pairs, (8191, 8193)), 80, 40),
}
