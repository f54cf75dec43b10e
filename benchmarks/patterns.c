/* Two-rank communication patterns.  Usage: patterns PATTERN BYTES REPEATS
   Prints the time of `run` in each of several turns, and that of a short message before and after. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TURNS = 5, STAGES = 10, PROBES = 200 };
#define WORLD MPI_COMM_WORLD

static void run(const char *pattern, int rank, char *out, char *in, int bytes, int repeats) {
  int other = 1 - rank;
  MPI_Request requests[2];
  if (!strcmp(pattern, "ping-pong"))
    for (int i = 0; i < repeats; i++) {
      if (rank == 0) MPI_Send(in, bytes, MPI_BYTE, other, 0, WORLD);
      MPI_Recv(in, bytes, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
      if (rank == 1) MPI_Send(in, bytes, MPI_BYTE, other, 0, WORLD);
    }
  if (!strcmp(pattern, "halo")) /* each sends on what it has received, so the bytes are fresh */
    for (int i = 0; i < repeats; i++) {
      MPI_Irecv(i % 2 ? out : in, bytes, MPI_BYTE, other, 0, WORLD, &requests[0]);
      MPI_Isend(i % 2 ? in : out, bytes, MPI_BYTE, other, 0, WORLD, &requests[1]);
      MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
  if (!strcmp(pattern, "pipeline")) /* sweeps of planes, one way and then back */
    for (int i = 0; i < repeats; i++)
      for (int stage = 0; stage < STAGES; stage++) {
        char *plane = in + (size_t)stage * bytes;
        if (rank == i % 2) MPI_Send(plane, bytes, MPI_BYTE, other, 0, WORLD);
        else MPI_Recv(plane, bytes, MPI_BYTE, other, 0, WORLD, MPI_STATUS_IGNORE);
      }
  if (!strcmp(pattern, "allreduce"))
    for (int i = 0; i < repeats; i++) MPI_Allreduce(out, in, bytes / 8, MPI_DOUBLE, MPI_SUM, WORLD);
}

/* Shows how far apart the cores are just now: a hypervisor may move them. */
static double probe(int rank) {
  MPI_Barrier(WORLD);
  double start = MPI_Wtime();
  for (int i = 0; i < PROBES; i++) {
    if (rank == i % 2) MPI_Send(NULL, 0, MPI_BYTE, 1 - rank, 1, WORLD);
    else MPI_Recv(NULL, 0, MPI_BYTE, 1 - rank, 1, WORLD, MPI_STATUS_IGNORE);
  }
  return (MPI_Wtime() - start) / PROBES;
}

int main(int argc, char **argv) {
  int rank, bytes = atoi(argv[2]), repeats = atoi(argv[3]);
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  size_t room = (size_t)bytes * (strcmp(argv[1], "pipeline") ? 1 : STAGES);
  char *out = memset(malloc(bytes), 0, bytes), *in = memset(malloc(room), 0, room);
  for (int turn = 0; turn < TURNS; turn++) {
    double before = probe(rank);
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    run(argv[1], rank, out, in, bytes, repeats);
    double time = MPI_Wtime() - start, after = probe(rank);
    if (rank == 0) printf("%g %g %g\n", time, before, after);
  }
  MPI_Finalize();
  return 0;
}
