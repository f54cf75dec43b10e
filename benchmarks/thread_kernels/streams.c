/* Four streams from memory, which two threads may saturate. */
#include <stdlib.h>
long n = 4000000;
double *a, *b, *c, *d;

void setup(void) {
  a = malloc(8 * n), b = malloc(8 * n), c = malloc(8 * n), d = malloc(8 * n);
#pragma omp parallel for
  for (long i = 0; i < n; i++) a[i] = 0, b[i] = 2, c[i] = i, d[i] = 3;
}

void kernel(void) {
  for (int pass = 0; pass < 2; pass++)
#pragma omp parallel for
    for (long i = 0; i < n; i++) a[i] = b[i] + c[i] * d[i];
}
