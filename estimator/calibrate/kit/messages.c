/* What MPI messages cost by size, from rank 0 to a rank on its node and to one on another.
   Rank 0 leads: before each timed run it tells its partner what to do. Other ranks sleep. */
#define _POSIX_C_SOURCE 200809L
#include "measure.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { DATA, ORDER, GO };                                   /* tags */
enum { STOP, BOUNCE, STREAM, ANSWER, RECEIVE_LATE, PROBE }; /* what a partner is told to do */
enum { LONGEST = 16 << 20, SHARED = 1 << 20, WINDOW = 32, SAMPLES = 9, MOST_SIZES = 40 };
enum { PROBES = 100, COMBINED = 16384 /* doubles */ };

static int rank, ranks, partner;
static char *buffer;
static double last_probe;

static void send_to(int peer, long bytes, int tag) {
  MPI_Send(buffer, (int)bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD);
}

static void receive_from(int peer, long bytes, int tag) {
  MPI_Recv(buffer, (int)bytes, MPI_BYTE, peer, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void order(long what, long bytes, long repeats) {
  long words[3] = {what, bytes, repeats};
  MPI_Send(words, 3, MPI_LONG, partner, ORDER, MPI_COMM_WORLD);
}

/* An empty message's time, which shows how far apart the two cores are just now. */
static double probe(void) {
  double start = 0;
  for (int at = -2; at < PROBES; at++) {
    if (at == 0) start = p3t_now();
    if ((rank == 0) == (at % 2 == 0)) send_to(partner, 0, DATA);
    else receive_from(partner, 0, DATA);
  }
  return (p3t_now() - start) / PROBES;
}

static double ask_probe(void) {
  order(PROBE, 0, 0);
  return probe();
}

static void follow(void) {
  for (;;) {
    long words[3];
    MPI_Recv(words, 3, MPI_LONG, 0, ORDER, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    long what = words[0], bytes = words[1];
    if (what == STOP) return;
    if (what == PROBE) probe();
    for (long repeat = 0; repeat < words[2]; repeat++) {
      if (what == RECEIVE_LATE) receive_from(0, 0, GO);
      for (int at = 0; at < (what == STREAM ? WINDOW : 1); at++) receive_from(0, bytes, DATA);
      send_to(0, what == BOUNCE ? bytes : 0, DATA);
    }
  }
}

/* Each side sends what it has just received, so the bytes are fresh, as a program's are. */
static void bounce(void *data, long repeats) {
  long bytes = *(long *)data;
  order(BOUNCE, bytes, repeats);
  while (repeats--) {
    send_to(partner, bytes, DATA);
    receive_from(partner, bytes, DATA);
  }
}

static void stream(void *data, long repeats) {
  long bytes = *(long *)data;
  order(STREAM, bytes, repeats);
  while (repeats--) {
    for (int at = 0; at < WINDOW; at++) send_to(partner, bytes, DATA);
    receive_from(partner, 0, DATA);
  }
}

/* The library's own loop for a sum, which may be far slower than the memory. */
static void combine(void *data, long repeats) {
  double *values = data;
  while (repeats--) MPI_Reduce_local(values, values + COMBINED, COMBINED, MPI_DOUBLE, MPI_SUM);
}

static const char *named(const char *link, const char *what, long bytes) {
  static char name[64];
  snprintf(name, sizeof name, "%s.%s.%ld", link, what, bytes);
  return name;
}

/* Three numbers for a batch of samples: their median, and the probes before and after it. */
static void note_batch(const char *link, const char *what, long bytes, double median, double after) {
  char name[32];
  double values[3] = {median, last_probe, after};
  snprintf(name, sizeof name, "batches.%s", what);
  p3t_samples(named(link, name, bytes), values, 3);
  last_probe = after;
}

/* The time inside MPI_Send with nothing else under way, less that of reading the clock. */
static double measure_send(const char *link, long bytes, double trip) {
  double samples[SAMPLES];
  long repeats = 1 + (long)(1e-4 / trip);
  order(ANSWER, bytes, SAMPLES * repeats);
  for (int at = 0; at < SAMPLES; at++) {
    double sum = 0;
    for (long repeat = 0; repeat < repeats; repeat++) {
      double before = p3t_now(), start = p3t_now();
      send_to(partner, bytes, DATA);
      sum += p3t_now() - start - (start - before);
      receive_from(partner, 0, DATA);
    }
    samples[at] = sum > 0 ? sum / repeats : 0;
  }
  return p3t_median(named(link, "send", bytes), samples, SAMPLES);
}

/* Whether a send ends before its receive is posted. A delay can only hide that, so try again. */
static int is_eager(long bytes) {
  int done = 0;
  for (int attempt = 0; attempt < 3 && !done; attempt++) {
    MPI_Request request;
    order(RECEIVE_LATE, bytes, 1);
    MPI_Isend(buffer, (int)bytes, MPI_BYTE, partner, DATA, MPI_COMM_WORLD, &request);
    for (double end = p3t_now() + 2e-3; !done && p3t_now() < end;)
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    send_to(partner, 0, GO);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    receive_from(partner, 0, DATA);
  }
  return done;
}

static long eager_limit(void) {
  long low = 0, high = 8;
  while (high < SHARED * 4 && is_eager(high)) low = high, high *= 2;
  while (high - low > 1) {
    long middle = (low + high) / 2;
    *(is_eager(middle) ? &low : &high) = middle;
  }
  return low;
}

/* Ranks that take turns on one core need a time slice for each message. */
static int answers_promptly(const char *link) {
  long bytes = 8;
  char name[64];
  for (int attempt = 0; attempt < 20; attempt++) {
    double start = p3t_now();
    bounce(&bytes, 2);
    if (p3t_now() - start < 2e-3) return 1;
  }
  snprintf(name, sizeof name, "trouble.%s", link);
  p3t_fact(name, "network.%s is not measured: short messages took over 0.5 ms, as they do when"
                 " ranks share a core", link);
  return 0;
}

/* The sizes to be timed, with one on each side of the eager limit. */
static int choose_sizes(long limit, long *sizes) {
  long shortest = 8;
  int count = 0;
  for (long bytes = shortest; bytes == shortest || 4 * bytes <= limit; bytes *= 8)
    sizes[count++] = bytes;
  if (limit > shortest) sizes[count++] = limit;
  if (limit >= shortest) sizes[count++] = limit + 1;
  for (long bytes = 64; bytes <= LONGEST; bytes *= 4)
    if (2 * bytes > 3 * limit) sizes[count++] = bytes;
  return count;
}

static void lead_round(const char *link, long limit, double seconds) {
  static double operands[2 * COMBINED];
  long sizes[MOST_SIZES];
  int count = choose_sizes(limit, sizes);
  double share = seconds / count;
  last_probe = ask_probe();
  for (int at = 0; at < count; at++) {
    long bytes = sizes[at];
    double trip = p3t_time(named(link, "trip", bytes), bounce, &bytes, 2, share);
    note_batch(link, "trip", bytes, trip, ask_probe());
    if (at && bytes > limit) continue;
    double gap = p3t_time(named(link, "gap", bytes), stream, &bytes, WINDOW, share);
    note_batch(link, "gap", bytes, gap, ask_probe());
    double send = measure_send(link, bytes, trip);
    note_batch(link, "send", bytes, send, ask_probe());
  }
  p3t_time("combine", combine, operands, COMBINED * sizeof *operands, share);
}

/* A barrier that leaves the cores to those who are measuring. */
static void meet(void) {
  MPI_Request request;
  struct timespec nap = {0, 1000000};
  int done = 0;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (MPI_Test(&request, &done, MPI_STATUS_IGNORE); !done; nanosleep(&nap, NULL))
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

/* Every rank of rank 0's node swaps long messages with its peer, all at once. */
static void measure_crowd(const char *link, int peer, int senders) {
  double samples[SAMPLES];
  int probes = rank == 0 || peer == 0;
  if (probes) last_probe = probe();
  for (int at = -1; at < SAMPLES; at++) {
    MPI_Barrier(MPI_COMM_WORLD);
    double start = p3t_now();
    for (int turn = 0; turn < 4; turn++)
      MPI_Sendrecv(buffer + turn % 2 * SHARED, SHARED, MPI_BYTE, peer, DATA,
                   buffer + (1 - turn % 2) * SHARED, SHARED, MPI_BYTE, peer, DATA, MPI_COMM_WORLD,
                   MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (at >= 0) samples[at] = (p3t_now() - start) / (4.0 * SHARED * senders);
  }
  double after = probes ? probe() : 0;
  if (rank != 0) return;
  double median = p3t_median(named(link, "crowd", senders), samples, SAMPLES);
  note_batch(link, "crowd", senders, median, after);
}

/* In each round rank 0 and its peer are measured alone, then all pairs together. */
static void measure_link(const char *link, int peer, int senders, double seconds) {
  double deadline = p3t_now() + seconds;
  long limit = -1;
  partner = peer;
  for (int more = 1; more;) {
    double start = p3t_now();
    if (rank == 0) {
      if (limit < 0 && (more = answers_promptly(link))) {
        char name[64];
        snprintf(name, sizeof name, "%s.eager_limit", link);
        p3t_fact(name, "%ld", limit = eager_limit());
      }
      if (more) lead_round(link, limit, 0.1 * seconds);
      order(STOP, 0, 0);
    }
    if (peer == 0) follow();
    meet();
    MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (!more) return;
    measure_crowd(link, peer, senders);
    more = 2 * p3t_now() - start < deadline;
    MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
}

/* Left alone, the scheduler may keep two ranks that poll on one core. */
static void bind_if_free(MPI_Comm node) {
  int mine, all;
  MPI_Comm_rank(node, &mine);
  MPI_Comm_size(node, &all);
  if (all <= p3t_layout().cores) p3t_pin(all > 1 ? mine : rank % p3t_layout().cores, 0);
}

int main(int argc, char **argv) {
  MPI_Comm node;
  int first, here = 0, there = 0;
  MPI_Init(&argc, &argv);
  double seconds = p3t_begin_unpinned(argc, argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2) {
    fprintf(stderr, "this rank is alone: the launcher must start two or more, and belong to the"
                    " same MPI as the compiler\n");
    MPI_Finalize();
    return 1;
  }
  buffer = memset(p3t_allocate(LONGEST), 1, LONGEST);

  /* A node goes by its first rank. */
  int *nodes = p3t_allocate(3 * ranks * sizeof(int)), *near = nodes + ranks, *far = near + ranks;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Allreduce(&rank, &first, 1, MPI_INT, MPI_MIN, node);
  MPI_Allgather(&first, 1, MPI_INT, nodes, 1, MPI_INT, MPI_COMM_WORLD);
  for (int other = 0; other < ranks; other++) {
    if (nodes[other] == 0) near[here++] = other;
    else far[there++] = other;
  }
  int pairs = here / 2, across = here < there ? here : there;
  int neighbour = MPI_PROC_NULL, stranger = MPI_PROC_NULL;
  for (int at = 0; at < 2 * pairs; at++)
    if (rank == near[at]) neighbour = near[at ^ 1];
  for (int at = 0; at < across; at++)
    if (rank == near[at] || rank == far[at]) stranger = near[at] + far[at] - rank;
  bind_if_free(node);
  if (pairs && across) seconds /= 2;
  if (pairs) measure_link("within_node", neighbour, 2 * pairs, seconds);
  if (across) measure_link("between_nodes", stranger, across, seconds);
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION >= 40000000
  if (rank == 0) p3t_fact("allreduce_short", "8");
#endif
  if (rank == 0) p3t_end();
  MPI_Finalize();
  return 0;
}
