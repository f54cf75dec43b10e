/* Tridiagonal solves: a recurrence through a division, and one back. */
int n = 5000;
double lower[5000], diagonal[5000], upper[5000], right[5000], pivot[5000], x[5000];

void setup(void) {
  for (int i = 0; i < n; i++) lower[i] = upper[i] = -1, diagonal[i] = 3, right[i] = pivot[i] = x[i] = 1;
}

void kernel(void) {
  for (int solve = 0; solve < 150; solve++) {
    for (int i = 1; i < n; i++) {
      double factor = lower[i] / pivot[i - 1];
      pivot[i] = diagonal[i] - factor * upper[i - 1];
      x[i] = right[i] - factor * x[i - 1];
    }
    for (int i = n - 2; i >= 0; i--) x[i] = (x[i] - upper[i] * x[i + 1]) / pivot[i];
  }
}
