// The kernel that converts at any strides and alignment, for what suits neither tiles nor boxes.
//
//   source                   destination
//   thread 0 ->  a0 a1 ...   A0 B0 C0 ...
//   thread 1 ->  b0 b1 ...   A1 B1 C1 ...
//   thread 2 ->  c0 c1 ...
//
// Each thread converts one number. Threads are numbered along the destination, so their stores
// coalesce.
#pragma once

#include "conversion.cuh"

namespace cornerturn {

template <class W, int BLOCK_THREADS>
struct ConvertElements {
  static constexpr int THREADS = BLOCK_THREADS;
  using Params = Converting<Launch>;
  using Shared = NoShared;

  // A thread's coordinates are the number within the element, the row, and the column.
  static CT_DEVICE void run(const Params& params, Shared&) {
    const Launch& launch = params.plain;
    const Conversion& conversion = params.conversion;
    u64 index = u64(blockIdx.x) * THREADS + threadIdx.x;
    const i64 part = i64(launch.grid[0].take_coordinate(index)) << conversion.is_complex;
    const i64 row = launch.grid[1].take_coordinate(index);
    const i64 col = launch.grid[2].take_coordinate(index);
    const i64 channel = params.channels.coordinate(row, col, index);
    const Matrix matrix = launch.take_matrix(index);
    if (index != 0) return;

    const Axis &rows = matrix.rows, &cols = matrix.cols;
    const u8* from = matrix.src + row * rows.src_stride_bytes + col * cols.src_stride_bytes +
                     part * conversion.from_bytes;
    u8* to = matrix.dst + row * rows.dst_stride_bytes + col * cols.dst_stride_bytes +
             part * conversion.to_bytes;

    const auto factors = Factors<W>::of(conversion, conversion.is_complex, channel);
    W real = read(conversion, from);
    if (conversion.is_complex) {
      W imaginary = read(conversion, from + conversion.from_bytes);
      factors.apply(conversion, real, imaginary);
      write(conversion, to + conversion.to_bytes, imaginary);
    } else {
      real = factors.apply(real);
    }
    write(conversion, to, real);
  }

  static CT_DEVICE W read(const Conversion& conversion, const u8* from) {
    const int bytes = conversion.from_bytes;
    u64 bits = 0;
    if (bytes == 1 || conversion.big_endian || misalignment(from, bytes)) {
#pragma unroll 1
      for (int byte = 0; byte < bytes; ++byte) {
        bits = bits << 8 | load<u8>(from + (conversion.big_endian ? byte : bytes - 1 - byte));
      }
    } else {
      bits = bytes == 2 ? load<u16>(from) : bytes == 4 ? load<u32>(from) : load<u64>(from);
    }
    W value[1];
    if (bytes == 1) {
      widen(conversion.from, NumberBits<1, 1>{u32(bits)}, value);
    } else if (bytes == 2) {
      widen(conversion.from, NumberBits<2, 1>{u32(bits)}, value);
    } else if (bytes == 4 || IS_SAME<W, float>) {
      widen(conversion.from, NumberBits<4, 1>{u32(bits)}, value);
    } else {
      widen(conversion.from, NumberBits<8, 1>{u32(bits), u32(bits >> 32)}, value);
    }
    return value[0];
  }

  static CT_DEVICE void write(const Conversion& conversion, u8* to, W value) {
    const int bytes = conversion.to_bytes;
    const W values[] = {value};
    const u64 bits = bytes == 1   ? narrow<1>(conversion.to, values).dwords[0]
                     : bytes == 2 ? narrow<2>(conversion.to, values).dwords[0]
                     : bytes == 4 ? narrow<4>(conversion.to, values).dwords[0]
                                  : u64(__double_as_longlong(value));
    if (bytes == 1 || misalignment(to, bytes)) {
#pragma unroll 1
      for (int byte = 0; byte < bytes; ++byte) store(to + byte, u8(bits >> 8 * byte));
    } else if (bytes == 2) {
      store(to, u16(bits));
    } else if (bytes == 4) {
      store(to, u32(bits));
    } else {
      store(to, bits);
    }
  }
};

}  // namespace cornerturn
