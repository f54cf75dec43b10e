/* A master hands tasks to whichever worker answers first. Only the totals are the same in every run. */
#include "show.h"

enum { TASKS = 400, WORK = 1, STOP = 2 };

static double task[TASKS];

static void master(void) {
    int given = 0;
    MPI_Status status;
    for (int worker = 1; worker < size; worker++) MPI_Send(task, ++given, MPI_DOUBLE, worker, WORK, WORLD);
    for (int done = 0; done < TASKS; done++) {
        MPI_Recv(task, 1, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        if (given < TASKS)
            MPI_Send(task, ++given, MPI_DOUBLE, status.MPI_SOURCE, WORK, WORLD);
        else
            MPI_Send(NULL, 0, MPI_DOUBLE, status.MPI_SOURCE, STOP, WORLD);
    }
}

static void worker(void) {
    MPI_Status status;
    for (;;) {
        MPI_Recv(task, TASKS, MPI_DOUBLE, 0, MPI_ANY_TAG, WORLD, &status);
        if (status.MPI_TAG == STOP) break;
        MPI_Send(task, 1, MPI_DOUBLE, 0, WORK, WORLD);
    }
}

int main(void) {
    start();
    if (me == 0) master(); else worker();
    MPI_Barrier(WORLD);
    return MPI_Finalize();
}
