/* A triangle in chunks that shrink. */
int n = 2000;
double x[2000], potential[2000];

void setup(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i] = 0.37 * i, potential[i] = 0;
}

void kernel(void) {
  for (int pass = 0; pass < 2; pass++)
#pragma omp parallel for schedule(guided)
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int j = 0; j < i; j++) sum += 1 / (x[i] - x[j]);
      potential[i] = sum;
    }
}
