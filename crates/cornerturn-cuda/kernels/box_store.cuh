// The second half of a box kernel: aligned chunks of the destination's runs, gathered unit by unit.
#pragma once

#include "box_shape.cuh"
#include "memory.cuh"
#include "registers.cuh"

namespace cornerturn {

// Where one box goes.
struct BoxTarget {
  u8* first;         // The place of its first element.
  u32 first_offset;  // That element in shared memory.
  Runs runs;
  bool cut_start;  // Whether the box before supplies its runs up to a sector boundary,
  bool cut_end;    // and the box after from one.
  bool is_ragged;

  CT_DEVICE BoxTarget(const BoxShape& box, const u8* src, u8* dst)
      : first(dst),
        first_offset(misalignment(src + box.lowest_bytes, CHUNK_BYTES) + box.first_shared_bytes),
        runs(box.dst_runs),
        cut_start(false),
        cut_end(false),
        is_ragged(box.is_ragged) {}
};

// The bytes of one destination run that its box writes.
struct Window {
  u8* run;
  u32 run_offset;
  int start;
  int first_chunk;
  int end;

  CT_DEVICE Window(const BoxShape& box, const BoxTarget& target, u32 index) {
    const Walk::Offsets offsets =
        box.dst_walk.at(index, {target.first_offset, reinterpret_cast<i64>(target.first)});
    run = reinterpret_cast<u8*>(offsets.global), run_offset = offsets.shared;
    const u32 address = offsets.global;
    const u32 skipped = target.cut_start ? box.halo_bytes : CHUNK_BYTES - 1;
    first_chunk =
        ((address + skipped) & -(target.cut_start ? SECTOR_BYTES : CHUNK_BYTES)) - address;
    start = target.cut_start ? first_chunk : 0;
    end = ((address + target.runs.bytes) & -(target.cut_end ? SECTOR_BYTES : 1)) - address;
  }
};

// The chunk that starts this many bytes along a destination run. If `CLIPPED`, units past `end` are
// any that exist.
template <class Unit, bool CLIPPED, class Shared>
CT_DEVICE Chunk gather_chunk(const BoxShape& box, const Window& window, u32 along, Shared& shared) {
  constexpr int PER_WORD = 4 / sizeof(Unit), COUNT = 4 * PER_WORD;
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
  Chunk chunk;
#pragma unroll
  for (int word = 0; word < 4; ++word) {
    u32 units[PER_WORD];
#pragma unroll
    for (int i = 0; i < PER_WORD; ++i)
      units[i] = shared.template at<Unit>(offsets[word * PER_WORD + i]);
    if constexpr (PER_WORD == 4) {
      chunk.words[word] = __byte_perm(units[1] * 256 + units[0], units[3] * 256 + units[2], 0x5410);
    } else {
      chunk.words[word] =
          PER_WORD == 2 ? __byte_perm(units[0], units[PER_WORD - 1], 0x5410) : units[0];
    }
  }
  return chunk;
}

// Stores a `Piece` from the front of `chunk` if `wanted`, and moves the rest up.
template <class Unit, class Piece>
CT_DEVICE void store_piece(bool wanted, u8*& to, int& bytes, Chunk& chunk) {
  constexpr int SIZE = sizeof(Piece);
  if (SIZE < sizeof(Unit) || !wanted || bytes < SIZE) return;
  const u32* words = chunk.words;
  store(to, Piece(u64(words[1]) << 32 | words[0]));
  to += SIZE, bytes -= SIZE;
  const u32 rest[] = {words[0], words[1], words[2], words[3], 0, 0, 0};
  chunk = funnel<4>(rest + SIZE / 4, SIZE % 4);
}

// Stores the first bytes of `chunk` within one aligned chunk, in the fewest aligned pieces.
template <class Unit>
CT_DEVICE void store_part(u8* to, int bytes, Chunk chunk) {
  store_piece<Unit, u8>(misalignment(to, 2), to, bytes, chunk);
  store_piece<Unit, u16>(misalignment(to, 4), to, bytes, chunk);
  store_piece<Unit, u32>(misalignment(to, 8), to, bytes, chunk);
  store_piece<Unit, u64>(true, to, bytes, chunk);
  store_piece<Unit, u32>(true, to, bytes, chunk);
  store_piece<Unit, u16>(true, to, bytes, chunk);
  store_piece<Unit, u8>(true, to, bytes, chunk);
}

// Stores a box. `map` finds where each chunk really goes.
template <class Unit, int THREADS, class Shared, class Map>
CT_DEVICE void store_box(const BoxShape& box, const BoxTarget& target, Shared& shared,
                         const Map& map) {
  const bool is_inner = target.cut_start && target.cut_end;
  const SmallDivisor chunks = is_inner ? box.dst_chunks[0] : box.dst_chunks[1];
#pragma unroll 1
  for (u32 index = threadIdx.x; index < target.runs.count * chunks.value; index += THREADS) {
    const u32 run = chunks.divide(index);
    const Window window(box, target, run);
    const int along = window.first_chunk + (index - run * chunks.value) * CHUNK_BYTES;
    if (along + CHUNK_BYTES > window.end) continue;
    store(map(window.run + u32(along)), gather_chunk<Unit, false>(box, window, along, shared));
  }
  if (is_inner || !target.is_ragged) return;

  // What each run has before its first whole chunk, and after its last.
#pragma unroll 1
  for (u32 index = threadIdx.x; index < 2 * target.runs.count; index += THREADS) {
    const Window window(box, target, index / 2);
    const int head_end = at_most(window.first_chunk, window.end);
    const int along =
        index % 2 ? head_end + (window.end - head_end) / CHUNK_BYTES * CHUNK_BYTES : window.start;
    const int bytes = (index % 2 ? window.end : head_end) - along;
    if (bytes <= 0) continue;
    store_part<Unit>(map(window.run + along), bytes,
                     gather_chunk<Unit, true>(box, window, along, shared));
  }
}

}  // namespace cornerturn
