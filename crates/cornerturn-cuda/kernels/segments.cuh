// The index arithmetic of two passes in place. docs/in-place.md explains the method, and
// src/launch/in_place/places.rs sizes it.
//
// Everything that can hold a segment is a place. Places are numbered through the scratch and then
// through the array:
//
//   scratch                           array
//   | cuts | seams | slot 0, 1, ... |   ..| segment 0 | segment 1 | ... |..
//   0      first_seam  first_slot         first_segment                 end
//
// The result's segments get slots in the order in which the bands begin them. Slots that the
// scratch has no room for lie in the array's segments, in the order in which the bands empty them.
//
// Positions along the long rows count bytes, or elements if each element is a segment.
#pragma once

#include "box_shape.cuh"

namespace cornerturn {

constexpr u32 NO_PLACE = ~0u;

// The long rows of the source or of the result, which the bands advance along side by side.
//
// This puts their whole segments in order: the first of every row, then the second, and so on.
// Within such a round, the rows take turns by how far into them their segments start. Those offsets
// repeat with a period that is a power of two, so the rows of all whole periods are sorted by
// arithmetic. The few other rows all come before them, or all after.
struct LongRows {
  Divisor count;
  Divisor len;       // The positions in each.
  Divisor periods;   // The whole periods, or 1 if there are none.
  u32 sorted;        // The rows that they have.
  u32 first_sorted;  // The first turn of those rows,
  u32 first_other;   // and of the others.
  u32 period_shift;  // A period has 2 to this power rows,
  u32 offset_shift;  // and their offsets differ by multiples of 2 to this power.
  u32 inverse;       // This many rows on, modulo the period, the offset is one such step lower.

  CT_DEVICE u32 turn_of(u32 row, u32 offset) const {
    const u32 among_sorted = (offset >> offset_shift) * u32(periods.value) + (row >> period_shift);
    return row < sorted ? first_sorted + among_sorted : first_other + (row - sorted);
  }

  // The reverse, given the offset of row 0.
  CT_DEVICE u32 row_of(u32 turn, u32 head) const {
    u32 steps = turn - first_sorted;
    const bool is_sorted = steps < sorted;
    const u32 period = periods.take_coordinate(steps);
    const u32 in_period = ((head >> offset_shift) - steps) * inverse & ((1u << period_shift) - 1);
    return is_sorted ? period << period_shift | in_period : sorted + (turn - first_other);
  }
};

struct Segments {
  u8* array;
  u8* scratch;
  u8* before_segments;  // Where place 0 would be, if all were in the array.
  u64 segment_bytes;
  LongRows src_rows;
  LongRows dst_rows;
  u32 shift;      // A segment has 2 to this power positions.
  u32 head;       // The positions before the first whole segment.
  u32 cut_shift;  // There is one cut in each group of 2 to this power segments.
  u32 first_seam;
  u32 first_slot;
  u32 first_segment;
  u32 first_spare;  // The first of the source's segments, in their order, that may hold no slot.
  u32 end;

  CT_DEVICE u32 len() const { return 1u << shift; }

  CT_DEVICE u8* address(u32 place) const {
    return (place < first_segment ? scratch : before_segments) + place * segment_bytes;
  }

  // The segment that is the cut of a group. A hash keeps cuts out of step with any permutation.
  CT_DEVICE u32 cut(u32 group) const {
    const u32 hash = group * 0x9E3779B1u;
    return first_segment + (group << cut_shift) + ((hash ^ hash >> 15) & ((1u << cut_shift) - 1));
  }

  // Where the slot for a place is kept: there, or in the scratch if that place is a cut.
  CT_DEVICE u32 home(u32 place) const {
    const u32 group = (place - first_segment) >> cut_shift;
    return (group < first_seam) & (cut(group) == place) ? group : place;
  }

  CT_DEVICE u64 start_of(u32 segment) const {
    return head + u64(segment - first_segment) * len();
  }

  // The first segment that starts within a long row, and how far into it.
  struct RowStart {
    u32 segment;
    u32 offset;
  };

  CT_DEVICE RowStart row_start(const LongRows& rows, u32 row) const {
    const u64 rounded = multiply_add(row, rows.len.value, len() - 1 - head);
    return {first_segment + __funnelshift_r(rounded, rounded >> 32, shift),
            ~u32(rounded) & (len() - 1)};
  }

