/* Every collective, with the values that it delivers. At most 8 ranks. */
#include "show.h"

static void reductions(void) {
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX, MPI_MIN, MPI_LAND, MPI_LOR, MPI_LXOR, MPI_BAND, MPI_BOR, MPI_BXOR};
    int mine[3] = {3 * me + 2, me % 2, 6}, all[3], sum = me + 1, before = 0;
    double real = 1.5 * me, total;
    for (int k = 0; k < 10; k++) {
        MPI_Allreduce(mine, all, 3, MPI_INT, ops[k], WORLD);
        SHOW((all[0] + 11 * all[1] + 17 * all[2]) * (k + 1));
    }
    MPI_Reduce(me == 1 ? MPI_IN_PLACE : &sum, &sum, 1, MPI_INT, MPI_SUM, 1, WORLD);
    SHOW(sum);
    MPI_Exscan(mine, &before, 1, MPI_INT, MPI_SUM, WORLD);
    SHOW(me ? before : 0);
    MPI_Scan(&real, &total, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    SHOW(2 * total);
}

static void locations(void) {
    struct { double value; int rank; } mine[2] = {{(me - 1) * (me - 1), me}, {me / 2, me}}, best[2];
    int pair[2] = {me % 2, me};
    MPI_Allreduce(mine, best, 2, MPI_DOUBLE_INT, MPI_MINLOC, WORLD);
    SHOW(best[0].rank + 10 * best[1].rank + 100 * best[0].value);
    MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2INT, MPI_MAXLOC, WORLD);
    SHOW(pair[0] + 10 * pair[1]);
}

static void scattered_sums(void) {
    int row[40], counts[8], got[8];
    for (int k = 0; k < 40; k++) row[k] = k * (me + 1);
    for (int r = 0; r < size; r++) counts[r] = r + 1;
    MPI_Reduce_scatter(row, got, counts, MPI_INT, MPI_SUM, WORLD);
    SHOW_ALL(got, me + 1);
    MPI_Reduce_scatter_block(MPI_IN_PLACE, row, 2, MPI_INT, MPI_MAX, WORLD);
    SHOW_ALL(row, 2);
}

static void blocks(void) {
    int mine[2] = {me + 1, 10 * me}, all[16], back[16];
    all[2 * me] = 9, all[2 * me + 1] = 4;
    if (me == 2)
        MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 2, MPI_INT, 2, WORLD);
    else
        MPI_Gather(mine, 2, MPI_INT, NULL, 0, MPI_DATATYPE_NULL, 2, WORLD);
    MPI_Scatter(all, 2, MPI_INT, me == 2 ? MPI_IN_PLACE : back, 2, MPI_INT, 2, WORLD);
    if (me != 2) SHOW_ALL(back, 2);
    if (me == 2) SHOW_ALL(all, 2 * size);
    all[me] = me * me + 1;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, 1, MPI_INT, WORLD);
    SHOW_ALL(all, size);
    for (int k = 0; k < 2 * size; k++) all[k] = 20 * me + k;
    MPI_Alltoall(all, 2, MPI_INT, back, 2, MPI_INT, WORLD);
    SHOW_ALL(back, 2 * size);
}

static void vectors(void) {
    int counts[8], starts[8], mine[8], all[64] = {0}, end = 0;
    for (int r = 0; r < size; r++) counts[r] = r, starts[r] = end, end += r + 1;
    for (int k = 0; k < 8; k++) mine[k] = 10 * me + k;
    MPI_Gatherv(mine, me, MPI_INT, all, counts, starts, MPI_INT, 0, WORLD);
    SHOW_ALL(all, end);
    for (int k = 0; k < end; k++) all[k] += k;
    MPI_Scatterv(all, counts, starts, MPI_INT, mine, me, MPI_INT, 0, WORLD);
    SHOW_ALL(mine, 8);
    MPI_Allgatherv(mine, me, MPI_INT, all, counts, starts, MPI_INT, WORLD);
    SHOW_ALL(all, end);
}

