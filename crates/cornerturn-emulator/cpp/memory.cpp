// Allocating and mapping memory, and finding the accesses to it that race.
#include "memory.h"

#include <sys/mman.h>

#include <cstring>
#include <vector>

#include "capture.h"

namespace emulator {

const size_t memory_bytes = setting("EMULATED_MEMORY_BYTES", 2ll << 30);

namespace {

enum PointerAttribute {
  MEMORY_TYPE = 2,
  IS_MANAGED = 8,
  ORDINAL = 9,
  RANGE_START = 11,
  RANGE_SIZE = 12,
  ACCESS_FLAGS = 16,
  MAPPING_SIZE = 18,
  MAPPING_START = 19,
};

struct Access {
  Step step;
  Use use;
};

// What cuMemAlloc or cuMemMap gave memory to. Races are found for a whole allocation, not by byte.
struct Allocation {
  uintptr_t start;
  size_t bytes;
  bool is_accessible = true;
  std::vector<Access> accesses = {};  // Those that later ones could race with.
};

std::map<uintptr_t, Allocation> allocations;
std::map<uintptr_t, size_t> reserved_ranges;
size_t allocated_bytes;

// The allocations that the running work has used, which are few.
std::vector<std::pair<Allocation*, Use>> touched;

Allocation* find_allocation(uintptr_t address) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return nullptr;
  Allocation& before = (--found)->second;
  return address - before.start < before.bytes ? &before : nullptr;
}

// The start and size of the range that cuMemAddressReserve gave around an address, or zeros.
std::pair<uintptr_t, size_t> find_reserved_range(uintptr_t address) {
  for (const auto& [start, bytes] : reserved_ranges) {
    if (address - start < bytes) return {start, bytes};
  }
  return {};
}

// Finds the allocation of an address, and notes this use of it.
Allocation* touch_allocation(uintptr_t address, Use use) {
  for (auto& [allocation, strongest] : touched) {
    if (address - allocation->start >= allocation->bytes) continue;
    strongest = std::max(strongest, use);
    return allocation;
  }
  Allocation* found = find_allocation(address);
  if (found) touched.emplace_back(found, use);
  return found;
}

Result free_allocation(void* address) {
  const auto found = allocations.find(reinterpret_cast<uintptr_t>(address));
  if (found == allocations.end()) return INVALID_VALUE;
  const auto& accesses = found->second.accesses;
  activity.early_frees += std::any_of(accesses.begin(), accesses.end(),
                                      [](const Access& last) { return !last.step.is_awaited(); });
  allocated_bytes -= found->second.bytes;
  allocations.erase(found);
  return std::free(address), --activity.live_handles, SUCCESS;
}

}  // namespace

bool touch_another(uintptr_t start, uintptr_t end, Use use) {
  if (end < start) return false;
  // Mappings may lie side by side, and one copy may cover several.
  for (uintptr_t address = start; address < end;) {
    const Allocation* allocation = touch_allocation(address, use);
    if (!allocation || !allocation->is_accessible) return false;
    address = allocation->start + allocation->bytes;
    last_touched[int(use)] = {allocation->start, address};
  }
  return true;
}

bool finish_step(const Step& step, const Clock& before) {
  bool is_ordered = true;
  for (const auto& [allocation, use] : touched) {
    std::vector<Access> kept = {{step, use}};
    for (const Access& earlier : allocation->accesses) {
      const bool is_after = before.is_after(earlier.step);
      is_ordered &= is_after || (use == Use::Read && earlier.use == Use::Read);
      if (!earlier.step.is_awaited() && (!is_after || use < earlier.use)) kept.push_back(earlier);
    }
    allocation->accesses = kept;
  }
  touched.clear();
  last_touched[0] = last_touched[1] = {};
  return is_ordered;
}

extern "C" {

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  ENTER_CONTEXT;
  return *free = memory_bytes - allocated_bytes, *total = memory_bytes, SUCCESS;
}

