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
#define RUN(name, ...) CALL(name, __VA_ARGS__)
#define RUN_SCRATCH_BYTES cornerturn_cuda_run_scratch_bytes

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
#define RUN(name, ...) cornerturn_##name(__VA_ARGS__)
#define RUN_SCRATCH_BYTES cornerturn_run_scratch_bytes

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

static void check_bits_at(const uint8_t* in, const uint8_t* out, size_t rows, size_t cols,
                          size_t from, size_t to) {
  for (size_t j = 0; j < cols; ++j) {
    for (size_t i = 0; i < (rows + 31) / 32 * 32; ++i) {
      CHECK(msb_bit(out + j * to, i) == (i < rows && msb_bit(in + i * from, j)));
    }
  }
}

static void check_bits(size_t rows, size_t cols, size_t from, size_t to) {
  check_bits_at(input, output, rows, cols, from, to);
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

  const cornerturn_packed whole_words = {64, 96, 1, 32, CORNERTURN_MSB_FIRST, 0, 0};
  reset();
#ifdef ON_GPU
  REFUSED(CALL(transpose_packed_in_place, src, &whole_words), "cornerturn_cuda_run_in_place");
#else
  OK(CALL(transpose_packed_in_place, src, &whole_words));
  get(src);
  check_bits(64, 96, 12, 8);
#endif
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

#define OPTIONS(...) (&(cornerturn_options){.size = sizeof(cornerturn_options), __VA_ARGS__})

// Runs a plan that is then freed, and says which of the first source bytes each result byte is.
static void check_plan(cornerturn_plan* plan, const char* sources) {
  OK(RUN(run, plan, src, dst));
  cornerturn_plan_free(plan);
  get(dst);
  for (size_t at = 0; sources[at]; ++at) CHECK(output[at] == input[sources[at] - '0']);
}

static void flips(void) {
  const cornerturn_matrix matrix = {2, 3, 1, 0, 0}, pitched = {70, 90, 3, 301, 280};
  const size_t shape[] = {1, 2, 3}, planes[] = {2, 0, 1};
  const ptrdiff_t upwards[] = {0, -3, 1};
  const struct {
    size_t degrees, mask;
    const char* sources;
  } turns[] = {{0, 0, "031425"},   {90, 0, "304152"},  {180, 0, "543210"},
               {270, 0, "251403"}, {0, 3, "524130"},   {90, 2, "031425"},
               {CORNERTURN_NO_TURN, 1, "345012"},      {CORNERTURN_NO_TURN, 2, "210543"}};
  cornerturn_plan* plan;
  reset();
  for (size_t at = 0; at < sizeof turns / sizeof *turns; ++at) {
    const size_t degrees = turns[at].degrees, mask = turns[at].mask;
    const cornerturn_options* turn = OPTIONS(.rotate_degrees = degrees, .flip_mask = mask);
    OK(cornerturn_plan_matrix(&matrix, turn, &plan));
    check_plan(plan, turns[at].sources);
  }
  OK(cornerturn_plan_array(&(cornerturn_array){3, shape, planes, 1, NULL, NULL},
                           OPTIONS(.flip_mask = 1), &plan));
  check_plan(plan, "251403");
  // The pointer is to the source's element with all indices zero, whatever is flipped.
  OK(cornerturn_plan_array(&(cornerturn_array){3, shape, NULL, 1, upwards, NULL},
                           OPTIONS(.rotate_degrees = CORNERTURN_NO_TURN, .flip_mask = 6), &plan));
  src += 3;
  check_plan(plan, "210543");
  src -= 3;

  // One plan mirrors two images in each of several buffers.
  const cornerturn_batch two = {2, 0, 0};
  const cornerturn_options* mirror =
      OPTIONS(.rotate_degrees = CORNERTURN_NO_TURN, .flip_mask = 2, .batch = &two);
  OK(cornerturn_plan_matrix(&pitched, mirror, &plan));
  for (size_t start = 0; start < 300000; start += 100003) {
    OK(RUN(run, plan, src + start, dst + start));
  }
  get(dst);
  for (size_t start = 0; start < 300000; start += 100003) {
    for (size_t at = 0; at < 140 * 90; ++at) {
      const uint8_t* mirrored = input + start + at / 90 * 301 + (89 - at % 90) * 3;
      CHECK(!memcmp(output + start + at / 90 * 280 + at % 90 * 3, mirrored, 3));
    }
  }
  CHECK(output[270] == UNTOUCHED);
  REFUSED(RUN(run_in_place, plan, src, dst, BYTES), "flips or rotates cannot run in place");
  cornerturn_plan_free(plan);
}

static void packed_batches(void) {
  const cornerturn_packed padded = {45, 70, 1, 32, CORNERTURN_MSB_FIRST, 0, 0};
  const cornerturn_packed whole_words = {64, 96, 1, 32, CORNERTURN_MSB_FIRST, 0, 0};
  const cornerturn_batch spaced = {50, 0, 600}, close = {50, 0, 0}, none = {0, 0, 0};
  cornerturn_plan* plan;
  size_t bytes;
  reset();
  OK(cornerturn_plan_packed(&padded, OPTIONS(.batch = &none), &plan));
  OK(RUN(run, plan, NULL, NULL));
  cornerturn_plan_free(plan);

  OK(cornerturn_plan_packed(&padded, OPTIONS(.batch = &spaced, .threads = 1), &plan));
  OK(RUN(run, plan, src, dst));
  get(dst);
  for (size_t at = 0; at < 50; ++at) {
    check_bits_at(input + 540 * at, output + 600 * at, 45, 70, 12, 8);
  }
  CHECK(output[560] == UNTOUCHED && output[50 * 600] == UNTOUCHED);
  REFUSED(RUN_SCRATCH_BYTES(plan, &bytes), "unless it is square");
  cornerturn_plan_free(plan);

  OK(cornerturn_plan_packed(&whole_words, OPTIONS(.batch = &close), &plan));
  OK(RUN_SCRATCH_BYTES(plan, &bytes));
  REFUSED(RUN(run_in_place, plan, src, dst, bytes - 1), "the plan needs");
  OK(RUN(run_in_place, plan, src, dst, bytes));
  get(src);
  for (size_t at = 0; at < 50; ++at) {
    check_bits_at(input + 768 * at, output + 768 * at, 64, 96, 12, 8);
  }
  cornerturn_plan_free(plan);
}

static float float_at(size_t index) {
  float value;
  memcpy(&value, output + index * sizeof value, sizeof value);
  return value;
}

#define CONVERSION(...) OPTIONS(.conversion = &(cornerturn_conversion){__VA_ARGS__})
#define TO_FLOATS .from = CORNERTURN_U8, .to = CORNERTURN_F32

static void conversions(void) {
  const size_t shape[] = {40, 50, 3}, planes[] = {2, 0, 1};
  const double scale[] = {0.5, 2, 4}, offset[] = {-1};
  const float others[] = {8, 16, 32};
  const cornerturn_array image = {3, shape, planes, 1, NULL, NULL};
  const cornerturn_matrix matrix = {2, 3, 1, 0, 0};
  const cornerturn_packed bits = {8, 8, 1, 8, CORNERTURN_MSB_FIRST, 0, 0};
  uint8_t* values = src + 8192;
  cornerturn_plan* plan;
  memcpy(input + 8192, others, sizeof others);
  reset();
  OK(cornerturn_plan_array(&image, CONVERSION(TO_FLOATS, 0, 0, scale, 3, offset, 1, 0), &plan));
  OK(RUN(run, plan, src, dst));
  OK(RUN(run_scaled, plan, src, dst + 24000, CORNERTURN_F32, values, NULL));
  get(dst);
  for (size_t at = 0; at < 6000; ++at) {
    const size_t channel = at / 2000, pixel = input[at % 2000 * 3 + channel];
    CHECK(float_at(at) == pixel * scale[channel] - 1);
    CHECK(float_at(6000 + at) == pixel * others[channel] - 1);
  }
  CHECK(output[48000] == UNTOUCHED);
  REFUSED(RUN(run_scaled, plan, src, dst, CORNERTURN_U8, values, NULL), "values_type must be");
  REFUSED(RUN(run_scaled, plan, src, dst, CORNERTURN_F32, values + 1, NULL), "not aligned");
  REFUSED(RUN(run_in_place, plan, dst, NULL, 0), "in place cannot convert");
  cornerturn_plan_free(plan);

  // A batch, whose destination has the pitch of its own type.
  const cornerturn_conversion later = {TO_FLOATS, .scale_count = 1};
  const cornerturn_batch two = {2, 0, 0};
  OK(cornerturn_plan_matrix(&matrix, OPTIONS(.conversion = &later, .batch = &two), &plan));
  REFUSED(RUN(run, plan, src, dst), "no values for its scale");
  REFUSED(RUN(run_scaled, plan, src, dst, CORNERTURN_F32, values, values), "the plan has none");
  OK(RUN(run_scaled, plan, src, dst, CORNERTURN_F32, values, NULL));
  cornerturn_plan_free(plan);
  get(dst);
  for (size_t at = 0; at < 12; ++at) CHECK(float_at(at) == 8 * input["031425697:8;"[at] - '0']);

  REFUSED(cornerturn_plan_matrix(&matrix, CONVERSION(.to = CORNERTURN_F32), &plan), "from is 0");
  REFUSED(cornerturn_plan_matrix(&matrix, CONVERSION(.from = CORNERTURN_F16), &plan), "has 2");
  REFUSED(cornerturn_plan_matrix(&matrix, CONVERSION(.from = 1, .to = CORNERTURN_COMPLEX64), &plan),
          "cannot convert uint8 to complex64");
  REFUSED(cornerturn_plan_matrix(&matrix, CONVERSION(TO_FLOATS, .scale_count = 2), &plan),
          "has 2 values, but the conversion takes 3");
  REFUSED(cornerturn_plan_matrix(&matrix, CONVERSION(TO_FLOATS, .scale = scale), &plan),
          "its count is 0");
  REFUSED(cornerturn_plan_packed(&bits, CONVERSION(TO_FLOATS), &plan), "cannot be converted");
#ifdef ON_GPU
  const cornerturn_matrix wide = {1, 17, 1, 0, 0};
  const double many[17] = {0};
  OK(cornerturn_plan_matrix(&wide, CONVERSION(TO_FLOATS, .scale = many, .scale_count = 17), &plan));
  REFUSED(RUN(run, plan, src, dst), "at most 16 values");
  REFUSED(RUN(run_scaled, plan, src, dst, CORNERTURN_F64, many, NULL), "scale: 0x");
  cornerturn_plan_free(plan);
#endif
}

// test_blas.py holds the host's calls to OpenBLAS. Here they write a block beside their source.
static void scaled_copies(void) {
  enum { ROW_MAJOR = 101, COL_MAJOR, NO_TRANS = 111, TRANS, CONJ_TRANS };
  const float singles[] = {1, 2, 0, 0, 3, 4, 0, 0}, times_i[] = {0, 1};
  const double doubles[] = {1, 2, 0, 0, 3, 4, 0, 0}, twice[] = {2, 0};
  const float s[] = {1, 2, 2, 6, 3, 4, 4, 8}, c[] = {1, 2, 2, 1, 3, 4, 4, 3};
  const double d[] = {1, 2, -1, -2, 3, 4, -3, -4}, z[] = {1, 2, 2, 4, 3, 4, 6, 8};
  float* a = (float*)src;
  double* wide = (double*)(src + 64);
  for (int is_complex = 0; is_complex < 2; ++is_complex) {
    memcpy(input, singles, sizeof singles);
    memcpy(input + 64, doubles, sizeof doubles);
    reset();
    if (is_complex) {
      OK(RUN(comatcopy, COL_MAJOR, CONJ_TRANS, 1, 1, times_i, a, 2, a + 2, 2));
      OK(RUN(comatcopy, ROW_MAJOR, CONJ_TRANS, 1, 1, times_i, a + 4, 2, a + 6, 2));
      OK(RUN(zomatcopy, ROW_MAJOR, NO_TRANS, 2, 1, twice, wide, 2, wide + 2, 2));
    } else {
      OK(RUN(somatcopy, ROW_MAJOR, TRANS, 2, 2, 2, a, 4, a + 2, 4));
      OK(RUN(domatcopy, COL_MAJOR, NO_TRANS, 2, 2, -1, wide, 4, wide + 2, 4));
    }
    get(src);
    CHECK(!memcmp(output, is_complex ? c : s, sizeof s));
    CHECK(!memcmp(output + 64, is_complex ? z : d, sizeof d));
  }
  OK(RUN(somatcopy, ROW_MAJOR, TRANS, 0, 2, 2, NULL, 2, NULL, 0));
  REFUSED(RUN(somatcopy, ROW_MAJOR, TRANS, 2, 2, 2, a, 4, a + 1, 4), "overlap");
  REFUSED(RUN(somatcopy, ROW_MAJOR, TRANS, 2, 2, 2, a, 4, NULL, 4), "b is a null pointer");
  REFUSED(RUN(somatcopy, 0, TRANS, 2, 2, 2, a, 4, a + 2, 4), "order is 0");
  REFUSED(RUN(somatcopy, ROW_MAJOR, 'T', 2, 2, 2, a, 4, a + 2, 4), "trans is 84");
  REFUSED(RUN(somatcopy, ROW_MAJOR, TRANS, -1, 2, 2, a, 4, a + 2, 4), "rows is -1");
  REFUSED(RUN(somatcopy, COL_MAJOR, TRANS, 3, 2, 2, a, 2, a + 9, 4), "lda is 2, and must be at");
  REFUSED(RUN(somatcopy, ROW_MAJOR, TRANS, 3, 2, 2, a, 2, a + 9, 2), "ldb is 2, and must be at");
  REFUSED(RUN(zomatcopy, ROW_MAJOR, TRANS, 1, 1, NULL, wide, 1, wide + 2, 1), "alpha is a null");
  REFUSED(cornerturn_simatcopy(ROW_MAJOR, TRANS, 2, 2, 2, NULL, 2, 2), "a is a null pointer");
}

// Programs that were built against an earlier header or a later one.
static void lists(void) {
  cornerturn_plan *wide, *tall, *flipped, *scaled;
  OK(cornerturn_plan_matrix(&(cornerturn_matrix){3, 100, 4, 0, 16}, NULL, &wide));
  OK(cornerturn_plan_matrix(&(cornerturn_matrix){100, 3, 4, 16, 0}, OPTIONS(.threads = 1), &tall));
  OK(cornerturn_plan_matrix(&(cornerturn_matrix){3, 100, 4, 0, 0}, OPTIONS(.flip_mask = 1),
                            &flipped));
  OK(cornerturn_plan_matrix(&(cornerturn_matrix){3, 100, 1, 0, 0},
                            CONVERSION(TO_FLOATS, .scale = &(double){2}, .scale_count = 1),
                            &scaled));
  const size_t starts[] = {9001, 0, 4000};
  const void* srcs[] = {src + starts[0], src + starts[1], src + starts[2]};
  void* dsts[] = {dst + starts[0], dst + starts[1], dst + starts[2]};
  cornerturn_plan* plans[] = {wide, tall, wide};

  reset();
  OK(RUN(run_many, plans, srcs, dsts, 3));
  get(dst);
  for (size_t at = 0; at < 900; ++at) {
    const size_t start = starts[at / 300], in_wide = 4 * (at % 300);
    const size_t in_tall = at % 100 * 16 + at % 300 / 100 * 4;
    const int is_wide = plans[at / 300] == wide;
    CHECK(!memcmp(output + start + (is_wide ? in_tall : in_wide),
                  input + start + (is_wide ? in_wide : in_tall), 4));
  }

  reset();
  OK(RUN(run_interleave, wide, srcs, dst));
  get(dst);
  for (size_t at = 0; at < 300; ++at) {
    CHECK(!memcmp(output + at / 3 * 16 + at % 3 * 4, input + starts[at % 3] + at / 3 * 4, 4));
    CHECK(output[at / 3 * 16 + 12] == UNTOUCHED);
  }

  reset();
  OK(RUN(run_deinterleave, tall, src, dsts));
  get(dst);
  for (size_t at = 0; at < 300; ++at) {
    CHECK(!memcmp(output + starts[at % 3] + at / 3 * 4, input + at / 3 * 16 + at % 3 * 4, 4));
  }

  reset();
  OK(RUN(run_many, NULL, NULL, NULL, 0));
  REFUSED(RUN(run_many, plans, NULL, dsts, 3), "srcs is a null");
  REFUSED(RUN(run_interleave, flipped, srcs, dst), "no flip");
  REFUSED(RUN(run_interleave, wide, srcs, src + 3999), "destination 0 overlaps source 2");
  dsts[2] = dst + 1;
  REFUSED(RUN(run_many, plans, srcs, dsts, 3), "destination 2 overlaps destination 1");
  dsts[2] = NULL;
  REFUSED(RUN(run_deinterleave, tall, src, dsts), "dsts[2] is a null");
  plans[1] = scaled;
  REFUSED(RUN(run_many, plans, srcs, dsts, 2), "transpose 1 of the list has a scale");
  plans[1] = NULL;
  REFUSED(RUN(run_many, plans, srcs, dsts, 2), "plans[1] is a null");
#ifdef ON_GPU
  srcs[1] = input;
  REFUSED(RUN(run_interleave, wide, srcs, dst), "srcs[1]: 0x");
#endif
  get(dst);
  for (size_t at = 0; at < BYTES; ++at) CHECK(output[at] == UNTOUCHED);
  cornerturn_plan* all[] = {wide, tall, flipped, scaled};
  for (size_t at = 0; at < 4; ++at) cornerturn_plan_free(all[at]);
}

static void sizes_of_options(void) {
  const cornerturn_matrix matrix = {2, 3, 1, 0, 0};
  struct {
    cornerturn_options known;
    size_t added[3];
  } other = {{.size = sizeof other, .flip_mask = 1, .rotate_degrees = 180}, {0}};
  cornerturn_plan* plan;
  reset();
  OK(cornerturn_plan_matrix(&matrix, NULL, &plan));
  check_plan(plan, "031425");
  OK(cornerturn_plan_matrix(&matrix, &other.known, &plan));
  check_plan(plan, "210543");
  other.added[2] = 1;
  REFUSED(cornerturn_plan_matrix(&matrix, &other.known, &plan), "needs a later cornerturn");
  CHECK(!plan);
  other.known.size = offsetof(cornerturn_options, rotate_degrees);
  OK(cornerturn_plan_matrix(&matrix, &other.known, &plan));
  check_plan(plan, "251403");
  other.known.size = 0;
  REFUSED(cornerturn_plan_matrix(&matrix, &other.known, &plan), "size is 0");
}

static void bad_plans(void) {
  const size_t shape[] = {4, 4}, axes[] = {1, 0};
  const cornerturn_matrix matrix = {4, 5, 4, 0, 16};
  const cornerturn_array array = {2, shape, axes, 1, NULL, NULL};
  const cornerturn_packed bits = {8, 8, 1, 8, CORNERTURN_MSB_FIRST, 0, 0};
  const cornerturn_batch crowded = {2, 7, 0};
  cornerturn_plan* plan;
  REFUSED(cornerturn_plan_matrix(NULL, NULL, &plan), "matrix is a null pointer");
  REFUSED(cornerturn_plan_matrix(&matrix, NULL, NULL), "plan is a null pointer");
  REFUSED(RUN(run, NULL, src, dst), "plan is a null pointer");
  REFUSED(cornerturn_plan_matrix(&matrix, OPTIONS(.rotate_degrees = 45), &plan), "is 45");
  REFUSED(cornerturn_plan_matrix(&matrix, OPTIONS(.rotate_degrees = 180), &plan), "pitch of 16");
  REFUSED(cornerturn_plan_matrix(&matrix, OPTIONS(.flip_mask = 4), &plan), "no axis 2");
  REFUSED(cornerturn_plan_array(&array, OPTIONS(.rotate_degrees = 90), &plan), "leave one out");
  REFUSED(cornerturn_plan_array(&array, OPTIONS(.batch = &crowded), &plan), "another axis");
  REFUSED(cornerturn_plan_packed(&bits, OPTIONS(.batch = &crowded), &plan), "7 bytes apart");
  REFUSED(cornerturn_plan_packed(&bits, OPTIONS(.flip_mask = 1), &plan), "only be transposed");
  cornerturn_plan_free(plan);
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
  REFUSED(cornerturn_transpose_packed_rows(src_rows, dst_rows, &bits, 0), "dst_rows[1] overlaps");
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
  flips();
  packed_batches();
  conversions();
  scaled_copies();
  lists();
  sizes_of_options();
  bad_plans();
  bad_arguments();
  host_only();
  printf("%s passed\n", cornerturn_version());
  return 0;
}
