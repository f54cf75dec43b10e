/* Times one kernel. Each other file here has its `setup` and its `kernel`. */
#include <stdio.h>
#include <time.h>

void setup(void), kernel(void);

int main(void) {
  struct timespec start, end;
  setup();
  clock_gettime(CLOCK_MONOTONIC, &start);
  kernel();
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%.7f\n", (end.tv_sec - start.tv_sec) + 1e-9 * (end.tv_nsec - start.tv_nsec));
  return 0;
}
