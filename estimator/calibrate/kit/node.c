/* Times the node's library on one core: in L1, and then with data from each further level.

   A round takes one short sample of every kernel, and rounds go on until the time is up. So what
   disturbs the host for a while falls on all kernels alike. Samples are seconds an iteration. */
#define _DEFAULT_SOURCE
#define _DARWIN_C_SOURCE
#include "node.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "measure.h"

enum { MOST_SERIES = 480, MOST_ROUNDS = 500, PICKS = 16384, LENGTHS = 1 << 17 };
enum { CHUNK = 4 << 20, LEAST_MEMORY = 256 << 20, MOST_MEMORY = 1 << 30, SLACK = 4096 };

static struct series {
  char name[48];
  long repeats;
  int count;
  double samples[MOST_ROUNDS];
} series[MOST_SERIES], *next_series;

static struct work near; /* all in L1 */
static double *far;
static long far_bytes, last_cache, line, page, cursor;
static int *picks, *lengths;
static double sample_seconds;

static unsigned long long draw(unsigned long long below) {
  static unsigned long long state = 1;
  state = state * 6364136223846793005ULL + 1442695040888963407ULL;
  return (state >> 24) % below;
}

/* Every round comes to its series in the same order. */
static struct series *named(const char *group, const char *name, long number) {
  if (!next_series->count)
    snprintf(next_series->name, sizeof next_series->name, "%s.%s.%ld", group, name, number);
  return next_series++;
}

static double timed(kernel *run, struct work *w, long repeats) {
  kernel *volatile opaque = run;
  double start = p3t_now();
  for (long at = 0; at < repeats; at++) opaque(w);
  return p3t_now() - start;
}

static void sample_once(struct series *s, kernel *run, struct work *w) {
  s->samples[s->count++] = timed(run, w, 1) / (w->n * w->rows);
}

/* After a run that brings the data in and trains the predictors. */
static void sample_warm(struct series *s, kernel *run, struct work *w) {
  timed(run, w, 1);
  if (!s->repeats) s->repeats = 1 + (long)(sample_seconds / (timed(run, w, 2) / 2 + 1e-8));
  timed(run, w, s->repeats / 8 + (s->repeats < 4));
  s->samples[s->count++] = timed(run, w, s->repeats) / (s->repeats * w->n * w->rows);
}

static void time_table(const char *group, const struct entry *table, long rows, long place) {
  for (; table->name; table++) {
    struct work w = near;
    w.n = table->n;
    w.rows = rows;
    w.place = place;
    if (!strstr(table->name, "even_runs")) {
      sample_warm(named(group, table->name, w.n), table->run, &w);
      continue;
    }
    w.rows = LENGTHS / 16; /* lengths that no predictor has seen lately */
    w.lengths = lengths + draw(LENGTHS - w.rows);
    sample_once(named(group, table->name, w.n), table->run, &w);
  }
}

/* The part of memory that was used longest ago. */
static double *next_part(long bytes) {
  if (cursor + bytes > far_bytes) cursor = 0;
  cursor += bytes;
  return far + (cursor - bytes) / sizeof *far;
}

/* A cache's data is used again and again. Memory's is used once, a chunk at a time. */
static void sample_far(struct series *s, kernel *run, struct work *w, long arrays, long bytes) {
  long part = (bytes < far_bytes ? bytes : CHUNK) / arrays / sizeof(double) + 5 * line;
  w->a = bytes == far_bytes ? next_part(CHUNK + SLACK * sizeof *far) : far;
  w->c = w->a + (arrays > 1) * part;
  w->b = w->a + (arrays - 1) * part;
  (bytes == far_bytes ? sample_once : sample_warm)(s, run, w);
}

/* A chunk from memory pushes out what came before it, which must be as clean or dirty as itself. */
static void fill_caches(kernel *run) {
  struct work w = near;
  w.stride = line / sizeof(double), w.n = CHUNK / line, w.rows = 1;
  for (long done = 0; done < last_cache && done < far_bytes / 4; done += CHUNK) {
    w.a = w.b = w.c = next_part(CHUNK);
    timed(run, &w, 1);
  }
}

