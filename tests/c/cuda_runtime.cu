// The CUDA calls beside the CUDA runtime: its kinds of memory, its graphs and its context.
#include <cornerturn.h>
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define CHECK(condition)                                                               \
  do {                                                                                 \
    if (!(condition)) {                                                                \
      std::printf("line %d: %s; %s\n", __LINE__, #condition, cornerturn_last_error()); \
      std::exit(1);                                                                    \
    }                                                                                  \
  } while (0)

namespace {

constexpr size_t ROWS = 301, COLS = 203, BYTES = ROWS * COLS * sizeof(int);
const cornerturn_matrix MATRIX = {ROWS, COLS, sizeof(int), 0, 0};

void fill(void* src, int seed) {
  std::vector<int> values(ROWS * COLS);
  for (size_t at = 0; at < values.size(); ++at) values[at] = at + seed;
  CHECK(!cudaMemcpy(src, values.data(), BYTES, cudaMemcpyDefault) && !cudaDeviceSynchronize());
}

void check(const void* dst, int seed) {
  std::vector<int> values(ROWS * COLS);
  CHECK(!cudaDeviceSynchronize() && !cudaMemcpy(values.data(), dst, BYTES, cudaMemcpyDefault));
  for (size_t at = 0; at < values.size(); ++at) {
    CHECK(values[at] == int(at % ROWS * COLS + at / ROWS) + seed);
  }
}

}  // namespace

int main() {
  cudaStream_t stream;
  void *src, *dst, *other;
  CHECK(!cudaStreamCreate(&stream) && !cudaMalloc(&src, BYTES) && !cudaMalloc(&dst, BYTES));

  // The first use of a kernel is inside a capture, and on memory that only the graph will allocate.
  cudaGraph_t graph;
  cudaGraphExec_t executable;
  CHECK(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  CHECK(!cudaMallocAsync(&other, BYTES, stream));
  CHECK(!cornerturn_cuda_transpose(src, other, &MATRIX, stream));
  std::vector<char> host(BYTES);
  CHECK(cornerturn_cuda_transpose(host.data(), dst, &MATRIX, stream) ==
        CORNERTURN_INVALID_ARGUMENT);
  CHECK(!cudaMemcpyAsync(dst, other, BYTES, cudaMemcpyDeviceToDevice, stream));
  CHECK(!cudaFreeAsync(other, stream) && !cudaStreamEndCapture(stream, &graph));
  CHECK(!cudaGraphInstantiate(&executable, graph));
  for (int seed : {1, 2}) {
    fill(src, seed);
    CHECK(!cudaGraphLaunch(executable, stream));
    check(dst, seed);
  }

  fill(src, 3);
  CHECK(!cudaMallocAsync(&other, BYTES, stream));
  CHECK(!cornerturn_cuda_transpose(src, other, &MATRIX, stream));
  check(other, 3);

  CHECK(!cudaMallocManaged(&other, BYTES));
  CHECK(!cornerturn_cuda_transpose(src, other, &MATRIX, cudaStreamPerThread));
  check(other, 3);

  CHECK(!cudaMallocHost(&other, BYTES));
  CHECK(cornerturn_cuda_transpose(src, other, &MATRIX, stream) == CORNERTURN_INVALID_ARGUMENT);
  CHECK(std::strstr(cornerturn_last_error(), "is not GPU memory"));

  // A matrix across two pages of reserved addresses is refused until both are mapped.
  constexpr size_t PAGE_BYTES = 2 << 20;
  CUdeviceptr reserved;
  CUmemAllocationProp properties = {};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CHECK(!cuMemAddressReserve(&reserved, 4 * PAGE_BYTES, 0, 0, 0));
  void* mapped = reinterpret_cast<void*>(reserved + PAGE_BYTES - BYTES / 2 / 4 * 4);
  for (CUdeviceptr page : {reserved, reserved + PAGE_BYTES}) {
    CHECK(cornerturn_cuda_transpose(src, mapped, &MATRIX, stream) == CORNERTURN_INVALID_ARGUMENT);
    CUmemGenericAllocationHandle memory;
    CHECK(!cuMemCreate(&memory, PAGE_BYTES, &properties, 0));
    CHECK(!cuMemMap(page, PAGE_BYTES, 0, memory, 0) && !cuMemSetAccess(page, PAGE_BYTES, &access, 1));
  }
  CHECK(!cornerturn_cuda_transpose(src, mapped, &MATRIX, stream));
  check(mapped, 3);

  // A thread with no context has none afterwards, and has a message of its own.
  std::thread([&] {
    CUcontext context;
    CHECK(!*cornerturn_last_error() && !cornerturn_cuda_transpose(src, dst, &MATRIX, nullptr));
    CHECK(!cuCtxGetCurrent(&context) && !context);
  }).join();
  check(dst, 3);
  std::puts("passed");
}