static void transposes(void) {
    int sent[8], got[8], from[8], to[8], out[32], in[32] = {0};
    MPI_Datatype types[8];
    for (int r = 0; r < size; r++) sent[r] = (me + 2 * r) % 3, from[r] = 4 * r, to[r] = 3 * r;
    for (int k = 0; k < 32; k++) out[k] = 40 * me + k;
    MPI_Alltoall(sent, 1, MPI_INT, got, 1, MPI_INT, WORLD);
    MPI_Alltoallv(out, sent, from, MPI_INT, in, got, to, MPI_INT, WORLD);
    SHOW_ALL(in, 3 * size);
    for (int r = 0; r < size; r++) types[r] = MPI_INT, from[r] = 8 * r, to[r] = 16 * r;
    MPI_Alltoallw(out, sent, from, types, in, got, to, types, WORLD);
    SHOW_ALL(in, 4 * size);
}

static void nonblocking(void) {
    int value = 5 + me, sum, all[8], one, counts[8], starts[8], rest[12][8];
    MPI_Request requests[16], *request = requests;
    for (int r = 0; r < size; r++) counts[r] = 1, starts[r] = r;
    MPI_Ibcast(&value, 1, MPI_INT, size - 1, WORLD, request);
    MPI_Wait(request, NO_STATUS);
    MPI_Iallgather(&next, 1, MPI_INT, all, 1, MPI_INT, WORLD, request);
    MPI_Wait(request, NO_STATUS);
    MPI_Ibarrier(WORLD, request++);
    MPI_Iallreduce(&value, &sum, 1, MPI_INT, MPI_SUM, WORLD, request++);
    MPI_Iscatter(all, 1, MPI_INT, &one, 1, MPI_INT, 0, WORLD, request++);
    MPI_Ireduce(&me, rest[0], 1, MPI_INT, MPI_SUM, 0, WORLD, request++);
    MPI_Iscan(&me, rest[1], 1, MPI_INT, MPI_SUM, WORLD, request++);
    MPI_Iexscan(&me, rest[2], 1, MPI_INT, MPI_SUM, WORLD, request++);
    MPI_Igather(&me, 1, MPI_INT, rest[3], 1, MPI_INT, 0, WORLD, request++);
    MPI_Igatherv(&me, 1, MPI_INT, rest[4], counts, starts, MPI_INT, 0, WORLD, request++);
    MPI_Iscatterv(all, counts, starts, MPI_INT, rest[5], 1, MPI_INT, 0, WORLD, request++);
    MPI_Iallgatherv(&me, 1, MPI_INT, rest[6], counts, starts, MPI_INT, WORLD, request++);
    MPI_Ialltoall(all, 1, MPI_INT, rest[7], 1, MPI_INT, WORLD, request++);
    MPI_Ialltoallv(all, counts, starts, MPI_INT, rest[8], counts, starts, MPI_INT, WORLD, request++);
    MPI_Ireduce_scatter(all, rest[9], counts, MPI_INT, MPI_SUM, WORLD, request++);
    MPI_Ireduce_scatter_block(all, rest[10], 1, MPI_INT, MPI_SUM, WORLD, request++);
    MPI_Waitall(request - requests, requests, MPI_STATUSES_IGNORE);
    SHOW(sum + 100 * one);
    SHOW(rest[1][0] + 7 * rest[5][0] + 31 * rest[8][1] + 101 * rest[9][0]);
}

/* The root's first call meets the others' first, wherever in the source they are. */
static void staggered(void) {
    int a = me + 3, b = me + 20;
    if (me == 0) MPI_Bcast(&a, 1, MPI_INT, 0, WORLD);
    MPI_Bcast(&b, 1, MPI_INT, 0, WORLD);
    if (me != 0) MPI_Bcast(&a, 1, MPI_INT, 0, WORLD);
    SHOW(a + 40 * b);
    for (int root = 0; root < size; root++) {
        a = me * me;
        MPI_Bcast(&a, 1, MPI_INT, root, WORLD);
        SHOW(a * (root + 1));
    }
}

int main(void) {
    start();
    staggered();
    reductions();
    locations();
    scattered_sums();
    blocks();
    vectors();
    transposes();
    nonblocking();
    return MPI_Finalize();
}
