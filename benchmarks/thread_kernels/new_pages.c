/* Both threads take page faults. */
#include <stdlib.h>
long n = 2000000;
double *a;

void setup(void) {
#pragma omp parallel
#pragma omp single
  a = malloc(8 * n);
}

void kernel(void) {
#pragma omp parallel for
  for (long i = 0; i < n; i++) a[i] = 0.5 * i;
}
