/* A shared loop of square roots, and a recurrence that one thread runs. */
#include <math.h>
int n = 40000;
double x[40000], table[40000];

void setup(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i] = 1 + i, table[i] = 1;
}

void kernel(void) {
  for (int step = 0; step < 20; step++) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] = sqrt(x[i] + 2) / (x[i] + 1);
    double last = step;
    for (int i = 0; i < n; i++) table[i] = last = 0.5 * last + table[i];
  }
}
