// cornerturn's tile kernel from plain CUDA C++, with no Rust and nothing to link:
//
//   nvcc -c examples/solve.cu
//
// Adding -arch=sm_80 or later makes odd shapes a little faster on GPUs that have it.
#include <cstdio>

#include "../crates/cornerturn-cuda/kernels/instances.cuh"

namespace {

using namespace cornerturn;

// Neighbouring blocks are neighbours along a destination row, which memory likes best.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::THREADS) transpose_tiles(const Matrix matrix) {
  __shared__ typename Kernel::Shared shared;
  Kernel::transpose(matrix, blockIdx.x, blockIdx.y, shared);
}

// The tile kernel needs source rows that are at least a vector apart.
__global__ void transpose_narrow(const float* input, float* output, int rows, int cols) {
  const int index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index < rows * cols) output[index] = input[index % rows * cols + index / rows];
}

unsigned blocks_for(int count, int per_block) { return (count + per_block - 1) / per_block; }

template <class Kernel>
void launch_tiles(const Matrix& matrix, int skew_rows) {
  const dim3 grid(blocks_for(int(matrix.rows.len) + skew_rows, Kernel::ROWS),
                  blocks_for(int(matrix.cols.len), Kernel::COLS));
  transpose_tiles<Kernel><<<grid, Kernel::THREADS>>>(matrix);
}

bool rows_start_on(int alignment, const void* first, i64 pitch_bytes) {
  return (reinterpret_cast<u64>(first) | u64(pitch_bytes)) % alignment == 0;
}

}  // namespace

// Writes the transpose of the row-major `rows` x `cols` matrix `input` to `output`. Both are device
// pointers, and the sides are from 1 to 8192. The result is complete on return.
extern "C" void solve(const float* input, float* output, int rows, int cols) {
  constexpr int ELEMENT_BYTES = sizeof(float), MOST_SKEW_ROWS = SECTOR_BYTES / ELEMENT_BYTES - 1;
  const i64 src_pitch_bytes = cols * ELEMENT_BYTES, dst_pitch_bytes = rows * ELEMENT_BYTES;
  const Matrix matrix = {reinterpret_cast<const u8*>(input), reinterpret_cast<u8*>(output),
                         {rows, src_pitch_bytes, ELEMENT_BYTES},
                         {cols, ELEMENT_BYTES, dst_pitch_bytes}, Packing{}};

  if (src_pitch_bytes < VECTOR_BYTES) {
    transpose_narrow<<<blocks_for(rows * cols, 256), 256>>>(input, output, rows, cols);
  } else if (!rows_start_on(VECTOR_BYTES, input, src_pitch_bytes)) {
    launch_tiles<tile32_shifted>(matrix, MOST_SKEW_ROWS);
  } else if (!rows_start_on(SECTOR_BYTES, output, dst_pitch_bytes)) {
    launch_tiles<tile32_skewed>(matrix, MOST_SKEW_ROWS);
  } else {
    launch_tiles<tile32_aligned>(matrix, 0);
  }

  // There is no result to report a failure in, so it is printed and left for cudaGetLastError.
  cudaDeviceSynchronize();
  if (const cudaError_t error = cudaPeekAtLastError()) {
    std::fprintf(stderr, "solve: %s\n", cudaGetErrorString(error));
  }
}
