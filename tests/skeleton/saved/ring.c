/* The source of ring-1.skeleton, which was saved on 3 ranks. */
#include <mpi.h>
#include <stdlib.h>

static double u[1000], v[1000];

static void smooth(int n) {
#pragma omp parallel for
  for (int i = 1; i < n; i++) v[i] = 0.5 * (u[i] + u[i - 1]);
}

int main(int argc, char **argv) {
  int rank, size;
  MPI_Request request;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  for (int step = 0; step < 10; step++) {
    MPI_Irecv(u, 10, MPI_DOUBLE, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &request);
    MPI_Send(v, step + 1, MPI_DOUBLE, (rank + 1) % size, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    smooth(101 + 100 * rank);
    MPI_Allreduce(MPI_IN_PLACE, v, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  if (v[0] > rand()) u[0] = 1;
  MPI_Finalize();
  return 0;
}
