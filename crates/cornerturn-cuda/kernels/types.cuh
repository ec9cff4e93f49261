// The types that all kernels share. Kernels include no system header, so NVRTC alone builds them.
#pragma once

#define CT_DEVICE __device__ __forceinline__

namespace cornerturn {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// What one thread moves with one instruction. A chunk is the most that it can.
template <int COUNT>
struct alignas(4 * (COUNT & -COUNT)) Words {
  u32 words[COUNT];
};
constexpr int CHUNK_BYTES = 16;
using Chunk = Words<CHUNK_BYTES / 4>;

// Device memory is written in sectors. Writing part of one costs a read as well.
constexpr int SECTOR_BYTES = 32;

constexpr int WARP = 32;

// Whether the kernel that loads some memory also writes it.
enum class Access { ReadOnly, InPlace };

template <class A, class B>
constexpr bool IS_SAME = false;
template <class A>
constexpr bool IS_SAME<A, A> = true;

// One axis of a matrix, as both buffers see it.
struct Axis {
  i64 len;
  i64 src_stride_bytes;
  i64 dst_stride_bytes;
};

// How elements narrower than a byte lie in a row. Both are 0 for other elements.
struct Packing {
  u32 flip;       // Element `i` is in position `i ^ flip`, counting from the lowest bit.
  u32 word_mask;  // Rows are padded to a multiple of `word_mask + 1` elements.
};

// One source matrix and the place for its transpose.
struct Matrix {
  const u8* src;
  u8* dst;
  Axis rows;
  Axis cols;
  Packing packing;
};

// `value`, or `limit` if that is less. Sizes within a tile are then 32-bit arithmetic.
CT_DEVICE constexpr int at_most(i64 value, int limit) { return value < limit ? int(value) : limit; }

CT_DEVICE constexpr int round_up(int value, int step) { return (value + step - 1) / step * step; }

// How far `pointer` is past a multiple of the power of two `alignment`.
CT_DEVICE int misalignment(const void* pointer, int alignment) {
  return int(reinterpret_cast<u64>(pointer) & u64(alignment - 1));
}

// That multiple.
CT_DEVICE const u8* aligned_down(const u8* pointer, int alignment) {
  return reinterpret_cast<const u8*>(reinterpret_cast<u64>(pointer) & ~u64(alignment - 1));
}

}  // namespace cornerturn