static void time_streams(const char *level, long bytes) {
  for (const struct entry *one = streams; one->name; one++) {
    struct work w = near;
    long arrays = labs(one->n);
    if (bytes == far_bytes && one->n == -1) fill_caches(one->run);
    w.stride = one->n < 0 ? line / sizeof(double) : 1;
    w.n = (bytes < far_bytes ? bytes : CHUNK) / arrays / sizeof(double) / w.stride;
    w.rows = 1;
    sample_far(named(level, one->name, 0), one->run, &w, arrays, bytes);
  }
}

/* A matrix by columns, of which a line each fits in L1, and then does not. */
static void time_columns(const char *level, long bytes, long first_cache) {
  const struct entry columns[] = {{"column_load", column_load, 0},
                                  {"column_sum", column_sum, 0},
                                  {"column_update", column_update, 0}};
  for (int at = 0; at < 6; at++) {
    struct work w = near;
    w.n = at < 3 ? first_cache / line / 2 : first_cache / line * 2;
    long apart = ((bytes < far_bytes ? bytes : 4 * CHUNK) / line / w.n - 1) | 1;
    w.rows = w.stride = (apart < 1 ? 1 : apart) * line / sizeof(double);
    w.a = far;
    if (bytes == far_bytes) w.a = next_part(4 * CHUNK), w.rows /= 4; /* of a wider matrix */
    struct series *s = named(level, columns[at % 3].name, at / 3);
    (bytes == far_bytes ? sample_once : sample_warm)(s, columns[at % 3].run, &w);
  }
}

/* Columns whose lines all fall on one set of L1. */
static void time_one_set(const p3t_cache *first) {
  const struct entry kinds[] = {
      {"load", column_load, 0}, {"store", column_store, 0}, {"update", column_update, 0}};
  long ways = first->ways ? first->ways : 8;
  for (int at = 0; at < 3; at++) {
    struct work w = near;
    w.a = far, w.n = 16 * ways, w.rows = 64, w.stride = first->size / ways / sizeof(double);
    sample_warm(named("same_set", kinds[at].name, 0), kinds[at].run, &w);
  }
}

/* How much of the last cache a program gets: one size in each round, as each takes a while. */
static void time_sizes(int round) {
  for (long eighths = 1; eighths <= 8; eighths++) {
    struct series *s = named("sizes", "eighths", eighths);
    struct work w = near;
    w.a = far, w.stride = line / sizeof(double), w.n = last_cache / 8 * eighths / line, w.rows = 1;
    if (round % 8 + 1 != eighths || w.n * line > far_bytes) continue;
    timed(lines, &w, 3);
    sample_once(s, lines, &w);
  }
}

static void time_random(const char *level, long bytes) {
  for (int chasing = 0; chasing < 2; chasing++) {
    struct work w = near;
    long count = bytes / line, step = line / sizeof(double);
    w.a = far, w.index = picks, w.rows = 1, w.n = chasing ? PICKS / 8 : PICKS;
    for (long at = 0; bytes < far_bytes && at < 3 * count; at++)
      (void)((volatile double *)far)[at % count * step];
    /* In a long run the page tables are in the caches, even if the data are not. */
    for (long at = 0; bytes == far_bytes && !chasing && at < bytes; at += 4 * page)
      (void)((volatile char *)far)[at];
    for (long at = 0; at < w.n; at++) picks[at] = (int)(draw(count) * step);
    sample_once(named(level, chasing ? "chase" : "gather", 0), chasing ? chase : gather, &w);
  }
}

/* The same number of lines in the same order, each on a page of its own and then packed. */
static void time_pages(void) {
  for (long pages = 128; pages <= PICKS; pages += pages & (pages - 1) ? pages / 3 : pages / 2) {
    for (int packed = 0; packed < 2 && pages * (page + line) <= far_bytes; packed++) {
      struct work w = near;
      w.a = far, w.index = picks, w.rows = 1, w.n = pages;
      for (long at = 0; at < pages; at++) {
        long other = (long)draw(at + 1);
        picks[at] = picks[other];
        picks[other] = (int)(at * (packed ? line : page + line) / sizeof(double));
      }
      sample_warm(named("pages", packed ? "packed" : "apart", pages), gather, &w);
    }
  }
}