int cuMemAlloc_v2(void** address, size_t bytes) {
  ENTER_UNSAFE_FOR_CAPTURE;
  if (bytes == 0) return INVALID_VALUE;
  if (bytes > memory_bytes - allocated_bytes || posix_memalign(address, 256, bytes)) {
    return OUT_OF_MEMORY;
  }
  std::memset(*address, 0xCD, bytes);
  const uintptr_t start = reinterpret_cast<uintptr_t>(*address);
  allocations[start] = {start, bytes};
  allocated_bytes += bytes;
  return ++activity.allocations, ++activity.live_handles, SUCCESS;
}

// Like NVIDIA's driver, this first waits for all work.
int cuMemFree_v2(void* address) {
  ENTER_UNSAFE_FOR_CAPTURE;
  ++activity.waits;
  all_work.await();
  return free_allocation(address);
}

// The stream is taken to be idle, so the host must have waited for the uses of the memory.
int cuMemFreeAsync(void* address, void*) {
  ENTER_UNSAFE_FOR_CAPTURE;
  return free_allocation(address);
}

int cuMemAllocHost_v2(void** address, size_t bytes) {
  ENTER_UNSAFE_FOR_CAPTURE;
  if (bytes == 0) return INVALID_VALUE;
  if (posix_memalign(address, 4096, bytes)) return OUT_OF_MEMORY;
  return std::memset(*address, 0xCD, bytes), ++activity.live_handles, SUCCESS;
}

int cuMemFreeHost(void* address) {
  ENTER_UNSAFE_FOR_CAPTURE;
  return std::free(address), --activity.live_handles, SUCCESS;
}

// Virtual memory, as much as the tests need. It is never unmapped.
int cuMemAddressReserve(void** address, size_t bytes, size_t, void*, uint64_t) {
  ENTER;
  *address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*address == MAP_FAILED) return OUT_OF_MEMORY;
  return reserved_ranges[reinterpret_cast<uintptr_t>(*address)] = bytes, SUCCESS;
}

int cuMemCreate(uint64_t* handle, size_t, const void*, uint64_t) { return *handle = 1, SUCCESS; }

int cuMemMap(uintptr_t start, size_t bytes, size_t, uint64_t, uint64_t) {
  ENTER;
  if (find_reserved_range(start).second == 0 || find_allocation(start)) return INVALID_VALUE;
  return allocations[start] = {start, bytes, false}, SUCCESS;
}

int cuMemSetAccess(uintptr_t start, size_t, const void*, size_t) {
  ENTER;
  Allocation* found = find_allocation(start);
  return found ? (found->is_accessible = true, SUCCESS) : INVALID_VALUE;
}

int cuPointerGetAttribute(unsigned* value, int name, uintptr_t address) {
  ENTER_CONTEXT;
  const Allocation* found = find_allocation(address);
  if (!found || name != ACCESS_FLAGS) return INVALID_VALUE;
  return *value = found->is_accessible ? 3 : 0, SUCCESS;
}

// All memory is the first GPU's.
int cuPointerGetAttributes(unsigned count, int* names, void** values, uintptr_t address) {
  ENTER;
  const Allocation* found = find_allocation(address);
  const auto mapping =
      found ? std::pair(found->start, found->bytes) : std::pair<uintptr_t, size_t>();
  const auto reserved = find_reserved_range(address);
  const auto range = reserved.second > 0 ? reserved : mapping;
  for (unsigned i = 0; i < count; ++i) {
    switch (names[i]) {
      case MEMORY_TYPE: *static_cast<unsigned*>(values[i]) = found ? 2 : 0; break;
      case IS_MANAGED: *static_cast<unsigned*>(values[i]) = 0; break;
      case ORDINAL: *static_cast<int*>(values[i]) = found ? 0 : -2; break;
      case RANGE_START: *static_cast<uintptr_t*>(values[i]) = range.first; break;
      case RANGE_SIZE: *static_cast<size_t*>(values[i]) = range.second; break;
      case MAPPING_START: *static_cast<uintptr_t*>(values[i]) = mapping.first; break;
      case MAPPING_SIZE: *static_cast<size_t*>(values[i]) = mapping.second; break;
      default: return INVALID_VALUE;
    }
  }
  return SUCCESS;
}

}  // extern "C"

}  // namespace emulator
