/* Every kind of send, receive and probe, with values that travel in them. */
#include "show.h"

static void modes(void) {
    static char room[4096];
    int out[8] = {me, me + 10}, in[8][8], bytes;
    void *detached;
    MPI_Request received[8], sent[4];
    MPI_Buffer_attach(room, sizeof room);
    for (int k = 0; k < 8; k++) MPI_Irecv(in[k], 8, MPI_INT, previous, k, WORLD, &received[k]);
    MPI_Barrier(WORLD);
    MPI_Send(out, 1, MPI_INT, next, 0, WORLD);
    MPI_Ssend(out, 2, MPI_INT, next, 1, WORLD);
    MPI_Bsend(out, 3, MPI_INT, next, 2, WORLD);
    MPI_Rsend(out, 4, MPI_INT, next, 3, WORLD);
    MPI_Isend(out, 5, MPI_INT, next, 4, WORLD, &sent[0]);
    MPI_Issend(out, 6, MPI_INT, next, 5, WORLD, &sent[1]);
    MPI_Ibsend(out, 7, MPI_INT, next, 6, WORLD, &sent[2]);
    MPI_Irsend(out, 8, MPI_INT, next, 7, WORLD, &sent[3]);
    MPI_Waitall(8, received, MPI_STATUSES_IGNORE);
    MPI_Waitall(4, sent, MPI_STATUSES_IGNORE);
    MPI_Buffer_detach(&detached, &bytes);
    SHOW(in[0][0] + 3 * in[7][1]);
    SHOW(sent[2] == MPI_REQUEST_NULL);
}

static void shifts(void) {
    int right = me + 1 < size ? me + 1 : MPI_PROC_NULL, left = me ? me - 1 : MPI_PROC_NULL;
    int value = 7 * me + 2, got = 99, count;
    MPI_Status status;
    MPI_Sendrecv(&value, 1, MPI_INT, right, 10, &got, 1, MPI_INT, left, 10, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    SHOW(got);
    SHOW(count);
    SHOW(status.MPI_SOURCE == MPI_PROC_NULL);
    for (int turn = 0; turn < 2; turn++) {
        MPI_Sendrecv_replace(&value, 1, MPI_INT, next, 11, previous, 11, WORLD, NO_STATUS);
        SHOW(value);
    }
}

static void uneven(void) {
    int list[16], got[16] = {0}, count;
    MPI_Request request;
    MPI_Status status;
    for (int k = 0; k <= me; k++) list[k] = 5 * me + k;
    got[me + 5] = 77;
    MPI_Isend(list, me + 1, MPI_INT, next, 20 + me, WORLD, &request);
    MPI_Probe(previous, MPI_ANY_TAG, WORLD, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Recv(got, 16, MPI_INT, status.MPI_SOURCE, status.MPI_TAG, WORLD, NO_STATUS);
    MPI_Wait(&request, NO_STATUS);
    SHOW(status.MPI_TAG);
    SHOW_ALL(got, count);
    SHOW(got[me + 5]);
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    SHOW(count == MPI_UNDEFINED ? 50 : count);
}

static void matched(void) {
    int value[3] = {me + 4, 1, 2}, got[3], count;
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    MPI_Isend(value, 1 + me % 3, MPI_INT, previous, 40, WORLD, &request);
    MPI_Mprobe(MPI_ANY_SOURCE, 40, WORLD, &message, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    MPI_Mrecv(got, count, MPI_INT, &message, NO_STATUS);
    MPI_Wait(&request, NO_STATUS);
    SHOW(got[0] + 10 * count + 100 * status.MPI_SOURCE);
}

static void statuses(void) {
    double out[8] = {0}, in[2][8];
    int count;
    MPI_Request requests[4];
    MPI_Status status[4];
    MPI_Irecv(in[0], 8, MPI_DOUBLE, previous, 50, WORLD, &requests[0]);
    MPI_Irecv(in[1], 8, MPI_DOUBLE, next, 51, WORLD, &requests[1]);
    MPI_Isend(out, me + 1, MPI_DOUBLE, next, 50, WORLD, &requests[2]);
    MPI_Isend(out, 8 - me, MPI_DOUBLE, previous, 51, WORLD, &requests[3]);
    MPI_Waitall(4, requests, status);
    for (int k = 0; k < 2; k++) {
        MPI_Get_count(&status[k], MPI_DOUBLE, &count);
        SHOW(count * (k + 1) + 20 * status[k].MPI_SOURCE);
    }
}

static void token_ring(void) {
    int token = 3;
    if (me) MPI_Recv(&token, 1, MPI_INT, me - 1, 60, WORLD, NO_STATUS);
    token = 2 * token + me;
    MPI_Send(&token, 1, MPI_INT, next, 60, WORLD);
    if (!me) MPI_Recv(&token, 1, MPI_INT, size - 1, 60, WORLD, NO_STATUS);
    SHOW(token);
}

static void ping_pong(void) {
    static char data[1024];
    int length = 1;
    while (me < 2 && length < 200) {
        if (me == 0) {
            MPI_Recv(&length, 1, MPI_INT, 1, 70, WORLD, NO_STATUS);
            MPI_Recv(data, length, MPI_CHAR, 1, 71, WORLD, NO_STATUS);
            length *= 3;
            MPI_Send(&length, 1, MPI_INT, 1, 70, WORLD);
            MPI_Send(data, length, MPI_CHAR, 1, 71, WORLD);
        } else {
            MPI_Send(&length, 1, MPI_INT, 0, 70, WORLD);
            MPI_Send(data, length, MPI_CHAR, 0, 71, WORLD);
            MPI_Recv(&length, 1, MPI_INT, 0, 70, WORLD, NO_STATUS);
            MPI_Recv(data, length, MPI_CHAR, 0, 71, WORLD, NO_STATUS);
        }
    }
}

static void root_deals(void) {
    int share = 1;
    if (me == 0)
        for (int r = 1; r < size; r++) {
            share = r * r + 2;
            MPI_Send(&share, 1, MPI_INT, r, 80, WORLD);
        }
    else
        MPI_Recv(&share, 1, MPI_INT, 0, 80, WORLD, NO_STATUS);
    SHOW(share);
}

int main(void) {
    start();
    modes();
    shifts();
    uneven();
    matched();
    statuses();
    token_ring();
    ping_pong();
    root_deals();
    return MPI_Finalize();
}
