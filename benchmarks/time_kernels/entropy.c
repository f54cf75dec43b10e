/* Logarithms and powers under a sum. */
#include <math.h>
int n = 200000;
double pressure[200000], density[200000], total;

void setup(void) {
  for (int i = 0; i < n; i++) pressure[i] = 1 + 1e-4 * i, density[i] = 2 + 1e-5 * i;
}

void kernel(void) {
  for (int i = 0; i < n; i++) total += density[i] * log(pressure[i] / pow(density[i], 1.4));
}
