// M4RI keeps matrices in its own allocations, so they are loaded and read back outside the timing.
#include <m4ri/m4ri.h>
#include <string.h>

mzd_t* peer_load(const char* bits, int rows, int cols) {
  mzd_t* matrix = mzd_init(rows, cols);
  for (size_t row = 0; row < (size_t)rows; ++row) {
    memcpy(mzd_row(matrix, row), bits + row * (cols / 8), cols / 8);
  }
  return matrix;
}

void peer_read(mzd_t* matrix, char* bits) {
  for (size_t row = 0; row < (size_t)matrix->nrows; ++row) {
    memcpy(bits + row * (matrix->ncols / 8), mzd_row(matrix, row), matrix->ncols / 8);
  }
}
