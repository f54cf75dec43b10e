/* Short inner loops over flat arrays. */
#include <stdlib.h>
int n = 200, tile = 20;
double *a, *b, *c;

void setup(void) {
  a = malloc(n * n * sizeof *a), b = malloc(n * n * sizeof *b), c = malloc(n * n * sizeof *c);
  for (int i = 0; i < n * n; i++) a[i] = i % 5, b[i] = i % 3, c[i] = 1;
}

void kernel(void) {
  for (int ii = 0; ii < n; ii += tile)
    for (int jj = 0; jj < n; jj += tile)
      for (int kk = 0; kk < n; kk += tile)
        for (int i = ii; i < ii + tile; i++)
          for (int j = jj; j < jj + tile; j++) {
            double sum = c[i * n + j];
            for (int k = kk; k < kk + tile; k++) sum += a[i * n + k] * b[k * n + j];
            c[i * n + j] = sum;
          }
}