  // The segment that has this index in the order of some long rows. If CHECKED, it is NO_PLACE
  // where the row has no such whole segment.
  template <bool CHECKED>
  CT_DEVICE u32 segment_at(const LongRows& rows, u32 index) const {
    const RowStart first = row_start(rows, rows.row_of(rows.count.take_coordinate(index), head));
    const bool is_missing = CHECKED && first.offset + u64(index + 1) * len() > rows.len.value;
    return is_missing ? NO_PLACE : first.segment + index;
  }

  // The place in which a segment of the result waits, which may be the partial one at either end.
  // It counts for the row in which it ends. A side with one long row has its segments in order.
  CT_DEVICE u32 waiting_place(u32 segment) const {
    u32 slot = first_slot + (segment - first_segment);
    if (u32(dst_rows.count.value) > 1) {
      const u32 row = dst_rows.len.divide(start_of(segment + 1) - 1);
      const RowStart first = row_start(dst_rows, row);
      const u32 in_order = (segment - first.segment) * u32(dst_rows.count.value) +
                           dst_rows.turn_of(row, first.offset);
      slot = segment < first.segment ? first_seam + row : first_slot + in_order;
    } else if (segment - first_segment >= end - first_segment) {
      slot = first_seam + (segment == end);
    }
    if (u32(src_rows.count.value) > 1) {
      const u32 emptied = segment_at<false>(src_rows, slot - first_segment);
      slot = slot < first_segment ? slot : emptied;
    }
    return home(slot);
  }

  // The place whose contents move to `place`, or NO_PLACE.
  CT_DEVICE u32 source_of(u32 place) const {
    const u32 source = waiting_place(place);
    return place < first_segment ? NO_PLACE : source;
  }

  // The candidate with this index, if it holds nothing to keep and so starts a chain; or NO_PLACE.
  // The candidates are the cuts, the segments that straddle two long rows of the source, and those
  // that the bands empty last.
  CT_DEVICE u32 chain_start(u32 index) const {
    if (index < first_seam) return cut(index);
    const u32 row = index - first_seam + 1;
    u32 segment;
    if (row < u32(src_rows.count.value)) {
      const RowStart first = row_start(src_rows, row);
      segment = first.segment - 1;
      if (first.offset == 0 || segment >= end) return NO_PLACE;
    } else {
      const u32 spare = first_spare + (row - u32(src_rows.count.value));
      if (segment_at<true>(dst_rows, first_segment - first_slot + spare) != NO_PLACE) {
        return NO_PLACE;
      }
      segment = segment_at<true>(src_rows, spare);
    }
    return home(segment) == segment ? segment : NO_PLACE;
  }

  // Whether this is the lowest segment of a cycle of two or more, which no chain reaches.
  CT_DEVICE bool leads_cycle(u32 segment) const {
    u32 next = segment, steps = 0;
    do {
      next = source_of(next), ++steps;
    } while (next > segment && next != NO_PLACE);
    return next == segment && steps > 1;
  }
};

// The map of addresses by which the box kernel writes the result between the passes: it finds the
// slot in which the byte for an address waits.
struct InSlots {
  const Segments& segments;

  CT_DEVICE u8* operator()(const u8* address) const {
    const u32 within = misalignment(address, segments.len());
    const u64 distance = address - segments.before_segments;
    const u32 place =
        segments.waiting_place(__funnelshift_r(distance, distance >> 32, segments.shift));
    u8* base = place < segments.first_segment ? segments.scratch : segments.before_segments;
    return base + (u64(place) * segments.len() + within);
  }
};

// What the two passes need beyond the segments. src/launch/params/passes.rs mirrors this file.
struct PassParams {
  u32* counters;       // The tickets taken, and then the boxes of each band that are loaded.
  u32 nearest_band;    // A band overwrites what was loaded from this many bands before it,
  u32 farthest_band;   // up to this many.
  u32 end_warps;       // The warps that move the array's two ends,
  u32 chain_warps;     // those that follow chains, for each slice of a segment,
  u32 search_warps;    // and those that search for cycles.
  u32 search_spacing;  // From the segment that a lane searches to the next lane's: 1, or that many.
  u32 lane_shift;      // A slice has 2 to this power vectors.
  u32 parks_cuts;      // Whether the launch only copies the cuts to the scratch.
};

struct PassLaunch {
  BoxLaunch boxes;
  Segments segments;
  PassParams passes;
};

static_assert(sizeof(Segments) + sizeof(PassParams) == 296, "passes.rs must change with this file");

}  // namespace cornerturn
