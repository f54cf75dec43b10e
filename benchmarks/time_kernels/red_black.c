/* Over-relaxation at a stride of two, through rows of pointers. */
#include <stdlib.h>
int n = 500;
double **u, **f;

static double **grid(void) {
  double **rows = malloc(n * sizeof *rows), *cells = malloc(n * n * sizeof *cells);
  for (int i = 0; i < n; i++) rows[i] = cells + i * n;
  for (int i = 0; i < n * n; i++) cells[i] = i % 9;
  return rows;
}

void setup(void) { u = grid(), f = grid(); }

void kernel(void) {
  for (int sweep = 0; sweep < 20; sweep++)
    for (int i = 1; i < n - 1; i++)
      for (int j = 1 + (i + sweep) % 2; j < n - 1; j += 2)
        u[i][j] += 0.4 * (u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1] - 4 * u[i][j] - f[i][j]);
}
