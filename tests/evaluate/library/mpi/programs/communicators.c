/* Communicators, groups and topologies, on 4 ranks. */
#include "show.h"

/* Shows who is in a communicator, and in what order. */
static void show_members(MPI_Comm comm) {
    int rank, members, all[8], got;
    SHOW(comm == MPI_COMM_NULL);
    if (comm == MPI_COMM_NULL) return;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &members);
    MPI_Allgather(&me, 1, MPI_INT, all, 1, MPI_INT, comm);
    SHOW_ALL(all, members);
    MPI_Sendrecv(&me, 1, MPI_INT, (rank + 1) % members, 0, &got, 1, MPI_INT, (rank + members - 1) % members, 0, comm, NO_STATUS);
    SHOW(got + 10 * rank);
}

static void splits(void) {
    MPI_Comm half, copy, some, node, apart;
    int likeness, value = 3 * me + 1;
    MPI_Comm_split(WORLD, me % 2, -me, &half);
    MPI_Comm_dup(half, &copy);
    show_members(copy);
    MPI_Bcast(&value, 1, MPI_INT, 0, half);
    SHOW(value);
    MPI_Scan(&me, &value, 1, MPI_INT, MPI_SUM, half);
    SHOW(value);
    MPI_Comm_compare(half, copy, &likeness);
    SHOW(likeness == MPI_CONGRUENT);
    MPI_Comm_free(&copy);
    MPI_Comm_split(WORLD, me == 1 ? MPI_UNDEFINED : 5, 0, &some);
    show_members(some);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, size - me, MPI_INFO_NULL, &node);
    show_members(node);
    if (me == 0)
        MPI_Comm_split(WORLD, 1, 9, &apart);
    else
        MPI_Comm_split(WORLD, me / 2, me, &apart);
    show_members(apart);
}

static void groups(void) {
    MPI_Group world, chosen, rest, even, both;
    MPI_Comm comm;
    int listed[2] = {3, 0}, range[1][3] = {{0, 3, 2}}, places[2] = {0, 1}, found[2], rank, likeness;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_incl(world, 2, listed, &chosen);
    MPI_Group_excl(world, 2, listed, &rest);
    MPI_Group_range_incl(world, 1, range, &even);
    MPI_Comm_create(WORLD, me % 3 ? rest : chosen, &comm);
    show_members(comm);
    MPI_Group_union(chosen, even, &both);
    MPI_Comm_create(WORLD, both, &comm);
    show_members(comm);
    MPI_Group_rank(both, &rank);
    SHOW(rank == MPI_UNDEFINED ? 9 : rank);
    MPI_Group_translate_ranks(even, 2, places, both, found);
    SHOW_ALL(found, 2);
    MPI_Group_intersection(both, even, &both);
    MPI_Group_compare(both, even, &likeness);
    SHOW(likeness == MPI_IDENT);
    MPI_Group_difference(world, even, &both);
    if (me % 2) {
        MPI_Comm_create_group(WORLD, both, 7, &comm);
        show_members(comm);
    }
}

static void grids(void) {
    int dims[2] = {0, 0}, periods[2] = {1, 0}, keep[2] = {0, 1}, at[2], from, to, rank;
    MPI_Comm grid, row;
    MPI_Dims_create(size, 2, dims);
    MPI_Cart_create(WORLD, 2, dims, periods, 0, &grid);
    for (int axis = 0; axis < 2; axis++) {
        MPI_Cart_shift(grid, axis, 1, &from, &to);
        SHOW((from + 2 + 9 * (to + 2)) * (axis + 1));
    }
    MPI_Cart_coords(grid, previous, 2, at);
    at[0] -= 3;
    MPI_Cart_rank(grid, at, &rank);
    SHOW(rank);
    MPI_Cart_sub(grid, keep, &row);
    show_members(row);
    MPI_Cart_get(row, 1, dims, periods, at);
    SHOW(dims[0] + 5 * periods[0] + 11 * at[0]);
    dims[0] = 3;
    MPI_Cart_create(WORLD, 1, dims, periods, 0, &row);
    show_members(row);
}

static void neighbours(MPI_Comm comm, int incoming, int is_symmetric) {
    int out[4], in[4] = {50, 51, 52, 53}, ones[4] = {1, 1, 1, 1}, back[4] = {3, 2, 1, 0};
    MPI_Aint bytes[4] = {0, 4, 8, 12};
    MPI_Datatype types[4] = {MPI_INT, MPI_INT, MPI_INT, MPI_INT};
    MPI_Request request;
    for (int k = 0; k < 4; k++) out[k] = 10 * me + k;
    MPI_Neighbor_allgather(out, 1, MPI_INT, in, 1, MPI_INT, comm);
    SHOW_ALL(in, incoming);
    MPI_Ineighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, comm, &request);
    MPI_Wait(&request, NO_STATUS);
    SHOW_ALL(in, incoming);
    if (!is_symmetric) return; /* MPICH 4.0 goes wrong in these where the two degrees differ */
    MPI_Neighbor_allgatherv(out, 1, MPI_INT, in, ones, back, MPI_INT, comm);
    SHOW_ALL(in, 4);
    MPI_Neighbor_alltoallv(out, ones, back, MPI_INT, in, ones, back, MPI_INT, comm);
    SHOW_ALL(in, 4);
    MPI_Neighbor_alltoallw(out, ones, bytes, types, in, ones, bytes, types, comm);
    SHOW_ALL(in, 4);
}

static void graphs(void) {
    int ends[4] = {3, 4, 6, 8}, edges[8] = {1, 2, 3, 0, 3, 0, 0, 2}, periodic = 0;
    int list[4], others[4], count, outgoing, weighted, kind, one = 1;
    MPI_Comm comm;
    MPI_Cart_create(WORLD, 1, &size, &periodic, 0, &comm);
    neighbours(comm, 2, 1);
    MPI_Graph_create(WORLD, 4, ends, edges, 0, &comm);
    MPI_Graph_neighbors_count(comm, me, &count);
    MPI_Graph_neighbors(comm, me, count, list);
    SHOW_ALL(list, count);
    neighbours(comm, count, 1);
    for (int r = 0; r < 4; r++) list[r] = r, others[r] = size - 1 - r;
    MPI_Dist_graph_create_adjacent(WORLD, me, list, MPI_UNWEIGHTED, size - 1 - me, others, MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &comm);
    neighbours(comm, me, 0);
    MPI_Dist_graph_create(WORLD, 1, &me, &one, &next, &one, MPI_INFO_NULL, 0, &comm);
    MPI_Dist_graph_neighbors_count(comm, &count, &outgoing, &weighted);
    MPI_Dist_graph_neighbors(comm, 1, list, ends, 1, others, edges);
    MPI_Topo_test(comm, &kind);
    SHOW(count + 3 * outgoing + 9 * weighted + 27 * list[0] + 81 * others[0] + (kind == MPI_DIST_GRAPH));
}

int main(void) {
    start();
    splits();
    groups();
    grids();
    graphs();
    return MPI_Finalize();
}
