// The index arithmetic of a large rectangle in place: the mirror of the core crate's
// in_place/blocks.rs, which explains it and tests it.
#pragma once

#include "box_shape.cuh"

namespace cornerturn {

enum class Direction { ToBlocks, ToSlots };

constexpr u32 NO_PLACE = ~0u;

struct Blocks {
  u8* matrix;
  u8* scratch;
  u8* before_blocks;  // Where place 0 would be, if all were in the matrix.
  u64 block_bytes;
  Divisor rows;
  Divisor row_len;
  u32 shift;
  u32 head;
  u32 cut_shift;
  u32 first_seam;
  u32 first_slot;
  u32 first_block;
  u32 first_spare;
  u32 end;

  CT_DEVICE u32 len() const { return 1u << shift; }

  CT_DEVICE u8* address(u32 place) const {
    return (place < first_block ? scratch : before_blocks) + place * block_bytes;
  }

  CT_DEVICE u32 cut(u32 group) const {
    const u32 hash = group * 0x9E3779B1u;
    return first_block + (group << cut_shift) + ((hash ^ hash >> 15) & ((1u << cut_shift) - 1));
  }

  CT_DEVICE u32 home(u32 slot) const {
    const u32 group = (slot - first_block) >> cut_shift;
    return group < first_seam && cut(group) == slot ? group : slot;
  }

  CT_DEVICE u32 slot_of(u64 last) const {
    const u32 row = row_len.divide(last);
    const i64 start = last + 1 - len() - row * row_len.value;
    return row + (start < 0 ? first_seam : first_slot + u32(start >> shift) * u32(rows.value));
  }

  CT_DEVICE u32 block_of(u32 slot) const {
    const bool is_seam = slot < first_slot;
    u32 k = slot - first_slot;
    const u32 row = is_seam ? slot - first_seam : rows.take_digit(k);
    const u64 row_start = row * row_len.value;
    const u32 before = (row_start + len() - 1 - head) >> shift;
    const u32 block = is_seam ? before - 1 : before + k;
    const u64 block_end = head + ((u64(block) + 1) << shift);
    const bool exists = is_seam ? row > 0 && row < u32(rows.value) && block_end > row_start
                                : block_end <= row_start + row_len.value;
    return exists ? first_block + block : NO_PLACE;
  }

  template <Direction DIRECTION>
  CT_DEVICE u32 source_of(u32 place) const {
    if constexpr (DIRECTION == Direction::ToBlocks) {
      const u32 source = home(slot_of(head + (u64(place - first_block + 1) << shift) - 1));
      return place < first_block ? NO_PLACE : source;
    } else {
      const u32 source = block_of(place < first_seam ? cut(place) : place);
      return home(place) == place ? source : NO_PLACE;
    }
  }

  template <Direction DIRECTION>
  CT_DEVICE u32 chain_start(u32 index) const {
    if constexpr (DIRECTION == Direction::ToSlots) return index < first_block ? index : NO_PLACE;
    if (index < first_seam) return cut(index);
    const u32 block = first_spare + index - first_seam;
    return block < end && block_of(block) == NO_PLACE && home(block) == block ? block : NO_PLACE;
  }

  template <Direction DIRECTION>
  CT_DEVICE bool leads_cycle(u32 block) const {
    u32 next = block, steps = 0;
    do {
      next = source_of<DIRECTION>(next), ++steps;
    } while (next > block && next != NO_PLACE);
    return next == block && steps > 1;
  }
};

// For the long rows between the passes: finds where the bytes for an address are waiting. A chunk
// that reaches outside the matrix is still within its seam.
struct InSlots {
  static constexpr bool HAS_ENDS = false;
  const Blocks& blocks;

  CT_DEVICE u8* operator()(const u8* address) const {
    const u32 within = misalignment(address, blocks.len());
    const u32 place =
        blocks.home(blocks.slot_of(address - blocks.matrix + (blocks.len() - 1 - within)));
    u8* base = place < blocks.first_block ? blocks.scratch : blocks.before_blocks;
    return base + (u64(place) * blocks.len() + within);
  }
};

// What the two passes need beyond their blocks; src/launch/in_place/params.rs mirrors it.
struct Passes {
  u32* counters;      // The tickets taken, and then the boxes of each band that are loaded.
  u32 nearest_band;   // A band overwrites what was loaded from this many bands before it,
  u32 farthest_band;  // up to this many.
  u32 end_warps;      // The warps that move the matrix's two ends,
  u32 chain_warps;    // and those that follow chains, for each slice of a block.
  u32 lane_shift;     // A slice has 2 to this power chunks.
  u32 parks_cuts;     // Whether to copy the cuts to the scratch, instead of all that.
};

struct RectangleLaunch {
  BoxLaunch boxes;
  Blocks blocks;
  Passes passes;
};

static_assert(sizeof(Blocks) + sizeof(Passes) == 144, "params.rs must change with this file");

}  // namespace cornerturn
