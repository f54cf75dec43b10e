/* One parallel region, with two barriers in each of many steps. */
int n = 6000;
double u[6002], v[6002];

void setup(void) {
#pragma omp parallel for
  for (int i = 0; i < n + 2; i++) u[i] = v[i] = 1 + i % 7;
}

void kernel(void) {
#pragma omp parallel
  for (int step = 0; step < 500; step++) {
#pragma omp for
    for (int i = 1; i <= n; i++) v[i] = (u[i - 1] + u[i + 1]) / (1 + u[i]);
#pragma omp for
    for (int i = 1; i <= n; i++) u[i] = (v[i - 1] + v[i + 1]) / (1 + v[i]);
  }
}
