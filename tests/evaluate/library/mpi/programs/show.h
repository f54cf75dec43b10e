/* Makes a value visible in the counts: a rank sends itself a message whose size hangs on it. */
#include <mpi.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
#define SHOW(value)                                                                              \
    MPI_Sendrecv(shown, (int)((((long)(value)) * (2 * __LINE__ + 1)) & 8191), MPI_BYTE, 0, 999,  \
                 seen, 8192, MPI_BYTE, 0, 999, MPI_COMM_SELF, NO_STATUS)
#define SHOW_ALL(array, count) \
    for (int at_ = 0; at_ < (count); at_++) SHOW((array)[at_] * (at_ + 1))

static char shown[8192], seen[8192];
static int me, size, next, previous;

static void start(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &me);
    MPI_Comm_size(WORLD, &size);
    next = (me + 1) % size;
    previous = (me + size - 1) % size;
}
