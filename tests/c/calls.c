// Calls every function of the header, with good arguments and bad: on the host, or with ON_GPU
// defined on the first GPU of whichever libcuda.so.1 is found.
#include <cornerturn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition)                                                          \
  do {                                                                            \
    if (!(condition)) {                                                           \
      printf("line %d: %s; %s\n", __LINE__, #condition, cornerturn_last_error()); \
      exit(1);                                                                    \
    }                                                                             \
  } while (0)
#define OK(call) CHECK((call) == CORNERTURN_OK)
#define REFUSED(call, cause) \
  CHECK((call) == CORNERTURN_INVALID_ARGUMENT && strstr(cornerturn_last_error(), cause))

enum { BYTES = 24 << 20, UNTOUCHED = 0xEE };
static uint8_t input[BYTES], output[BYTES];
static uint8_t *src, *dst;

#ifdef ON_GPU
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void**, int), cuCtxPushCurrent_v2(void*);
int cuStreamCreate(void**, unsigned), cuStreamSynchronize(void*), cuMemAlloc_v2(void*, size_t);
int cuMemcpyHtoDAsync_v2(void*, const void*, size_t, void*);
int cuMemcpyDtoHAsync_v2(void*, const void*, size_t, void*);

static void* stream;
#define CALL(name, ...) cornerturn_cuda_##name(__VA_ARGS__, stream)
#define SCRATCH_BYTES(name, description, bytes) \
  cornerturn_cuda_##name##_scratch_bytes(description, bytes)

static void start(void) {
  void* context;
  CHECK(!cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) && !cuCtxPushCurrent_v2(context));
  CHECK(!cuStreamCreate(&stream, 1) && !cuMemAlloc_v2(&src, BYTES) && !cuMemAlloc_v2(&dst, BYTES));
}
static void put(uint8_t* to, const uint8_t* from) {
  CHECK(!cuMemcpyHtoDAsync_v2(to, from, BYTES, stream) && !cuStreamSynchronize(stream));
}
static void get(const uint8_t* from) {
  CHECK(!cuMemcpyDtoHAsync_v2(output, from, BYTES, stream) && !cuStreamSynchronize(stream));
}
#else
#define CALL(name, ...) cornerturn_##name(__VA_ARGS__, 2)
#define SCRATCH_BYTES(name, description, bytes) \
  cornerturn_##name##_scratch_bytes(description, 2, bytes)

static void start(void) { CHECK((src = malloc(BYTES)) && (dst = malloc(BYTES))); }
static void put(uint8_t* to, const uint8_t* from) { memcpy(to, from, BYTES); }
static void get(const uint8_t* from) { memcpy(output, from, BYTES); }
#endif

static void reset(void) {
  memset(output, UNTOUCHED, BYTES);
  put(src, input);
  put(dst, output);
}

static void check_matrix(size_t rows, size_t cols, size_t width, size_t from, size_t to) {
  for (size_t i = 0; i < rows; ++i) {
    for (size_t j = 0; j < cols; ++j) {
      CHECK(!memcmp(output + j * to + i * width, input + i * from + j * width, width));
    }
  }
}

static int msb_bit(const uint8_t* row, size_t at) {
  uint32_t word;
  memcpy(&word, row + at / 32 * 4, 4);
  return word >> (31 - at % 32) & 1;
}

static void check_bits(size_t rows, size_t cols, size_t from, size_t to) {
  for (size_t j = 0; j < cols; ++j) {
    for (size_t i = 0; i < (rows + 31) / 32 * 32; ++i) {
      CHECK(msb_bit(output + j * to, i) == (i < rows && msb_bit(input + i * from, j)));
    }
  }
}

