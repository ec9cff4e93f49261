// What a converting kernel is told beside its launch: the types, the scale and the offset, and
// which axis has the channels. src/launch/params/conversion.rs mirrors this file.
#pragma once

#include "launch.cuh"
#include "memory.cuh"
#include "numbers.cuh"

namespace cornerturn {

constexpr int MOST_HOST_VALUES = 16;

// The values of a scale or an offset. An absent scale is 1, and an absent offset is -0.
struct Factor {
  const u8* on_device;  // Null if they are in `from_host`.
  i64 first;            // Channel `c` has value number `first + c * step`.
  int step;             // 0 if all channels share one value.
  u32 is_f64;           // Whether those on the device are doubles, and not floats.
  double from_host[MOST_HOST_VALUES];

  template <class W>
  CT_DEVICE W at(i64 channel) const {
    return value<W>(first + channel * step);
  }

  // Values 0 and 1 of a complex scale are its real and its imaginary part.
  template <class W>
  CT_DEVICE W value(i64 index) const {
    if (!on_device) return W(from_host[index]);
    if (is_f64) return W(__longlong_as_double(load<u64>(on_device + 8 * index)));
    return __uint_as_float(load<u32>(on_device + 4 * index));
  }
};

enum class ChannelAxis : u32 { None, Rows, Cols, Batch };

struct Conversion {
  Number from, to;
  u32 from_bytes, to_bytes;  // The widths of those, and so of a complex number's parts.
  u32 is_complex, big_endian, conj, has_scale, has_offset;
  ChannelAxis channel_axis;
  Divisor matrices_in_channel;  // If it is in the batch: the matrices that one step along it spans,
  Divisor channels;             // and its length.
  Factor scale, offset;

  // The channel of an element. `matrix` is the index that `Launch::take_matrix` is given.
  template <class Index>
  CT_DEVICE i64 channel(i64 row, i64 col, Index matrix) const {
    if (channel_axis == ChannelAxis::Rows) return row;
    if (channel_axis == ChannelAxis::Cols) return col;
    matrix = matrices_in_channel.divide(matrix);
    return channels.take_coordinate(matrix);
  }
};

static_assert(sizeof(Conversion) == 392, "src/launch/params/ must change with this file");

// The parameter of a converting kernel: the conversion, and then that of any other kernel.
template <class Plain>
struct Converting {
  Conversion conversion;
  Plain plain;
};

}  // namespace cornerturn
