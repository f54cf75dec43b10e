/* A 5 by 5 convolution in single precision. */
enum { ROWS = 480, COLUMNS = 640 };
float image[ROWS + 4][COLUMNS + 4], blurred[ROWS][COLUMNS], mask[5][5];

void setup(void) {
  for (int i = 0; i < ROWS + 4; i++)
    for (int j = 0; j < COLUMNS + 4; j++) image[i][j] = i + j, mask[i % 5][j % 5] = 0.04f;
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) blurred[i][j] = 1;
}

void kernel(void) {
  for (int i = 0; i < ROWS; i++)
    for (int j = 0; j < COLUMNS; j++) {
      float sum = 0;
      for (int di = 0; di < 5; di++)
        for (int dj = 0; dj < 5; dj++) sum += mask[di][dj] * image[i + di][j + dj];
      blurred[i][j] = sum;
    }
}
