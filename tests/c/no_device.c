// Makes a CUDA call where no GPU can be had, and prints why it fails.
#include <cornerturn.h>
#include <stdio.h>

int main(void) {
  char bytes[2] = {0};
  cornerturn_matrix matrix = {1, 1, 1, 0, 0};
  cornerturn_status status = cornerturn_cuda_transpose(bytes, bytes + 1, &matrix, NULL);
  puts(cornerturn_last_error());
  return status != CORNERTURN_NO_DEVICE;
}