static void time_faults(void) {
  struct series *s = named("pages", "fault", 0);
  char *fresh = mmap(0, CHUNK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (fresh == MAP_FAILED) {
    perror("cannot map memory");
    exit(1);
  }
  double start = p3t_now();
  for (long at = 0; at < CHUNK; at += page) ((volatile char *)fresh)[at] = 1;
  s->samples[s->count++] = (p3t_now() - start) / (CHUNK / page);
  munmap(fresh, CHUNK);
}

static void prepare_near(void) {
  enum { EACH = LONG_LOOP + RUNS + 24 };
  double *reals = p3t_allocate(4 * EACH * sizeof *reals);
  near.a = reals, near.b = reals + EACH, near.c = reals + 2 * EACH, near.ones = reals + 3 * EACH;
  near.singles = p3t_allocate(2 * EACH * sizeof *near.singles);
  near.numbers = p3t_allocate(2 * EACH * sizeof *near.numbers);
  near.index = memset(p3t_allocate(sizeof(int)), 0, sizeof(int));
  near.stride = 1;
  for (int at = 0; at < 4 * EACH; at++) reals[at] = at < 3 * EACH ? 0.5 + draw(9999) / 2e4 : 1;
  for (int at = 0; at < 2 * EACH; at++) {
    near.singles[at] = (float)reals[at];
    near.numbers[at] = at ? 1 + (int)draw(100000) : 97;
  }
}

int main(int argc, char **argv) {
  static const char *const placings[PLACES] = {"mix0", "mix1", "mix2", "mix3"};
  double seconds = p3t_begin(argc, argv), end = p3t_now() + seconds;
  p3t_cache caches[4] = {{32 << 10, 8, 64, 1}};
  int levels = p3t_caches(caches);
  long sizes[5]; /* of the data that stands for each level */
  char names[5][8];
  levels += !levels;
  sample_seconds = seconds < 15 ? 6e-5 : 4e-6 * seconds;
  line = caches[0].line, page = sysconf(_SC_PAGESIZE);
  far_bytes = LEAST_MEMORY, last_cache = caches[levels - 1].size;
  while (far_bytes < 4 * last_cache && far_bytes < MOST_MEMORY) far_bytes *= 2;
  for (int at = 0; at <= levels; at++) {
    sizes[at] = at < levels ? caches[at].size / 2 : far_bytes;
    if (at && at < levels && sizes[at] > 6 * caches[at - 1].size)
      sizes[at] = 6 * caches[at - 1].size;
    snprintf(names[at], sizeof names[at], at < levels ? "L%d" : "memory", at + 1);
    p3t_fact(names[at], "%ld %ld", sizes[at], at < levels ? caches[at].size : far_bytes);
  }
  p3t_fact("units", "%ld %ld", line, page);

  p3t_fact("fuses", "%d", fuses());
  p3t_fact("unrolls", "%d", longest_unrolled(argc));

  prepare_near();
  far = p3t_allocate(far_bytes + SLACK * sizeof *far);
  for (long at = 0; at < far_bytes / (long)sizeof *far + SLACK; at++) far[at] = 0.75;
  picks = p3t_allocate(PICKS * sizeof *picks);
  lengths = p3t_allocate(LENGTHS * sizeof *lengths);
  for (int at = 0; at < LENGTHS; at++) lengths[at] = 16 + (int)draw(33);

  int round = 0;
  do {
    next_series = series;
    for (int at = 0; at < PLACES; at++) time_table(placings[at], mixes, RUNS, at);
    time_table("single", singles, 4, 0);
    time_table("form", forms, 1, 0);
    for (int at = 0; at <= levels; at++) {
      if (at) time_streams(names[at], sizes[at]);
      if (at) time_columns(names[at], sizes[at], caches[0].size);
      time_random(names[at], sizes[at]);
    }
    time_one_set(caches);
    time_sizes(round);
    time_pages();
    time_faults();
  } while (++round < MOST_ROUNDS && p3t_now() < end);
  for (struct series *s = series; s < next_series; s++) p3t_samples(s->name, s->samples, s->count);
  p3t_end();
  return 0;
}
