/* Floats in static arrays of a round size, which vectorise. */
enum { N = 2048 };
float place[N], speed[N], stiffness[N];

void setup(void) {
  for (int i = 0; i < N; i++) place[i] = 1, speed[i] = 0, stiffness[i] = 1 + 0.001f * i;
}

void kernel(void) {
  for (int step = 0; step < 8000; step++)
    for (int i = 0; i < N; i++) {
      speed[i] -= 0.01f * stiffness[i] * place[i];
      place[i] += 0.01f * speed[i];
    }
}
