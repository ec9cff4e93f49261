"""What happens to each piece on its way to the result: its axes, its flips and its conversion."""

from dataclasses import dataclass
from typing import Any, Self

import numpy
from numpy.typing import NDArray

from cornerturn._adapter import Shape
from cornerturn._conversions import Conversion, describe, numpy_dtype
from cornerturn._libraries import NUMPY
from cornerturn._native import result_axes
from cornerturn._stored.store import Index, Store
from cornerturn._types import Axes, Flip, Numbers


@dataclass(frozen=True)
class Turn:
    axes: list[int]
    flip: list[int]
    conversion: Conversion | None
    shape: Shape
    """That of the whole result."""
    dtype: numpy.dtype[Any]
    """That of the result, in either byte order."""

    @classmethod
    def checked(cls, src: Store, axes: Axes, flip: Flip, numbers: Numbers) -> Self:
        """Refuses what `transpose` would refuse for an array like `src`."""
        order, flipped = result_axes(axes, flip, len(src.shape))
        shape = tuple(src.shape[axis] for axis in order)
        dtype, scale, offset, conj = numbers
        if dtype is not None:
            # The byte order is that of dst, whichever this has.
            dtype = numpy_dtype(dtype).newbyteorder("=")
            dtype = None if dtype == src.dtype.newbyteorder("=") else dtype
        conversion = describe(
            None, numpy.empty(0, src.dtype), True, shape, dtype, scale, offset, conj
        )
        return cls(order, flipped, conversion, shape, conversion.dtype if conversion else src.dtype)

    def apply(self, piece: NDArray[Any], in_result: Index) -> NDArray[Any]:
        """Makes that part of the result from the elements of the source that it takes."""
        conversion = self.conversion
        if conversion is None:
            return NUMPY.transpose(piece, self.axes, self.flip, None, 1)
        axis = conversion.channel_axis

        def of_piece(values: NDArray[Any] | None) -> NDArray[Any] | None:
            if values is None or axis is None or values.size == 1:
                return None if values is None else values.reshape(())
            return values[in_result[axis]].reshape(-1, *[1] * (len(self.shape) - 1 - axis))

        numbers = self.dtype, of_piece(conversion.scale), of_piece(conversion.offset), False
        return NUMPY.convert(piece, self.axes, self.flip, numbers, None, 1)
