/* Integer counts at places that the data choose. */
#include <stdlib.h>
int n = 300000, sample[300000], count[4096];

void setup(void) {
  for (int i = 0; i < n; i++) sample[i] = rand() % 4096;
}

void kernel(void) {
  for (int pass = 0; pass < 20; pass++)
    for (int i = 0; i < n; i++) count[sample[i]]++;
}
