// Copying a packed box between a buffer and its image in shared memory.
#pragma once

#include "memory.cuh"
#include "packed_box_shape.cuh"

namespace cornerturn {

// The rows that one box has in one buffer. `Byte` is const for the source.
template <class Byte, class Unit, int THREADS>
struct BoxRows {
  Image image;
  Byte* first;
  u32 row_bytes;
  u32 rows;
  u32 matrices;

  // Where the first row is in shared memory.
  CT_DEVICE u32 shared_bytes() const {
    const bool has_vectors = image.pieces != Pieces::Units;
    return image.shared_start_bytes + (has_vectors ? misalignment(first, VECTOR_BYTES) : 0);
  }

  // A thread's share of a run: every THREADSth aligned vector, and at most one of the bytes before
  // and after those. Each warp's vectors start on 128 bytes, so that no two write the same sector.
  struct Share {
    u32 vector_bytes;
    u32 vectors_end_bytes;
    u32 byte;
    bool has_byte;
  };

  CT_DEVICE Share share_of_run() const {
    const u32 bytes =
        (matrices - 1) * image.shared_stride_bytes + (rows - 1) * image.shared_pitch_bytes +
        row_bytes;
    const u32 to_vector = -misalignment(first, VECTOR_BYTES) & (VECTOR_BYTES - 1);
    const u32 head = to_vector < bytes ? to_vector : bytes;
    const u32 middle = (bytes - head) / VECTOR_BYTES * VECTOR_BYTES;
    const u32 skipped = misalignment(first + head, 128) / VECTOR_BYTES;
    const u32 vector = threadIdx.x - skipped + (threadIdx.x < skipped ? THREADS : 0);
    const u32 byte = threadIdx.x < head ? threadIdx.x : threadIdx.x + middle;
    return {head + vector * VECTOR_BYTES, head + middle, byte, byte < bytes};
  }

  // Calls `copy` with the address of each of this thread's units, and its offset in the image.
  template <class Copy>
  CT_DEVICE void for_each_unit(Copy copy) const {
    const SmallDivisor units = SmallDivisor::of(row_bytes / sizeof(Unit));
    const SmallDivisor matrix_rows = SmallDivisor::of(rows);
#pragma unroll 2
    for (u32 unit = threadIdx.x; unit < matrices * rows * units.value; unit += THREADS) {
      const u32 box_row = units.divide(unit), matrix = matrix_rows.divide(box_row);
      const u32 row = box_row - matrix * rows;
      const u32 along = (unit - box_row * units.value) * sizeof(Unit);
      copy(first + matrix * image.stride_bytes + row * image.pitch_bytes + along,
           matrix * image.shared_stride_bytes + row * image.shared_pitch_bytes + along);
    }
  }

  // Copies the rows to shared memory, with LOADS vectors in flight for each thread. Nothing outside
  // the run or the rows is read.
  template <int LOADS>
  CT_DEVICE void load_to(u8* shared) const {
    u8* to = shared + shared_bytes();
    if (image.pieces == Pieces::Units) {
      return for_each_unit([&](const u8* from, u32 offset) {
        *reinterpret_cast<Unit*>(to + offset) = load<Unit, Access::InPlace>(from);
      });
    }
    constexpr u32 STEP_BYTES = THREADS * VECTOR_BYTES;
    const Share share = share_of_run();
    const u8 byte = share.has_byte ? load<u8, Access::InPlace>(first + share.byte) : 0;
#pragma unroll 1
    for (u32 at = share.vector_bytes; at < share.vectors_end_bytes; at += LOADS * STEP_BYTES) {
      const u32 left_bytes = share.vectors_end_bytes - at;
      const u8* from = first + at;
      Vector vectors[LOADS];
#pragma unroll
      for (u32 i = 0; i < LOADS; ++i) {
        if (i * STEP_BYTES >= left_bytes) continue;
        vectors[i] = load<Vector, Access::InPlace>(from + i * STEP_BYTES);
      }
#pragma unroll
      for (u32 i = 0; i < LOADS; ++i) {
        if (i * STEP_BYTES >= left_bytes) continue;
        *reinterpret_cast<Vector*>(to + at + i * STEP_BYTES) = vectors[i];
      }
    }
    if (share.has_byte) to[share.byte] = byte;
  }

  // Copies the rows from shared memory. If the box shares a halo with the one above or below, that
  // end of each row is trimmed to the sector boundary within the halo.
  CT_DEVICE void store_from(const u8* shared, bool trims_start, bool trims_end) const {
    const u8* from = shared + shared_bytes();
    if (image.pieces == Pieces::Units) {
      return for_each_unit(
          [&](u8* to, u32 offset) { store(to, *reinterpret_cast<const Unit*>(from + offset)); });
    }
    if (image.pieces == Pieces::Rows) return store_rows(from, trims_start, trims_end);
    const Share share = share_of_run();
#pragma unroll 1
    for (u32 at = share.vector_bytes; at < share.vectors_end_bytes; at += THREADS * VECTOR_BYTES) {
      store(first + at, *reinterpret_cast<const Vector*>(from + at));
    }
    if (share.has_byte) store(first + share.byte, from[share.byte]);
  }

  // A thread stores a whole sector of a row at a time, with the one beside it. The bytes of a row
  // that are in no whole vector then take a thread each.
  CT_DEVICE void store_rows(const u8* from, bool trims_start, bool trims_end) const {
    const int skipped = trims_start ? SECTOR_BYTES : 0;
    const int sectors =
        (row_bytes - skipped + (trims_end ? 1 : 2) * SECTOR_BYTES - 1) / SECTOR_BYTES;
    const SmallDivisor vectors = SmallDivisor::of(sectors * (SECTOR_BYTES / VECTOR_BYTES));
#pragma unroll 2
    for (u32 vector = threadIdx.x; vector < rows * vectors.value; vector += THREADS) {
      const u32 row = vectors.divide(vector), along = (vector - row * vectors.value) * VECTOR_BYTES;
      u8* to = first + row * image.pitch_bytes;
      const int at = skipped + along - misalignment(to, SECTOR_BYTES);
      const int needed = trims_end ? SECTOR_BYTES - along % SECTOR_BYTES : VECTOR_BYTES;
      if (at >= 0 && at + needed <= int(row_bytes)) {
        store(to + at,
              *reinterpret_cast<const Vector*>(from + (row * image.shared_pitch_bytes + at)));
      }
    }

    if ((misalignment(first, VECTOR_BYTES) | image.pitch_bytes | row_bytes) % VECTOR_BYTES == 0) {
      return;
    }
    if (trims_start && trims_end) return;
    const int byte = threadIdx.x % VECTOR_BYTES;
#pragma unroll 1
    for (u32 row = threadIdx.x / VECTOR_BYTES; row < rows; row += THREADS / VECTOR_BYTES) {
      u8* to = first + row * image.pitch_bytes;
      const u8* bytes = from + row * image.shared_pitch_bytes;
      const int head = -misalignment(to, VECTOR_BYTES) & (VECTOR_BYTES - 1);
      const int in_last = row_bytes - misalignment(to + row_bytes, VECTOR_BYTES) + byte;
      if (!trims_start && byte < head && byte < int(row_bytes)) store(to + byte, bytes[byte]);
      if (!trims_end && in_last >= head && in_last < int(row_bytes)) {
        store(to + in_last, bytes[in_last]);
      }
    }
  }
};

}  // namespace cornerturn
