/* The host's cores, memory domains and caches, as Linux's sysfs shows them.
   Elsewhere only the number of processors is known, and threads are not pinned. */
#define _GNU_SOURCE
#include "measure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __linux__
#include <sched.h>

#ifndef SYSFS
#define SYSFS "/sys"
#endif
#define CPU SYSFS "/devices/system/cpu/cpu%d/"

enum { MOST_DOMAINS = 64, MOST_SIBLINGS = 8 };

static p3t_node node;
static int cpus[CPU_SETSIZE][MOST_SIBLINGS]; /* by core and hardware thread */

/* The first line of a file, or "". */
static const char *text(const char *format, ...) {
  static char path[4096], line[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(path, sizeof path, format, arguments);
  va_end(arguments);
  FILE *file = fopen(path, "r");
  if (!file || !fgets(line, sizeof line, file)) line[0] = 0;
  if (file) fclose(file);
  return line;
}

/* From a list such as "0-3,8-11". */
static cpu_set_t listed(const char *list) {
  cpu_set_t set;
  CPU_ZERO(&set);
  while (*list >= '0' && *list <= '9') {
    char *end;
    long first = strtol(list, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
    for (long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++) CPU_SET(cpu, &set);
    list = end + (*end == ',');
  }
  return set;
}

/* A container may see every processor, yet be given the time of only a few. */
static long quota(void) {
  long allowed = atol(text(SYSFS "/fs/cgroup/cpu/cpu.cfs_quota_us"));
  long period = atol(text(SYSFS "/fs/cgroup/cpu/cpu.cfs_period_us"));
  sscanf(text(SYSFS "/fs/cgroup/cpu.max"), "%ld %ld", &allowed, &period);
  if (allowed <= 0 || period <= 0) return CPU_SETSIZE;
  return allowed < period ? 1 : allowed / period;
}

/* Moves the cores of a domain from `unplaced` to `cpus`, up to a limit. */
static void place(const cpu_set_t *domain, cpu_set_t *unplaced, long limit) {
  int before = node.cores;
  for (int cpu = 0; cpu < CPU_SETSIZE && node.cores < limit; cpu++) {
    if (!CPU_ISSET(cpu, domain) || !CPU_ISSET(cpu, unplaced)) continue;
    cpu_set_t siblings = listed(text(CPU "topology/thread_siblings_list", cpu));
    int count = 0;
    CPU_SET(cpu, &siblings);
    for (int other = cpu; other < CPU_SETSIZE && count < MOST_SIBLINGS; other++)
      if (CPU_ISSET(other, &siblings) && CPU_ISSET(other, unplaced)) {
        CPU_CLR(other, unplaced);
        cpus[node.cores][count++] = other;
      }
    if (!node.cores++ || count < node.threads_per_core) node.threads_per_core = count;
  }
  node.domains += node.cores > before;
}

p3t_node p3t_layout(void) {
  if (node.cores) return node;
  cpu_set_t unplaced = listed("0");
  long limit = quota();
  sched_getaffinity(0, sizeof unplaced, &unplaced);
  for (int number = 0; number < MOST_DOMAINS; number++) {
    cpu_set_t domain = listed(text(SYSFS "/devices/system/node/node%d/cpulist", number));
    place(&domain, &unplaced, limit);
  }
  cpu_set_t others = unplaced;
  place(&others, &unplaced, limit);
  if (node.cores * node.threads_per_core > limit) node.threads_per_core = 1;
  return node;
}

static void pin_to(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  sched_setaffinity(0, sizeof set, &set);
}

void p3t_pin(int core, int thread) { pin_to(cpus[core][thread]); }

void p3t_pin_here(void) { pin_to(sched_getcpu()); }

int p3t_caches(p3t_cache levels[4]) {
  int cores = p3t_layout().cores, cpu = cpus[0][0], count = 0;
  for (int index = 0; index < 8 && count < 4; index++) {
    if (atoi(text(CPU "cache/index%d/level", cpu, index)) != count + 1) continue;
    if (text(CPU "cache/index%d/type", cpu, index)[0] == 'I') continue;
    p3t_cache *cache = &levels[count];
    cache->size = 1024 * atol(text(CPU "cache/index%d/size", cpu, index));
    cache->ways = atol(text(CPU "cache/index%d/ways_of_associativity", cpu, index));
    cache->line = atol(text(CPU "cache/index%d/coherency_line_size", cpu, index));
    if (cache->size <= 0 || cache->line <= 0) break;
    cpu_set_t sharers = listed(text(CPU "cache/index%d/shared_cpu_list", cpu, index));
    cache->shared_by = 1;
    for (int core = 1; core < cores; core++)
      cache->shared_by += !!CPU_ISSET(cpus[core][0], &sharers);
    count++;
  }
  return count;
}

#else

p3t_node p3t_layout(void) {
  p3t_node node = {(int)sysconf(_SC_NPROCESSORS_ONLN), 1, 1};
  return node;
}

void p3t_pin(int core, int thread) { (void)core, (void)thread; }

void p3t_pin_here(void) {}

int p3t_caches(p3t_cache levels[4]) {
  (void)levels;
  return 0;
}

#endif
