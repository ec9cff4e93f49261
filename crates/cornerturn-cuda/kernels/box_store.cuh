// Storing a box: each aligned vector of the destination's runs is gathered from shared memory, a
// unit at a time.
#pragma once

#include "box_shape.cuh"
#include "memory.cuh"
#include "registers.cuh"

namespace cornerturn {

// Where one box goes.
struct BoxTarget {
  u8* first;         // The address of its first element.
  u32 first_offset;  // That element in shared memory.
  RunSize runs;
  bool trims_start;  // Whether the box before stores each run up to a sector boundary,
  bool trims_end;    // and whether the box after stores its end, from a sector boundary.
  bool is_ragged;    // Whether any run starts or ends within a vector.

  CT_DEVICE BoxTarget(const BoxShape& box, const u8* src, u8* dst)
      : first(dst),
        first_offset(misalignment(src + box.lowest_bytes, VECTOR_BYTES) + box.first_shared_bytes),
        runs(box.dst_runs),
        trims_start(false),
        trims_end(false),
        is_ragged(box.is_ragged) {}
};

// The part of one destination run that this box stores.
struct Window {
  u8* run;         // The start of the whole run in the destination,
  u32 run_offset;  // and in shared memory.
  int start;       // These three are in bytes from the start of the run.
  int first_vector;
  int end;

  CT_DEVICE Window(const BoxShape& box, const BoxTarget& target, u32 index) {
    const Walk::Offsets offsets =
        box.dst_walk.at(index, {target.first_offset, reinterpret_cast<i64>(target.first)});
    run = reinterpret_cast<u8*>(offsets.global), run_offset = offsets.shared;
    const u32 address = offsets.global;
    const u32 skipped = target.trims_start ? box.halo_bytes : VECTOR_BYTES - 1;
    first_vector =
        ((address + skipped) & -(target.trims_start ? SECTOR_BYTES : VECTOR_BYTES)) - address;
    start = target.trims_start ? first_vector : 0;
    end = ((address + target.runs.bytes) & -(target.trims_end ? SECTOR_BYTES : 1)) - address;
  }
};

// Gathers the vector that starts `along` bytes into a destination run. If CLIPPED, it may reach
// past the window's end, and repeats the last unit there so as to stay within shared memory.
template <class Unit, bool CLIPPED, class Shared>
CT_DEVICE Vector gather_vector(const BoxShape& box, const Window& window, u32 along,
                               Shared& shared) {
  constexpr int PER_DWORD = 4 / sizeof(Unit), COUNT = 4 * PER_DWORD;
  const u32 last = window.end / sizeof(Unit) - 1;
  u32 index[COUNT], offsets[COUNT];
  i64 unused[COUNT] = {};
#pragma unroll
  for (int i = 0; i < COUNT; ++i) {
    index[i] = along / sizeof(Unit) + i, offsets[i] = window.run_offset;
    if (CLIPPED && index[i] > last) index[i] = last;
  }
  box.in_run.add(index, offsets, unused);
  if (box.swizzle_mask != 0) {
#pragma unroll
    for (int i = 0; i < COUNT; ++i) offsets[i] ^= box.swizzle_key(offsets[i]);
  }
  Vector vector;
#pragma unroll
  for (int dword = 0; dword < 4; ++dword) {
    u32 units[PER_DWORD];
#pragma unroll
    for (int i = 0; i < PER_DWORD; ++i) {
      units[i] = shared.template at<Unit>(offsets[dword * PER_DWORD + i]);
    }
    if constexpr (PER_DWORD == 4) {
      vector.dwords[dword] =
          __byte_perm(units[1] * 256 + units[0], units[3] * 256 + units[2], 0x5410);
    } else {
      vector.dwords[dword] =
          PER_DWORD == 2 ? __byte_perm(units[0], units[PER_DWORD - 1], 0x5410) : units[0];
    }
  }
  return vector;
}

// If `wanted`, and `bytes` allow it, stores a Scalar from the front of `vector` and advances past
// it.
template <class Unit, class Scalar>
CT_DEVICE void store_scalar(bool wanted, u8*& to, int& bytes, Vector& vector) {
  constexpr int SIZE = sizeof(Scalar);
  if (SIZE < sizeof(Unit) || !wanted || bytes < SIZE) return;
  const u32* dwords = vector.dwords;
  store(to, Scalar(u64(dwords[1]) << 32 | dwords[0]));
  to += SIZE, bytes -= SIZE;
  const u32 rest[] = {dwords[0], dwords[1], dwords[2], dwords[3], 0, 0, 0};
  vector = funnel<4>(rest + SIZE / 4, SIZE % 4);
}

// Stores the first `bytes` of `vector` with the fewest aligned stores. They must not cross a
// 16-byte boundary.
template <class Unit>
CT_DEVICE void store_partial(u8* to, int bytes, Vector vector) {
  store_scalar<Unit, u8>(misalignment(to, 2), to, bytes, vector);
  store_scalar<Unit, u16>(misalignment(to, 4), to, bytes, vector);
  store_scalar<Unit, u32>(misalignment(to, 8), to, bytes, vector);
  store_scalar<Unit, u64>(true, to, bytes, vector);
  store_scalar<Unit, u32>(true, to, bytes, vector);
  store_scalar<Unit, u16>(true, to, bytes, vector);
  store_scalar<Unit, u8>(true, to, bytes, vector);
}

// Stores a box from shared memory. `map` translates the address of each vector.
template <class Unit, int THREADS, class Shared, class Map>
CT_DEVICE void store_box(const BoxShape& box, const BoxTarget& target, Shared& shared,
                         const Map& map) {
  const bool is_inner = target.trims_start && target.trims_end;
  const SmallDivisor vectors = is_inner ? box.dst_vectors[0] : box.dst_vectors[1];
#pragma unroll 1
  for (u32 index = threadIdx.x; index < target.runs.count * vectors.value; index += THREADS) {
    const u32 run = vectors.divide(index);
    const Window window(box, target, run);
    const int along = window.first_vector + (index - run * vectors.value) * VECTOR_BYTES;
    if (along + VECTOR_BYTES > window.end) continue;
    store(map(window.run + u32(along)), gather_vector<Unit, false>(box, window, along, shared));
  }
  if (is_inner || !target.is_ragged) return;

  // Two threads for each run store what it has before its first whole vector and after its last.
#pragma unroll 1
  for (u32 index = threadIdx.x; index < 2 * target.runs.count; index += THREADS) {
    const Window window(box, target, index / 2);
    const int head_end = at_most(window.first_vector, window.end);
    const int along =
        index % 2 ? head_end + (window.end - head_end) / VECTOR_BYTES * VECTOR_BYTES : window.start;
    const int bytes = (index % 2 ? window.end : head_end) - along;
    if (bytes <= 0) continue;
    store_partial<Unit>(map(window.run + along), bytes,
                        gather_vector<Unit, true>(box, window, along, shared));
  }
}

}  // namespace cornerturn
