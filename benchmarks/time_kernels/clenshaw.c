/* A short recurrence for each of many points. */
int points = 100000, terms = 24;
double coefficient[24], x[100000], y[100000];

void setup(void) {
  for (int k = 0; k < terms; k++) coefficient[k] = 1.0 / (k + 1);
  for (int i = 0; i < points; i++) x[i] = y[i] = 1e-5 * i;
}

void kernel(void) {
  for (int i = 0; i < points; i++) {
    double last = 0, before = 0;
    for (int k = terms - 1; k > 0; k--) {
      double now = 2 * x[i] * last - before + coefficient[k];
      before = last, last = now;
    }
    y[i] = x[i] * last - before + coefficient[0];
  }
}
