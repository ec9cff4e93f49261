"""What a benchmark times: one case, and the seeded sweep of random ones."""

import math
import random
from dataclasses import dataclass

WIDTHS = {"u8": 1, "f16": 2, "f32": 4, "f64": 8}


@dataclass(frozen=True)
class Case:
    """An array to time, and the percentage of a copy's speed that cornerturn should reach."""

    dtype: str
    shape: tuple[int, ...]
    bar: float
    # The order of the result's axes; reversed if empty.
    order: tuple[int, ...] = ()
    in_place: bool = False
    # The distance in bytes between the rows of a square in place; 0 if they are contiguous.
    pitch: int = 0
    threads: int = 1
    # How many times as fast as the best peer it should be; 0 if that is not asked.
    lead: float = 0

    @property
    def axes(self) -> tuple[int, ...]:
        return self.order or tuple(reversed(range(len(self.shape))))

    @property
    def result_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def packed_bits(self) -> int:
        """The width of a packed element, or 0."""
        return {"b1": 1, "b2": 2, "b4": 4}.get(self.dtype, 0)

    @property
    def channels(self) -> tuple[int, ...]:
        """The last axis with which an array of bytes holds `bytesN` elements; empty for others."""
        return (int(self.dtype.removeprefix("bytes")),) if self.dtype.startswith("bytes") else ()

    @property
    def array_axes(self) -> tuple[int, ...]:
        """The permutation of such an array."""
        return self.axes + (len(self.shape),) * len(self.channels)

    @property
    def element_bytes(self) -> int:
        return self.channels[0] if self.channels else WIDTHS[self.dtype]

    def __str__(self) -> str:
        notes = [
            f"{self.dtype} {'x'.join(map(str, self.shape))}",
            f"axes {''.join(map(str, self.order))}" if self.order else "",
            f"pitch {self.pitch}" if self.pitch else "",
            "in place" if self.in_place else "",
            f"{self.threads} threads" if self.threads > 1 else "",
        ]
        return ", ".join(filter(None, notes))


@dataclass(frozen=True)
class Sweep:
    """Random matrices, and the percentages that their median and their worst should reach."""

    count: int
    least_mib: int
    most_mib: int
    median_bar: float
    worst_bar: float

    def cases(self, seed: int) -> list[Case]:
        """The aspect is log-uniform, from a side of 2 to a square. One width in five is odd."""
        dice = random.Random(seed)
        cases = []
        for _ in range(self.count):
            dtype = dice.choice([*WIDTHS] * 4 + [f"bytes{width}" for width in (3, 5, 6, 7)])
            size = dice.uniform(self.least_mib, self.most_mib) * 2**20
            elements = size / Case(dtype, (), 0).element_bytes
            short = int(math.exp(dice.uniform(math.log(2), math.log(elements) / 2)))
            sides = (max(short, 2), int(elements / max(short, 2)))
            cases.append(Case(dtype, dice.choice([sides, sides[::-1]]), self.worst_bar))
        return cases
