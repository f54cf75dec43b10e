/* A sparse matrix of 12 entries a row, whose columns are scattered. */
#include <stdlib.h>
int rows = 40000, width = 12, *column;
double *entry, *x, *y;

void setup(void) {
  column = malloc(rows * width * sizeof *column), entry = malloc(rows * width * sizeof *entry);
  x = malloc(rows * sizeof *x), y = malloc(rows * sizeof *y);
  for (int k = 0; k < rows * width; k++) column[k] = rand() % rows, entry[k] = 0.5;
  for (int i = 0; i < rows; i++) x[i] = y[i] = 1;
}

void kernel(void) {
  for (int pass = 0; pass < 10; pass++)
    for (int i = 0; i < rows; i++) {
      double sum = 0;
      for (int k = i * width; k < (i + 1) * width; k++) sum += entry[k] * x[column[k]];
      y[i] = sum;
    }
}
