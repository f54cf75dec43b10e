/* One side moves by columns. */
enum { N = 1100 };
double from[N][N], to[N][N];

void setup(void) {
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) from[i][j] = i - j, to[i][j] = 1;
}

void kernel(void) {
  for (int pass = 0; pass < 3; pass++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) to[i][j] += from[j][i];
}
