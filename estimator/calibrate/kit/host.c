/* Prints the layout of the host. As the smallest program, it is also the compiler's first test. */
#include "measure.h"

#include <stdio.h>

int main(int argc, char **argv) {
  p3t_cache levels[4];
  p3t_begin(argc, argv);
  p3t_node node = p3t_layout();
  p3t_fact("layout", "%d %d %d", node.cores, node.threads_per_core, node.domains);
  for (int at = 0, count = p3t_caches(levels); at < count; at++) {
    char name[32];
    p3t_cache cache = levels[at];
    snprintf(name, sizeof name, "cache.L%d", at + 1);
    p3t_fact(name, "%ld %ld %ld %ld", cache.size, cache.ways, cache.line, cache.shared_by);
  }
  p3t_end();
  return 0;
}
