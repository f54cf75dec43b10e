/* Maths calls. */
#include <math.h>
enum { N = 3000 };
double phase[N], wave[N];

void setup(void) {
  for (int i = 0; i < N; i++) phase[i] = 0.001 * i, wave[i] = 0;
}

void kernel(void) {
  for (int mode = 1; mode <= 100; mode++)
    for (int i = 0; i < N; i++) wave[i] += exp(-0.02 * mode * phase[i]) * cos(phase[i] + 0.01 * mode);
}
