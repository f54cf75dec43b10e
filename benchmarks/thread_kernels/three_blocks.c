/* Three equal blocks on two threads. */
int n = 500;
double field[3][500][64];

void setup(void) {
#pragma omp parallel for
  for (int block = 0; block < 3; block++)
    for (int i = 0; i < n; i++)
      for (int j = 0; j < 64; j++) field[block][i][j] = 1 + j;
}

void kernel(void) {
#pragma omp parallel for
  for (int block = 0; block < 3; block++)
    for (int sweep = 0; sweep < 40; sweep++)
      for (int i = 1; i < n; i++)
        for (int j = 0; j < 64; j++) field[block][i][j] = 2 / (field[block][i - 1][j] + 1);
}
