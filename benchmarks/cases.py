"""What a benchmark times: one case, and where its elements are in the two buffers."""

import math
from dataclasses import dataclass, replace

WIDTHS = {"u8": 1, "u16": 2, "f16": 2, "f32": 4, "f64": 8}
WIDTHS |= {"i8": 1, "e4m3": 1, "e5m2": 1, "i16": 2, "bf16": 2, "i32": 4, "c64": 8, "c128": 16}
# The types that convert, with the names that NumPy and PyTorch have for them.
NUMBERS = {"u8": "uint8", "i8": "int8", "u16": "uint16", "i16": "int16", "i32": "int32"}
NUMBERS |= {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}
NUMBERS |= {
    "e4m3": "float8_e4m3fn",
    "e5m2": "float8_e5m2",
    "c64": "complex64",
    "c128": "complex128",
}

OURS = "cornerturn"
# Two engines that are not peers: another build of cornerturn, and this one with no flips.
BASELINE, PLAIN = "baseline", "plain transpose"


def contiguous_strides(shape: tuple[int, ...], element_bytes: int) -> tuple[int, ...]:
    return tuple(element_bytes * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Case:
    """An array to time, and the percentage of a copy's speed that cornerturn should reach."""

    dtype: str
    shape: tuple[int, ...]
    bar: float
    # The order of the result's axes; reversed if empty. A packed batch has (0, 2, 1).
    order: tuple[int, ...] = ()
    # The axes of the result that run backwards.
    flips: tuple[int, ...] = ()
    # The source's strides, which are positive; empty if it is contiguous.
    strides: tuple[int, ...] = ()
    # The bit order and the word of packed elements, such as "msb32"; empty for the usual ones.
    words: str = ""
    in_place: bool = False
    # The distance in bytes between the rows of a square in place; 0 if they are contiguous.
    pitch: int = 0
    threads: int = 1
    # The instruction set to force on cornerturn, if any.
    level: str = ""
    # How many times as fast as its rival it should be; 0 if that is not asked.
    lead: float = 0
    # The engine that `lead` is about; the best peer if empty.
    rival: str = ""
    # The type that a contiguous array is converted to, if any, and what else is done to it. A
    # complex scale is its two parts.
    to: str = ""
    scale: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()
    channel_axis: int | None = None
    conj: bool = False

    @property
    def axes(self) -> tuple[int, ...]:
        return self.order or tuple(reversed(range(len(self.shape))))

    @property
    def result_shape(self) -> tuple[int, ...]:
        return tuple(self.shape[axis] for axis in self.axes)

    @property
    def is_plain(self) -> bool:
        """Whether this is just the transpose of one contiguous matrix."""
        return self.axes == (1, 0) and not self.flips and not self.strides

    @property
    def plain(self) -> "Case":
        """The plain transpose of the same matrix."""
        return replace(self, order=(), flips=())

    @property
    def packed_bits(self) -> int:
        """The width of a packed element, or 0."""
        return {"b1": 1, "b2": 2, "b4": 4}.get(self.dtype, 0)

    @property
    def msb_first(self) -> bool:
        return self.words.startswith("msb")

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
        """The width of an element, or of a word of packed ones."""
        if self.packed_bits:
            return int(self.words[3:] or 8) // 8
        return self.channels[0] if self.channels else WIDTHS[self.dtype]

    @property
    def dst_element_bytes(self) -> int:
        return WIDTHS[self.to] if self.to else self.element_bytes

    def stored_shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """One of the two shapes, with packed rows counted in words."""
        per_word = 8 * self.element_bytes // self.packed_bits if self.packed_bits else 1
        return (*shape[:-1], -(-shape[-1] // per_word))

    @property
    def src_strides(self) -> tuple[int, ...]:
        return self.strides or contiguous_strides(self.stored_shape(self.shape), self.element_bytes)

    @property
    def dst_strides(self) -> tuple[int, ...]:
        return contiguous_strides(self.stored_shape(self.result_shape), self.dst_element_bytes)

    @property
    def src_bytes(self) -> int:
        """From the source's first byte to its last, with any gaps."""
        axes = zip(self.stored_shape(self.shape), self.src_strides, strict=True)
        return self.element_bytes + sum((side - 1) * stride for side, stride in axes)

    @property
    def dst_bytes(self) -> int:
        return math.prod(self.stored_shape(self.result_shape)) * self.dst_element_bytes

    @property
    def copied_bytes(self) -> int:
        """The size of the copy beside which it is timed. Padding or types make sides differ."""
        sides_differ = self.packed_bits or self.to
        return (self.src_bytes + self.dst_bytes) // 2 if sides_differ else self.dst_bytes

    def __str__(self) -> str:
        def listed(name: str, numbers: tuple[int, ...]) -> str:
            return f"{name} {','.join(map(str, numbers))}" if numbers else ""

        notes = [
            f"{self.dtype} {'x'.join(map(str, self.shape))}",
            f"to {self.to}" if self.to else "",
            "conjugated" if self.conj else "",
            "normalised" if self.offset else "scaled" if self.scale else "",
            listed("axes", self.order),
            listed("flip", self.flips),
            listed("strides", self.strides),
            self.words,
            f"pitch {self.pitch}" if self.pitch else "",
            "in place" if self.in_place else "",
            self.level,
            f"{self.threads} threads" if self.threads > 1 else "",
        ]
        return ", ".join(filter(None, notes))


def orientations(rows: int, cols: int) -> list[Case]:
    """All eight of images of 1, 3 and 4 channels, each within a tenth of the plain transpose."""
    return [
        Case(dtype, (rows, cols), bar=0, order=order, flips=flips, lead=0.9, rival=PLAIN)
        for dtype in ("u8", "bytes3", "bytes4")
        for order in ((1, 0), (0, 1))
        for flips in ((), (0,), (1,), (0, 1))
    ]


def normalised(case: Case, channel_axis: int) -> Case:
    """The same, with RGB bytes brought to the mean and the deviation of ImageNet's pictures."""
    means, deviations = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
    scale = tuple(1 / (255 * deviation) for deviation in deviations)
    offset = tuple(-mean / deviation for mean, deviation in zip(means, deviations, strict=True))
    return replace(case, scale=scale, offset=offset, channel_axis=channel_axis)