static void dense(void) {
  const cornerturn_matrix pitched = {70, 90, 3, 301, 256}, plain = {10, 20, 8, 0, 0};
  reset();
  OK(CALL(transpose, src, dst, &pitched));
  get(dst);
  check_matrix(70, 90, 3, 301, 256);
  CHECK(output[210] == UNTOUCHED && output[255] == UNTOUCHED);
  OK(CALL(transpose, src, dst, &plain));
  get(dst);
  check_matrix(10, 20, 8, 160, 80);
}

static void permutations(void) {
  const size_t shape[] = {5, 6, 7}, axes[] = {2, 0, 1};
  const ptrdiff_t upwards[] = {-6, 1};
  const cornerturn_array rotated = {3, shape, axes, 2, NULL, NULL};
  const cornerturn_array mirrored = {2, shape, NULL, 1, upwards, NULL};
  size_t bytes;
  reset();
  OK(CALL(permute, src, dst, &rotated));
  get(dst);
  check_matrix(30, 7, 2, 14, 60);
  OK(CALL(permute, src + 24, dst, &mirrored));
  get(dst);
  for (size_t at = 0; at < 30; ++at) CHECK(output[at] == input[(4 - at % 5) * 6 + at / 5]);
  OK(SCRATCH_BYTES(permute, &rotated, &bytes));
  OK(CALL(permute_in_place, src, &rotated, dst, bytes));
  get(src);
  check_matrix(30, 7, 2, 14, 60);
}

static void packed(void) {
  const cornerturn_packed oblong = {45, 70, 1, 32, CORNERTURN_MSB_FIRST, 0, 0};
  const cornerturn_packed square = {100, 100, 1, 32, CORNERTURN_MSB_FIRST, 64, 64};
  reset();
  OK(CALL(transpose_packed, src, dst, &oblong));
  get(dst);
  check_bits(45, 70, 12, 8);
  OK(CALL(transpose_packed_in_place, src, &square));
  get(src);
  check_bits(100, 100, 64, 64);
  REFUSED(CALL(transpose_packed_in_place, src, &oblong), "unless it is square");
}

static void in_place(void) {
  const cornerturn_matrix square = {500, 500, 1, 512, 512}, oblong = {1201, 1009, 16, 0, 0};
  size_t bytes = 1;
  reset();
  OK(SCRATCH_BYTES(transpose, &square, &bytes));
  CHECK(bytes == 0);
  OK(CALL(transpose_in_place, src, &square, NULL, 0));
  get(src);
  check_matrix(500, 500, 1, 512, 512);
  CHECK(!memcmp(output + 500, input + 500, 12));

  reset();
  OK(SCRATCH_BYTES(transpose, &oblong, &bytes));
  CHECK(bytes > 0 && bytes <= 16 << 20);
  REFUSED(CALL(transpose_in_place, src, &oblong, dst, bytes - 1), "the plan needs");
  REFUSED(CALL(transpose_in_place, src, &oblong, src + 8, bytes), "scratch overlaps");
  OK(CALL(transpose_in_place, src, &oblong, dst + 1, bytes));
  get(src);
  check_matrix(1201, 1009, 16, 1009 * 16, 1201 * 16);
}

