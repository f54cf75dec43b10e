/* A matrix in the shared cache, by rows. */
int n = 900;
double a[900][900], x[900], y[900];

void setup(void) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    x[i] = y[i] = 1;
    for (int j = 0; j < n; j++) a[i][j] = i - j;
  }
}

void kernel(void) {
  for (int step = 0; step < 12; step++)
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
      double sum = 0;
      for (int j = 0; j < n; j++) sum += a[i][j] * x[j];
      y[i] = sum;
    }
}
