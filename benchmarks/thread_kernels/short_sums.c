/* Short reductions, where starting the team is much of the time. */
int n = 3000;
double x[3000], y[3000], total;

void setup(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) x[i] = 1.0 / (i + 1), y[i] = i;
}

void kernel(void) {
  for (int step = 0; step < 2000; step++) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < n; i++) sum += x[i] * y[i];
    total += sum;
  }
}
