/* Persistent requests, and the ways to complete requests. */
#include "show.h"

static double out[64], in[8][64];

static void post(MPI_Request *requests, int tag) {
    for (int k = 0; k < 3; k++) MPI_Irecv(in[k], 64, MPI_DOUBLE, previous, tag + k, WORLD, &requests[k]);
    for (int k = 0; k < 3; k++) MPI_Send(out, 1 + k + me, MPI_DOUBLE, next, tag + k, WORLD);
}

static void persistent(void) {
    int peers[2] = {next, me ? previous : MPI_PROC_NULL}, sources[2] = {previous, next ? next : MPI_PROC_NULL};
    int value = me, got, count, which;
    MPI_Request requests[4], single[2];
    MPI_Status status;
    for (int k = 0; k < 2; k++) {
        MPI_Recv_init(in[k], 64, MPI_DOUBLE, sources[k], k, WORLD, &requests[k]);
        MPI_Send_init(out, 3 + k + me, MPI_DOUBLE, peers[k], k, WORLD, &requests[2 + k]);
    }
    for (int step = 0; step < 20; step++) {
        MPI_Startall(4, requests);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    }
    MPI_Startall(4, requests);
    for (int k = 0; k < 4; k++) {
        MPI_Waitany(4, requests, &which, NO_STATUS);
        if (me && next) SHOW(which * which); /* MPICH skips requests with MPI_PROC_NULL here */
    }
    for (int k = 0; k < 4; k++) MPI_Request_free(&requests[k]);

    MPI_Recv_init(&got, 1, MPI_INT, previous, 5, WORLD, &single[0]);
    MPI_Ssend_init(&value, 1, MPI_INT, next, 5, WORLD, &single[1]);
    for (int step = 0; step < 2; step++) {
        MPI_Start(&single[0]);
        MPI_Start(&single[1]);
        MPI_Wait(&single[0], &status);
        MPI_Wait(&single[1], NO_STATUS);
        MPI_Get_count(&status, MPI_INT, &count);
        value = 2 * got + count;
        SHOW(value);
    }
    MPI_Request_free(&single[0]);
    MPI_Request_free(&single[1]);
}

static void any(void) {
    MPI_Request requests[3];
    MPI_Status status;
    int which, count;
    post(requests, 10);
    for (;;) {
        MPI_Waitany(3, requests, &which, &status);
        if (which == MPI_UNDEFINED) break;
        MPI_Get_count(&status, MPI_DOUBLE, &count);
        SHOW(count * (which + 1));
    }
}

/* The flag is never looked at, so nothing rests on it. */
static void progress(void) {
    MPI_Request requests[3];
    int flag;
    post(requests, 20);
    MPI_Testall(3, requests, &flag, MPI_STATUSES_IGNORE);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

static void some(void) {
    MPI_Request requests[3];
    int done = 0, count, which[3];
    post(requests, 30);
    while (done < 3) {
        MPI_Waitsome(3, requests, &count, which, MPI_STATUSES_IGNORE);
        for (int k = 0; k < count; k++) SHOW(which[k] + 1);
        done += count;
    }
}

static void spin(void) {
    MPI_Request requests[3];
    MPI_Status status;
    int flag = 0, count;
    post(requests, 40);
    while (!flag) MPI_Test(&requests[0], &flag, &status);
    SHOW(status.MPI_TAG);
    do MPI_Testall(3, requests, &flag, MPI_STATUSES_IGNORE);
    while (!flag);
    MPI_Isend(out, me + 2, MPI_DOUBLE, next, 45, WORLD, &requests[0]);
    for (flag = 0; !flag;) MPI_Iprobe(previous, 45, WORLD, &flag, &status);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    MPI_Recv(in[0], count, MPI_DOUBLE, previous, 45, WORLD, NO_STATUS);
    MPI_Wait(&requests[0], NO_STATUS);
    SHOW(count);
}

int main(void) {
    start();
    persistent();
    any();
    progress();
    some();
    spin();
    return MPI_Finalize();
}
