/* Fills memory that has never been touched. */
#include <stdlib.h>
int n = 1500000;
double *ramp;

void setup(void) { ramp = malloc(n * sizeof *ramp); }

void kernel(void) {
  for (int i = 0; i < n; i++) ramp[i] = 0.5 * i;
}
