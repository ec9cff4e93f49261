// The real kernels, compiled for the host: CUDA's built-ins in plain C++, and then the source.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "block.h"
#include "memory.h"

#define __device__
#define __forceinline__ inline
#define threadIdx emulator::thread_index
#define blockIdx emulator::block_index
#define QUOTED(text) #text
#define NUMERAL(number) QUOTED(number)
#define sync_first_threads(threads) emulator::barrier(__FILE__ ":" NUMERAL(__LINE__), threads)
#define __syncthreads() sync_first_threads(emulator::ALL_THREADS)
#define __ffs __builtin_ffs
using std::max, std::min;

static uint32_t __shfl_down_sync(uint32_t mask, uint32_t value, unsigned distance) {
  if (mask != ~0u) emulator::fault("only whole-warp shuffles are emulated");
  return emulator::shuffle_down(value, distance);
}

static uint32_t __ballot_sync(uint32_t mask, bool vote) {
  if (mask != ~0u) emulator::fault("only whole-warp ballots are emulated");
  return emulator::ballot(vote);
}

static uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selectors) {
  const uint64_t bytes = uint64_t(high) << 32 | low;
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i) result |= (bytes >> 8 * (selectors >> 4 * i & 7) & 0xFF) << 8 * i;
  return result;
}

static uint32_t __funnelshift_r(uint32_t low, uint32_t high, uint32_t bits) {
  return uint32_t((uint64_t(high) << 32 | low) >> bits % 32);
}

template <class To, class From>
static To same_bits(From from) {
  To to;
  return std::memcpy(&to, &from, sizeof to), to;
}
#define __uint_as_float same_bits<float>
#define __float_as_uint same_bits<uint32_t>
#define __longlong_as_double same_bits<double>
#define __double_as_longlong same_bits<int64_t>

// The result goes through memory, so that the host's compiler cannot fuse it into a later sum.
template <class Float>
static Float rounded(Float value) {
  const volatile Float stored = value;
  return stored;
}
static float __fmul_rn(float a, float b) { return rounded(a * b); }
static float __fadd_rn(float a, float b) { return rounded(a + b); }
static double __dmul_rn(double a, double b) { return rounded(a * b); }
static double __dadd_rn(double a, double b) { return rounded(a + b); }

static int __double2int_rn(double value) {
  if (std::isnan(value)) return INT32_MIN;
  return int(std::nearbyint(std::clamp(value, double(INT32_MIN), double(INT32_MAX))));
}
static int __float2int_rn(float value) { return std::isnan(value) ? 0 : __double2int_rn(value); }

static float __double2float_rz(double value) {
  const float nearest = float(value);
  return std::fabs(nearest) > std::fabs(value) ? std::nextafter(nearest, 0.0f) : nearest;
}

// These two stand in for PTX in numbers.cuh. The last bit of a half is worth at least 2^-24.
static float half_to_float(uint16_t half) {
  const int exponent = half >> 10 & 31, mantissa = half & 1023;
  const float magnitude = exponent == 31 ? (mantissa ? NAN : INFINITY)
                          : exponent == 0 ? std::ldexp(mantissa, -24)
                                          : std::ldexp(1024 + mantissa, exponent - 25);
  return half >> 15 ? -magnitude : magnitude;
}
static uint16_t nearest_half(float value) {
  if (std::isnan(value)) return 0x7FFF;
  const double magnitude = min(std::fabs(value), 65536.0f);
  const int exponent = max(std::ilogb(magnitude), -14);
  const int steps = int(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
  return std::signbit(value) << 15 | (((exponent + 14) << 10) + steps);
}

// Only `divide_small` calls this. A CPU is slow with subnormal floats, so the product is taken of
// their bits, which count steps of 2^-149.
static float __fmul_rz(float subnormal, float factor) {
  const uint32_t units = __float_as_uint(subnormal);
  const uint32_t product = uint32_t(units * double(factor));
  if ((units | product) >> 23) emulator::fault("only subnormal products are emulated");
  return __uint_as_float(product);
}

static uint32_t __umulhi(uint32_t a, uint32_t b) { return uint32_t(uint64_t(a) * b >> 32); }
static uint64_t __umul64hi(uint64_t a, uint64_t b) { return uint64_t(__uint128_t(a) * b >> 64); }

// This stands in for memory.cuh, whose include guard it defines, and checks every access.
#define CORNERTURN_MEMORY_CUH
#include "types.cuh"
namespace cornerturn {

static void check_access(const void* address, size_t bytes, emulator::Use use) {
  if (reinterpret_cast<uintptr_t>(address) % bytes) emulator::fault("a misaligned access");
  if (!emulator::touch(address, bytes, use)) emulator::fault("an access outside any allocation");
}

template <class Unit, Access = Access::ReadOnly>
Unit load(const unsigned char* from) {
  check_access(from, sizeof(Unit), emulator::Use::Read);
  if (emulator::is_done_loading) emulator::fault("a load after the block counted itself as loaded");
  return *reinterpret_cast<const Unit*>(from);
}

template <class Unit>
void store(unsigned char* to, Unit unit) {
  check_access(to, sizeof(Unit), emulator::Use::Write);
  if (!emulator::is_deferred) *reinterpret_cast<Unit*>(to) = unit;
}

static u32* checked(u32* counter) {
  return check_access(counter, sizeof(u32), emulator::Use::Write), counter;
}
static u32 take_ticket(u32* counter) { return emulator::take_ticket(checked(counter)); }
static void count_loaded(u32* counter) { emulator::count_loaded(checked(counter)); }
static void await_count(u32* counter, u32 count) { emulator::await_count(checked(counter), count); }

}  // namespace cornerturn

#include "instances.cuh"

namespace emulator {

template <class Type>
static Kernel describe(const char* name) {
  using Params = typename Type::Params;
  using Shared = typename Type::Shared;
  return {name, Type::THREADS, sizeof(Params), sizeof(Shared), [](const void* param, void* shared) {
            Type::run(*static_cast<const Params*>(param), *static_cast<Shared*>(shared));
          }};
}

const Kernel* find_kernel(const char* name) {
#define DESCRIBE(kernel) describe<cornerturn::kernel>(#kernel),
  static const Kernel kernels[] = {CORNERTURN_FOR_EACH_KERNEL(DESCRIBE)};
  for (const Kernel& kernel : kernels) {
    if (std::strcmp(kernel.name, name) == 0) return &kernel;
  }
  return nullptr;
}

}  // namespace emulator
