/* What threads cost, and how they slow one another, for teams of several sizes.
   A sample's name ends in the size of its team. Teams fill one memory domain before the next. */
#define _POSIX_C_SOURCE 200809L
#include "measure.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNKS = 64, CACHED = 512, STEPS = 16, MOST_TEAMS = 32 };

static int team;
static volatile double sink;

typedef struct {
  double *values;
  long length; /* of each of its three parts */
} Arrays;

static void fork_join(void *data, long repeats) {
  (void)data;
  while (repeats--) {
#pragma omp parallel for num_threads(team)
    for (int at = 0; at < team; at++) {
      volatile int mine = at;
      (void)mine;
    }
  }
}

static void reduction(void *data, long repeats) {
  (void)data;
  while (repeats--) {
    double sum = 0;
#pragma omp parallel for num_threads(team) reduction(+ : sum)
    for (int at = 0; at < team; at++) sum += at;
    sink = sum;
  }
}

static void barrier(void *data, long repeats) {
  (void)data;
#pragma omp parallel num_threads(team)
  for (long repeat = 0; repeat < repeats; repeat++) {
#pragma omp barrier
  }
}

/* A chain of operations, long enough that another thread takes a chunk meanwhile. */
static void chunk_of_work(int at) {
  volatile double mine = at;
  for (int step = 0; step < 4 * STEPS; step++) mine = mine * 0.5 + 1;
}

static void static_chunks(void *data, long repeats) {
  (void)data;
#pragma omp parallel for num_threads(team) schedule(static, 1)
  for (long at = 0; at < repeats * CHUNKS * team; at++) chunk_of_work((int)at);
}

static void dynamic_chunks(void *data, long repeats) {
  (void)data;
#pragma omp parallel for num_threads(team) schedule(dynamic, 1)
  for (long at = 0; at < repeats * CHUNKS * team; at++) chunk_of_work((int)at);
}

/* Every thread runs the same stencil in its own L1. */
static void compute(void *data, long repeats) {
  (void)data;
#pragma omp parallel num_threads(team)
  {
    double old[CACHED + 2], new[CACHED + 2], weight = 0.25 + 0 * sink;
    for (int at = 0; at < CACHED + 2; at++) old[at] = new[at] = at;
    for (long step = 0; step < repeats * STEPS; step++) {
      for (int at = 1; at <= CACHED; at++) new[at] = weight * (old[at - 1] + old[at + 1]) + 1;
      for (int at = 1; at <= CACHED; at++) old[at] = weight * (new[at - 1] + new[at + 1]) + 1;
    }
    volatile double mine = old[repeats % CACHED];
    (void)mine;
  }
}

static void triad(void *data, long repeats) {
  long length = ((Arrays *)data)->length;
  double *a = ((Arrays *)data)->values, *b = a + length, *c = b + length;
  while (repeats--) {
#pragma omp parallel for num_threads(team) schedule(static)
    for (long at = 0; at < length; at++) a[at] = b[at] + 0.5 * c[at];
  }
}

/* One load from every 64 bytes, so that no chain of additions is the limit. */
static void reading(void *data, long repeats) {
  long length = ((Arrays *)data)->length;
  double *a = ((Arrays *)data)->values, *b = a + length, *c = b + length, sum = 0;
  while (repeats--) {
#pragma omp parallel for num_threads(team) schedule(static) reduction(+ : sum)
    for (long at = 0; at < length; at += 8) sum += a[at] + b[at] + c[at];
  }
  sink = sum;
}

static const char *named(const char *what) {
  static char name[64];
  snprintf(name, sizeof name, "threads.%s.%d", what, team);
  return name;
}

/* Threads beyond the cores go to their further hardware threads. */
static void form_team(int size) {
  int cores = p3t_layout().cores;
  team = size;
#pragma omp parallel num_threads(team)
  {
    if (omp_get_num_threads() != team && omp_get_thread_num() == 0) {
      fprintf(stderr, "OpenMP started %d threads of %d\n", omp_get_num_threads(), team);
      exit(1);
    }
    p3t_pin(omp_get_thread_num() % cores, omp_get_thread_num() / cores);
  }
}

/* Four times the last-level caches that the team uses, within reason. */
static size_t beyond_caches(void) {
  p3t_cache levels[4], last = {32L << 20, 0, 0, 16};
  int count = p3t_caches(levels);
  if (count) last = levels[count - 1];
  double bytes = 4.0 * last.size * ((team + last.shared_by - 1) / last.shared_by);
  double most = 0.25 * sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (most > 2e9) most = 2e9;
  return (size_t)(bytes < 64e6 ? 64e6 : bytes > most ? most : bytes);
}

/* The team touches the pages first, which also puts them in its own domains. */
static void measure_memory(double seconds) {
  long length = (long)(beyond_caches() / 3 / 4096) * 512 + 136; /* the parts start in other sets */
  Arrays arrays = {p3t_allocate(3 * length * sizeof(double)), length};
  double *a = arrays.values, start = p3t_now();
#pragma omp parallel for num_threads(team) schedule(static)
  for (long at = 0; at < length; at++) a[at] = a[at + length] = a[at + 2 * length] = 1;
  double touching = (p3t_now() - start) / (24.0 * length);
  p3t_samples(named("touch"), &touching, 1);
  p3t_time(named("triad"), triad, &arrays, 32.0 * length, seconds / 2);
  p3t_time(named("read"), reading, &arrays, 24.0 * length, seconds / 2);
  free(arrays.values);
}

static void measure_runtime(double seconds) {
  p3t_time(named("fork_join"), fork_join, NULL, 1, seconds / 5);
  p3t_time(named("reduction"), reduction, NULL, 1, seconds / 5);
  p3t_time(named("barrier"), barrier, NULL, 1, seconds / 5);
  p3t_time(named("static"), static_chunks, NULL, CHUNKS, seconds / 5);
  p3t_time(named("dynamic"), dynamic_chunks, NULL, CHUNKS, seconds / 5);
}

int main(int argc, char **argv) {
  double seconds = p3t_begin_unpinned(argc, argv), deadline = p3t_now() + seconds, round;
  p3t_node node = p3t_layout();
  int domain = node.cores / node.domains, sizes[MOST_TEAMS], count = 0;
  for (int size = 1; size < domain; size *= size > 1 && seconds < 5 ? 4 : 2) sizes[count++] = size;
  sizes[count++] = domain;
  if (node.cores > domain) sizes[count++] = node.cores;

  /* In rounds, so that a slow spell of the host falls on every size alike. */
  do {
    double start = p3t_now(), share = 0.1 * seconds / count;
    for (int at = 0; at < count; at++) {
      form_team(sizes[at]);
      measure_memory(share);
      p3t_time(named("compute"), compute, NULL, 1, share / 4);
      if (team > 1) measure_runtime(share);
    }
    if (node.threads_per_core > 1) {
      form_team(node.cores * node.threads_per_core);
      p3t_time(named("compute"), compute, NULL, 1, share / 4);
    }
    round = p3t_now() - start;
  } while (p3t_now() + round < deadline);
  p3t_end();
  return 0;
}