static void bad_arguments(void) {
  const size_t shape[] = {4, 4}, twice[] = {1, 1};
  const cornerturn_matrix good = {4, 5, 4, 0, 0}, empty = {0, 5, 4, 0, 0};
  reset();
  OK(CALL(transpose, NULL, NULL, &empty));
  OK(CALL(transpose_in_place, NULL, &empty, NULL, 0));
  REFUSED(CALL(transpose, NULL, dst, &good), "src is a null pointer");
  REFUSED(CALL(transpose, src, NULL, &good), "dst is a null pointer");
  REFUSED(CALL(transpose, src, dst, NULL), "matrix is a null pointer");
  REFUSED(CALL(transpose_in_place, NULL, &good, dst, BYTES), "data is a null pointer");
  REFUSED(SCRATCH_BYTES(transpose, &good, NULL), "scratch_bytes is a null pointer");
  REFUSED(CALL(transpose, dst, dst + 79, &good), "_in_place");
  REFUSED(CALL(transpose, src, dst, &(cornerturn_matrix){4, 5, 0, 0, 0}), "element_bytes is 0");
  REFUSED(CALL(transpose, src, dst, &(cornerturn_matrix){4, 5, 4, 19, 0}), "source pitch of 19");
  REFUSED(CALL(transpose, src, dst, &(cornerturn_matrix){SIZE_MAX, SIZE_MAX, 1, 0, 0}),
          "overflows");
  REFUSED(CALL(transpose_in_place, dst, &(cornerturn_matrix){4, 5, 4, 32, 32}, src, BYTES), "gaps");
  REFUSED(CALL(permute, src, dst, &(cornerturn_array){2, NULL, NULL, 1, NULL, NULL}),
          "shape is a null");
  REFUSED(CALL(permute, src, dst, &(cornerturn_array){2, shape, twice, 1, NULL, NULL}), "repeated");
  REFUSED(CALL(permute, src, dst, &(cornerturn_array){65, shape, NULL, 1, NULL, NULL}),
          "rank is 65");
  REFUSED(CALL(transpose_packed, src, dst, &(cornerturn_packed){8, 8, 1, 8, 0, 0, 0}), "bit_order");
  REFUSED(CALL(transpose_packed, src, dst, &(cornerturn_packed){8, 8, 3, 8, 1, 0, 0}), "3-bit");
#ifdef ON_GPU
  const cornerturn_matrix oblong = {1201, 1009, 16, 0, 0}, vast = {1 << 20, 1 << 20, 1, 0, 0};
  REFUSED(CALL(transpose, input, dst, &good), "is not GPU memory");
  REFUSED(CALL(transpose, src, output, &good), "dst: 0x");
  REFUSED(CALL(transpose_in_place, dst, &oblong, output, BYTES), "scratch: 0x");
  REFUSED(CALL(transpose_in_place, dst, &oblong, NULL, BYTES), "scratch is a null pointer");
  REFUSED(CALL(transpose_in_place, dst, &oblong, NULL, 0), "the plan needs");
  REFUSED(CALL(transpose_in_place, dst, &vast, NULL, 0), "allocation ends after");
#endif
  get(dst);
  for (size_t at = 0; at < BYTES; ++at) CHECK(output[at] == UNTOUCHED);
}

static void host_only(void) {
  const cornerturn_packed bits = {3, 2, 1, 32, CORNERTURN_LSB_FIRST, 0, 0};
  uint32_t from[] = {1, 2, 3}, to[2];
  uint32_t *src_rows[] = {from + 2, from, from + 1}, *dst_rows[] = {to + 1, to};
  OK(cornerturn_transpose_packed_rows(src_rows, dst_rows, &bits, 0));
  CHECK(to[1] == 3 && to[0] == 5);
  REFUSED(cornerturn_transpose_packed_rows(NULL, dst_rows, &bits, 0), "src_rows is a null");
  dst_rows[1] = NULL;
  REFUSED(cornerturn_transpose_packed_rows(src_rows, dst_rows, &bits, 0), "dst_rows[1] is a null");
  dst_rows[1] = dst_rows[0];
  REFUSED(cornerturn_transpose_packed_rows(src_rows, dst_rows, &bits, 0), "overlaps");
  dst_rows[1] = from + 1;
  REFUSED(cornerturn_transpose_packed_rows(src_rows, dst_rows, &bits, 0), "overlaps");
  CHECK(from[1] == 2);
}

int main(void) {
  for (uint32_t at = 0; at < BYTES; ++at) input[at] = (at * 2654435761u ^ at >> 9) >> 13;
  CHECK(!strcmp(cornerturn_last_error(), ""));
  start();
  dense();
  permutations();
  packed();
  in_place();
  bad_arguments();
  host_only();
  printf("%s passed\n", cornerturn_version());
  return 0;
}
