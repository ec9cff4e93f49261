// The interface as it has been released. It must go on compiling beside today's header, so lines
// are only ever added. A test fails until each name in the header is here.

#include <cornerturn.h>

#define FIELD(type, name, words) \
  _Static_assert(offsetof(type, name) == (words) * sizeof(size_t), #type "." #name " has moved")
// For the second of two `int`s that share a word.
#define NEXT_INT(type, name, before)                                            \
  _Static_assert(offsetof(type, name) == offsetof(type, before) + sizeof(int), \
                 #type "." #name " has moved")
#define CONSTANT(name, value) _Static_assert(CORNERTURN_##name == (value), #name " has changed")
#define SIZE(type, words) \
  _Static_assert(sizeof(type) == (words) * sizeof(size_t), #type " has another size")

FIELD(cornerturn_matrix, rows, 0);
FIELD(cornerturn_matrix, cols, 1);
FIELD(cornerturn_matrix, element_bytes, 2);
FIELD(cornerturn_matrix, src_pitch_bytes, 3);
FIELD(cornerturn_matrix, dst_pitch_bytes, 4);
SIZE(cornerturn_matrix, 5);

FIELD(cornerturn_array, rank, 0);
FIELD(cornerturn_array, shape, 1);
FIELD(cornerturn_array, axes, 2);
FIELD(cornerturn_array, element_bytes, 3);
FIELD(cornerturn_array, src_strides_bytes, 4);
FIELD(cornerturn_array, dst_strides_bytes, 5);
SIZE(cornerturn_array, 6);

FIELD(cornerturn_packed, rows, 0);
FIELD(cornerturn_packed, cols, 1);
FIELD(cornerturn_packed, bits, 2);
FIELD(cornerturn_packed, word_bits, 3);
FIELD(cornerturn_packed, bit_order, 4);
FIELD(cornerturn_packed, src_pitch_bytes, 5);
FIELD(cornerturn_packed, dst_pitch_bytes, 6);
SIZE(cornerturn_packed, 7);

FIELD(cornerturn_batch, count, 0);
FIELD(cornerturn_batch, src_stride_bytes, 1);
FIELD(cornerturn_batch, dst_stride_bytes, 2);
SIZE(cornerturn_batch, 3);

// This one may grow, but never by padding, which a later field would read.
FIELD(cornerturn_options, size, 0);
FIELD(cornerturn_options, threads, 1);
FIELD(cornerturn_options, flip_mask, 2);
FIELD(cornerturn_options, rotate_degrees, 3);
FIELD(cornerturn_options, batch, 4);
FIELD(cornerturn_options, conversion, 5);
SIZE(cornerturn_options, 6);

FIELD(cornerturn_conversion, from, 0);
NEXT_INT(cornerturn_conversion, to, from);
FIELD(cornerturn_conversion, big_endian, 1);
NEXT_INT(cornerturn_conversion, conj, big_endian);
FIELD(cornerturn_conversion, scale, 2);
FIELD(cornerturn_conversion, scale_count, 3);
FIELD(cornerturn_conversion, offset, 4);
FIELD(cornerturn_conversion, offset_count, 5);
FIELD(cornerturn_conversion, channel_axis, 6);
SIZE(cornerturn_conversion, 7);

CONSTANT(OK, 0);
CONSTANT(INVALID_ARGUMENT, 1);
CONSTANT(OUT_OF_MEMORY, 2);
CONSTANT(NO_DEVICE, 3);
CONSTANT(CUDA_ERROR, 4);
CONSTANT(INTERNAL_ERROR, 5);
_Static_assert(sizeof(cornerturn_status) == sizeof(int), "a status has another size");

CONSTANT(MSB_FIRST, 1);
CONSTANT(LSB_FIRST, 2);
CONSTANT(NO_TURN, 360);

CONSTANT(U8, 1);
CONSTANT(I8, 2);
CONSTANT(U16, 3);
CONSTANT(I16, 4);
CONSTANT(I32, 5);
CONSTANT(F16, 6);
CONSTANT(BF16, 7);
CONSTANT(F32, 8);
CONSTANT(F64, 9);
CONSTANT(F8_E4M3, 10);
CONSTANT(F8_E5M2, 11);
CONSTANT(COMPLEX64, 12);
CONSTANT(COMPLEX128, 13);

typedef cornerturn_status status;
typedef const cornerturn_matrix *matrix;
typedef const cornerturn_array *array;
typedef const cornerturn_packed *packed;

// Each name must be declared already, and with this type.
#define FUNCTION(result, name, ...) \
  _Static_assert(_Generic(cornerturn_##name, result(*)(__VA_ARGS__): 1), #name " has changed")

FUNCTION(const char *, version, void);
FUNCTION(const char *, last_error, void);
FUNCTION(status, transpose_packed_rows, const void *, const void *, packed, size_t);

FUNCTION(status, transpose, const void *, void *, matrix, size_t);
FUNCTION(status, permute, const void *, void *, array, size_t);
FUNCTION(status, transpose_packed, const void *, void *, packed, size_t);
FUNCTION(status, transpose_in_place, void *, matrix, void *, size_t, size_t);
FUNCTION(status, permute_in_place, void *, array, void *, size_t, size_t);
FUNCTION(status, transpose_packed_in_place, void *, packed, size_t);
FUNCTION(status, transpose_scratch_bytes, matrix, size_t, size_t *);
FUNCTION(status, permute_scratch_bytes, array, size_t, size_t *);

FUNCTION(status, cuda_transpose, const void *, void *, matrix, void *);
FUNCTION(status, cuda_permute, const void *, void *, array, void *);
FUNCTION(status, cuda_transpose_packed, const void *, void *, packed, void *);
FUNCTION(status, cuda_transpose_in_place, void *, matrix, void *, size_t, void *);
FUNCTION(status, cuda_permute_in_place, void *, array, void *, size_t, void *);
FUNCTION(status, cuda_transpose_packed_in_place, void *, packed, void *);
FUNCTION(status, cuda_transpose_scratch_bytes, matrix, size_t *);
FUNCTION(status, cuda_permute_scratch_bytes, array, size_t *);

typedef const cornerturn_options *options;
typedef const cornerturn_plan *plan;

FUNCTION(status, plan_matrix, matrix, options, cornerturn_plan **);
FUNCTION(status, plan_array, array, options, cornerturn_plan **);
FUNCTION(status, plan_packed, packed, options, cornerturn_plan **);
FUNCTION(void, plan_free, cornerturn_plan *);
FUNCTION(status, run, plan, const void *, void *);
FUNCTION(status, run_in_place, plan, void *, void *, size_t);
FUNCTION(status, run_scratch_bytes, plan, size_t *);
FUNCTION(status, cuda_run, plan, const void *, void *, void *);
FUNCTION(status, cuda_run_in_place, plan, void *, void *, size_t, void *);
FUNCTION(status, cuda_run_scratch_bytes, plan, size_t *);

FUNCTION(status, run_scaled, plan, const void *, void *, int, const void *, const void *);
FUNCTION(status, cuda_run_scaled, plan, const void *, void *, int, const void *, const void *,
         void *);

typedef cornerturn_plan *const *plans;
typedef const void *const *srcs;
typedef void *const *dsts;

FUNCTION(status, run_many, plans, srcs, dsts, size_t);
FUNCTION(status, run_interleave, plan, srcs, void *);
FUNCTION(status, run_deinterleave, plan, const void *, dsts);
FUNCTION(status, cuda_run_many, plans, srcs, dsts, size_t, void *);
FUNCTION(status, cuda_run_interleave, plan, srcs, void *, void *);
FUNCTION(status, cuda_run_deinterleave, plan, const void *, dsts, void *);

#define MATCOPY(letter, scalar, element)                                                         \
  FUNCTION(status, letter##omatcopy, int, int, int, int, scalar, const element *, int, element *, \
           int);                                                                                 \
  FUNCTION(status, cuda_##letter##omatcopy, int, int, int, int, scalar, const element *, int,    \
           element *, int, void *);                                                              \
  FUNCTION(status, letter##imatcopy, int, int, int, int, scalar, element *, int, int)
MATCOPY(s, float, float);
MATCOPY(d, double, double);
MATCOPY(c, const void *, void);
MATCOPY(z, const void *, void);
