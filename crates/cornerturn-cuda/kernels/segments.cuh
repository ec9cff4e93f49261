// The index arithmetic of a large rectangle in place. It mirrors the core crate's
// in_place/segments.rs, which has the tests, and docs/in-place.md explains the method.
//
// Everything that can hold a segment is a place. Places are numbered through the scratch and then
// through the matrix:
//
//   scratch                           matrix
//   | cuts | seams | slot 0, 1, ... |   ..| segment 0 | segment 1 | ... |..
//   0      first_seam  first_slot         first_segment                 end
//
// Positions along the long rows count bytes, or elements if each element is a segment.
#pragma once

#include "box_shape.cuh"

namespace cornerturn {

// A tall matrix moves from slots to its final segments, and a wide one from segments to slots.
enum class Direction { ToSegments, ToSlots };

constexpr u32 NO_PLACE = ~0u;

struct Segments {
  u8* matrix;
  u8* scratch;
  u8* before_segments;  // Where place 0 would be, if all were in the matrix.
  u64 segment_bytes;
  Divisor rows;     // The number of long rows.
  Divisor row_len;  // The positions in each.
  u32 shift;        // A segment has 2 to this power positions.
  u32 head;         // The positions before the first whole segment.
  u32 cut_shift;    // There is one cut in each group of 2 to this power segments.
  u32 first_seam;
  u32 first_slot;
  u32 first_segment;
  u32 first_spare;  // The first segment that may hold no slot.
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

  // Where a slot is kept: in its own place, or in the scratch if that place is a cut.
  CT_DEVICE u32 home(u32 slot) const {
    const u32 group = (slot - first_segment) >> cut_shift;
    return group < first_seam && cut(group) == slot ? group : slot;
  }

  // The slot or seam of the segment whose last position is `last`.
  CT_DEVICE u32 slot_of(u64 last) const {
    const u32 row = row_len.divide(last);
    const i64 start = last + 1 - len() - row * row_len.value;
    return row + (start < 0 ? first_seam : first_slot + u32(start >> shift) * u32(rows.value));
  }

  // The whole segment that a slot or seam is for, or NO_PLACE.
  CT_DEVICE u32 segment_of(u32 slot) const {
    const bool is_seam = slot < first_slot;
    u32 k = slot - first_slot;
    const u32 row = is_seam ? slot - first_seam : rows.take_coordinate(k);
    const u64 row_start = row * row_len.value;
    const u32 before = (row_start + len() - 1 - head) >> shift;
    const u32 segment = is_seam ? before - 1 : before + k;
    const u64 segment_end = head + ((u64(segment) + 1) << shift);
    const bool exists = is_seam ? row > 0 && row < u32(rows.value) && segment_end > row_start
                                : segment_end <= row_start + row_len.value;
    return exists ? first_segment + segment : NO_PLACE;
  }

  // The place whose contents move to `place`, or NO_PLACE.
  template <Direction DIRECTION>
  CT_DEVICE u32 source_of(u32 place) const {
    if constexpr (DIRECTION == Direction::ToSegments) {
      const u32 source = home(slot_of(head + (u64(place - first_segment + 1) << shift) - 1));
      return place < first_segment ? NO_PLACE : source;
    } else {
      const u32 source = segment_of(place < first_seam ? cut(place) : place);
      return home(place) == place ? source : NO_PLACE;
    }
  }

  // The candidate with this index, if it holds nothing to keep and so starts a chain; or NO_PLACE.
  template <Direction DIRECTION>
  CT_DEVICE u32 chain_start(u32 index) const {
    if constexpr (DIRECTION == Direction::ToSlots) return index < first_segment ? index : NO_PLACE;
    if (index < first_seam) return cut(index);
    const u32 segment = first_spare + index - first_seam;
    return segment < end && segment_of(segment) == NO_PLACE && home(segment) == segment ? segment
                                                                                        : NO_PLACE;
  }

  // Whether this is the lowest segment of a cycle of two or more, which no chain reaches.
  template <Direction DIRECTION>
  CT_DEVICE bool leads_cycle(u32 segment) const {
    u32 next = segment, steps = 0;
    do {
      next = source_of<DIRECTION>(next), ++steps;
    } while (next > segment && next != NO_PLACE);
    return next == segment && steps > 1;
  }
};

// The map of addresses by which the box kernel reads or writes the long rows between the passes: it
// finds the slot in which the byte for an address waits. A vector that overhangs the matrix still
// lies within a seam, so it cannot fault.
struct InSlots {
  static constexpr bool HAS_ENDS = false;
  const Segments& segments;

  CT_DEVICE u8* operator()(const u8* address) const {
    const u32 within = misalignment(address, segments.len());
    const u32 place =
        segments.home(segments.slot_of(address - segments.matrix + (segments.len() - 1 - within)));
    u8* base = place < segments.first_segment ? segments.scratch : segments.before_segments;
    return base + (u64(place) * segments.len() + within);
  }
};

// What the two passes need beyond the segments. src/launch/params/rectangle.rs mirrors both.
struct PassParams {
  u32* counters;      // The tickets taken, and then the boxes of each band that are loaded.
  u32 nearest_band;   // A band overwrites what was loaded from this many bands before it,
  u32 farthest_band;  // up to this many.
  // The boxes of the first few long rows have slots that lag a whole band further than that.
  u32 far_lagging_boxes;
  u32 end_warps;    // The warps that move the matrix's two ends,
  u32 chain_warps;  // and those that follow chains, for each slice of a segment.
  u32 lane_shift;   // A slice has 2 to this power vectors.
  u32 parks_cuts;   // Whether the launch only copies the cuts to the scratch.
};

struct RectangleLaunch {
  BoxLaunch boxes;
  Segments segments;
  PassParams passes;
};

static_assert(sizeof(Segments) + sizeof(PassParams) == 152,
              "rectangle.rs must change with this file");

}  // namespace cornerturn
