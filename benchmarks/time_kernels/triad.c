/* Three streams from memory. */
#include <stdlib.h>
long n = 4000000;
double *a, *b, *c;

void setup(void) {
  a = malloc(n * sizeof *a), b = malloc(n * sizeof *b), c = malloc(n * sizeof *c);
  for (long i = 0; i < n; i++) a[i] = 1, b[i] = 2, c[i] = i;
}

void kernel(void) {
  for (int pass = 0; pass < 2; pass++)
    for (long i = 0; i < n; i++) a[i] = b[i] + 3.0 * c[i];
}
