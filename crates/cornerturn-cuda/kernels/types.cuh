// The types that all kernels share. Kernels include no system header, so NVRTC alone builds them.
//
// Beside the glossary in docs/architecture.md, the kernels use three sizes:
//
//   dword   4 bytes: one register, and the width of a bank of shared memory
//   vector  16 bytes: the most that a thread loads or stores with one instruction
//   unit    what a thread of the kernel in question moves at a time, from a byte up to a vector
#pragma once

#define CT_DEVICE __device__ __forceinline__

namespace cornerturn {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i64 = long long;

// Consecutive dwords, aligned so that one instruction can move them if COUNT is a power of two.
template <int COUNT>
struct alignas(4 * (COUNT & -COUNT)) Dwords {
  u32 dwords[COUNT];
};
constexpr int VECTOR_BYTES = 16;
using Vector = Dwords<VECTOR_BYTES / 4>;

// Device memory is written in sectors. Writing part of one costs a read as well.
constexpr int SECTOR_BYTES = 32;

// The threads that execute an instruction together. Each of them is a lane.
constexpr int WARP = 32;

// Whether the kernel that loads some memory also writes it, which rules out the read-only cache.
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

// How elements narrower than a byte lie in a row. Both fields are 0 for other elements.
//
// Kernels always turn packed elements as if the lowest bits came first. The index of an element
// counted that way is its position. Any other bit order or word size only changes which source row
// is read for a position, and which destination row is written for one.
struct Packing {
  u32 position_mask;  // Element `i` is in position `i ^ position_mask`.
  u32 word_mask;      // Rows are padded to a multiple of `word_mask + 1` elements.
};

// One source matrix, and where its transpose goes.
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

// The nearest multiple of `alignment` at or below `pointer`.
CT_DEVICE const u8* aligned_down(const u8* pointer, int alignment) {
  return reinterpret_cast<const u8*>(reinterpret_cast<u64>(pointer) & ~u64(alignment - 1));
}

}  // namespace cornerturn
