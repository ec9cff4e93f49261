// What a converting kernel is told beside its launch: the types, the scale and the offset, and
// where the channels are. src/launch/params/ mirrors this file.
#pragma once

#include "box_shape.cuh"
#include "memory.cuh"
#include "numbers.cuh"

namespace cornerturn {

constexpr int MOST_HOST_VALUES = 16;

// The values of a scale or an offset. An absent scale is 1, and an absent offset is -0.
struct Factor {
  const u8* on_device;  // Null if they are in `from_host`.
  i64 first;            // Channel `c` has value number `first + c * step`.
  int step;             // 0 if all channels share one value.
  u32 is_f64;           // Whether they are doubles, as those from the host are, and not floats.
  Dwords<2> from_host[MOST_HOST_VALUES];

  // Reading a value takes two steps, so that the loads of a scale and an offset can be in flight
  // together.
  CT_DEVICE Dwords<2> load_bits(i64 index) const {
    if (!on_device) return from_host[index];
    const u8* from = on_device + (is_f64 ? 8 : 4) * index;
    return {load<u32>(from), is_f64 ? load<u32>(from + 4) : 0};
  }

  template <class W>
  CT_DEVICE W value(Dwords<2> bits) const {
    const u32 low = bits.dwords[0], high = bits.dwords[1];
    return is_f64 ? W(__longlong_as_double(u64(high) << 32 | low)) : W(__uint_as_float(low));
  }
};

struct Conversion {
  Number from, to;
  u32 from_bytes, to_bytes;  // The widths of those, and so of a complex number's parts.
  u32 is_complex, big_endian, conj, has_scale;
  Factor scale, offset;
};

// The channels of a box, whose table starts with that of its first element. A position counts along
// the channel axis or, if that is fused with others, through the numbers of them all.
struct BoxChannels {
  Starts positions;  // Of the first element of each box along that axis.
  u32 last;          // The index of the last such box.
  u32 is_in_run;     // Whether the channel changes within a destination run, and not between runs.
  Divisor positions_in_channel;
  SmallDivisor stride;  // The numbers of a run, or else the runs, from one channel to the next.
  SmallDivisor count;   // After this many channels, a box starts again with its first.
};

// Which axis of a launch has the channels.
struct Channels {
  enum Axis : u32 { NONE, ROWS, COLS, BATCH } axis;
  u32 is_reversed;              // Whether the launch walks it from its last channel.
  Divisor len;                  // 1 if there is no such axis.
  Divisor matrices_in_channel;  // If it is in the batch, the matrices that one step along it spans.
  BoxChannels box;

  // The coordinate along it. `matrix` is the index that `Launch::take_matrix` is given.
  template <class Index>
  CT_DEVICE i64 coordinate(i64 row, i64 col, Index matrix) const {
    if (axis == ROWS) return row;
    if (axis == COLS) return is_reversed ? len.value - 1 - col : col;
    matrix = matrices_in_channel.divide(matrix);
    return len.take_coordinate(matrix);
  }
};

static_assert(sizeof(Conversion) == 336 && sizeof(Channels) == 120,
              "src/launch/params/ must change with this file");

// The parameter of a converting kernel, which ends with that of the plain one.
template <class Plain>
struct Converting {
  Conversion conversion;
  Channels channels;
  Plain plain;
};

// The scale and the offset of a channel, or else the two parts of a complex scale.
template <class W>
struct alignas(2 * sizeof(W)) Factors {
  W first, second;

  static CT_DEVICE Factors of(const Conversion& conversion, bool is_complex, i64 channel) {
    const Factor &first = conversion.scale, &second = is_complex ? first : conversion.offset;
    const Dwords<2> bits[] = {
        first.load_bits(is_complex ? 0 : first.first + channel * first.step),
        second.load_bits(is_complex ? 1 : second.first + channel * second.step)};
    return {first.value<W>(bits[0]), second.value<W>(bits[1])};
  }

  // A scale of 1 and an offset of -0 leave every number as it is, both zeros included.
  CT_DEVICE W apply(W value) const { return add(multiply(value, first), second); }

  // No complex scale leaves infinities as they are, so an absent one is skipped.
  CT_DEVICE void apply(const Conversion& conversion, W& real, W& imaginary) const {
    const W a = real, b = conversion.conj ? -imaginary : imaginary;
    real = conversion.has_scale ? add(multiply(a, first), -multiply(b, second)) : a;
    imaginary = conversion.has_scale ? add(multiply(a, second), multiply(b, first)) : b;
  }
};

}  // namespace cornerturn
