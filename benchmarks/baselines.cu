// The textbook kernels, for gpu.py to time cornerturn against.
#include <cstddef>

namespace {

// The start of the one in engines.py.
struct Call {
  const void* src;
  void* dst;
  size_t rows, cols, element_bytes, threads;
  cudaStream_t stream;
  size_t packed_bits;
  bool msb_first;
  size_t pitch_bytes;
};

// One thread for each element: loads coalesce, and stores do not.
struct PerElement {
  static constexpr unsigned SIDE = 16, THREADS_DOWN = 16;

  template <class T>
  static __device__ void run(const T* __restrict__ src, T* __restrict__ dst, size_t rows, size_t cols) {
    const size_t row = blockIdx.y * SIDE + threadIdx.y, col = blockIdx.x * SIDE + threadIdx.x;
    if (row < rows && col < cols) dst[col * rows + row] = src[row * cols + col];
  }
};

// A 32x32 tile in padded shared memory, with four elements for each thread.
struct SharedTile {
  static constexpr unsigned SIDE = 32, THREADS_DOWN = 8;

  template <class T>
  static __device__ void run(const T* __restrict__ src, T* __restrict__ dst, size_t rows, size_t cols) {
    __shared__ T tile[SIDE][SIDE + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
    const size_t top = blockIdx.y * SIDE, left = blockIdx.x * SIDE;
    const unsigned x = threadIdx.x;
#pragma unroll
    for (unsigned step = 0; step < SIDE; step += THREADS_DOWN) {
      const unsigned y = threadIdx.y + step;
      if (top + y < rows && left + x < cols) tile[y][x] = src[(top + y) * cols + left + x];
    }
    __syncthreads();
#pragma unroll
    for (unsigned step = 0; step < SIDE; step += THREADS_DOWN) {
      const unsigned y = threadIdx.y + step;
      if (left + y < cols && top + x < rows) dst[(left + y) * rows + top + x] = tile[x][y];
    }
  }
};

template <class Kernel, class T>
__global__ void entry(Call call) {
  Kernel::run(static_cast<const T*>(call.src), static_cast<T*>(call.dst), call.rows, call.cols);
}

template <class Kernel>
bool launch(const Call& call) {
  const auto tiles = [](size_t len) { return unsigned((len + Kernel::SIDE - 1) / Kernel::SIDE); };
  const dim3 grid(tiles(call.cols), tiles(call.rows)), block(Kernel::SIDE, Kernel::THREADS_DOWN);
  switch (call.element_bytes) {
    case 1: entry<Kernel, unsigned char><<<grid, block, 0, call.stream>>>(call); break;
    case 2: entry<Kernel, unsigned short><<<grid, block, 0, call.stream>>>(call); break;
    case 4: entry<Kernel, float><<<grid, block, 0, call.stream>>>(call); break;
    case 8: entry<Kernel, double><<<grid, block, 0, call.stream>>>(call); break;
    default: return false;
  }
  return cudaGetLastError() == cudaSuccess;
}

// A square in place: one thread swaps each mirrored pair.
template <class T>
__global__ void swap_pairs(T* data, size_t side, size_t pitch) {
  const size_t row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= col || col >= side) return;
  const T upper = data[row * pitch + col];
  data[row * pitch + col] = data[col * pitch + row];
  data[col * pitch + row] = upper;
}

template <class T>
bool launch_swaps(const Call& call) {
  const unsigned tiles = (call.rows + 15) / 16;
  swap_pairs<<<dim3(tiles, tiles), dim3(16, 16), 0, call.stream>>>(
      static_cast<T*>(call.dst), call.rows, call.pitch_bytes ? call.pitch_bytes / sizeof(T) : call.cols);
  return cudaGetLastError() == cudaSuccess;
}

// Bits, MSB-first in 32-bit words, with sides that are multiples of 32. A tile is 32 rows of 32
// words. Each warp takes one word of every row, and makes an output word with each ballot.
__global__ void ballot_tile(const unsigned* src, unsigned* dst, size_t src_words, size_t dst_words) {
  __shared__ unsigned tile[32][33];
  const size_t band = blockIdx.x % dst_words, left = blockIdx.x / dst_words * 32;
  const unsigned lane = threadIdx.x, warp = threadIdx.y;
  if (left + lane < src_words) tile[warp][lane] = src[(band * 32 + warp) * src_words + left + lane];
  __syncthreads();
  if (left + warp >= src_words) return;

  const unsigned word = tile[31 - lane][warp];
  unsigned own = 0;
#pragma unroll
  for (unsigned bit = 0; bit < 32; ++bit) {
    const unsigned column = __ballot_sync(~0u, word & 0x80000000u >> bit);
    if (lane == bit) own = column;
  }
  dst[((left + warp) * 32 + lane) * dst_words + band] = own;
}

}  // namespace

extern "C" bool ballots(const void* argument) {
  const Call& call = *static_cast<const Call*>(argument);
  const size_t src_words = call.cols / 32, dst_words = call.rows / 32;
  ballot_tile<<<unsigned((src_words + 31) / 32 * dst_words), dim3(32, 32), 0, call.stream>>>(
      static_cast<const unsigned*>(call.src), static_cast<unsigned*>(call.dst), src_words, dst_words);
  return cudaGetLastError() == cudaSuccess;
}

extern "C" bool element_swaps(const void* argument) {
  const Call& call = *static_cast<const Call*>(argument);
  if (call.element_bytes == 1) return launch_swaps<unsigned char>(call);
  return call.element_bytes == 4 && launch_swaps<float>(call);
}

extern "C" bool per_element(const void* call) {
  return launch<PerElement>(*static_cast<const Call*>(call));
}

extern "C" bool shared_tile(const void* call) {
  return launch<SharedTile>(*static_cast<const Call*>(call));
}
