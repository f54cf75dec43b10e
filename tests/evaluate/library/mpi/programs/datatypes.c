/* Derived datatypes: their sizes and bounds, and where they put what they carry. */
#include <stddef.h>

#include "show.h"

/* Sends elements from a numbered array, and receives them into a cleared one. */
static void show_type(MPI_Datatype type, int count) {
    int bytes, out[48], in[48] = {0}, sum = 0;
    MPI_Aint lower, extent;
    MPI_Type_commit(&type);
    MPI_Type_size(type, &bytes);
    MPI_Type_get_extent(type, &lower, &extent);
    SHOW(bytes + 3 * lower + 7 * extent);
    MPI_Type_get_true_extent(type, &lower, &extent);
    SHOW(lower + 5 * extent);
    for (int k = 0; k < 48; k++) out[k] = k + me;
    MPI_Sendrecv(out + 8, count, type, next, 0, in + 8, count, type, previous, 0, WORLD, NO_STATUS);
    for (int k = 0; k < 48; k++) sum += in[k] * (k + 1);
    SHOW(sum);
}

static void shapes(void) {
    int lengths[3] = {2, 0, 1}, starts[3] = {3, 20, 7};
    int sizes[2] = {4, 5}, parts[2] = {2, 3}, corner[2] = {1, 2};
    MPI_Aint offsets[3] = {16, 0, -8};
    MPI_Datatype type, column, narrow;
    MPI_Datatype marked[3] = {MPI_UB, MPI_INT, MPI_LB};
    MPI_Type_create_struct(3, (int[]){1, 2, 1}, offsets, marked, &type), show_type(type, 2);
    MPI_Type_create_f90_real(7, MPI_UNDEFINED, &type), MPI_Type_size(type, &sizes[0]), SHOW(sizes[0]);
    MPI_Type_create_f90_integer(9, &type), MPI_Type_size(type, &sizes[0]); /* 4, as before */
    MPI_Type_contiguous(3, MPI_INT, &type), show_type(type, 2);
    MPI_Type_vector(3, 2, 4, MPI_INT, &type), show_type(type, 2);
    MPI_Type_vector(3, 1, -2, MPI_INT, &type), show_type(type, 1);
    MPI_Type_create_hvector(2, 1, 12, MPI_INT, &type), show_type(type, 3);
    MPI_Type_indexed(3, lengths, starts, MPI_INT, &type), show_type(type, 2);
    MPI_Type_create_hindexed(3, lengths, offsets, MPI_INT, &type), show_type(type, 2);
    MPI_Type_create_indexed_block(3, 2, starts, MPI_INT, &type), show_type(type, 1);
    MPI_Type_create_subarray(2, sizes, parts, corner, MPI_ORDER_C, MPI_INT, &type), show_type(type, 2);
    MPI_Type_create_subarray(2, sizes, parts, corner, MPI_ORDER_FORTRAN, MPI_INT, &type), show_type(type, 1);
    MPI_Type_vector(4, 1, 5, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &narrow), show_type(narrow, 3);
    MPI_Type_contiguous(2, narrow, &type), show_type(type, 2);
    MPI_Type_dup(type, &type), show_type(type, 1);
}

static void columns(void) {
    int matrix[3][4] = {{0}}, mine[3] = {me + 1, me + 5, me + 9};
    MPI_Datatype column, narrow;
    MPI_Type_vector(3, 1, 4, MPI_INT, &column);
    MPI_Type_create_resized(column, 0, sizeof(int), &narrow);
    MPI_Type_commit(&narrow);
    MPI_Allgather(mine, 3, MPI_INT, matrix, 1, narrow, WORLD);
    SHOW_ALL(matrix[2], 4);
    matrix[1][1] = 40;
    MPI_Scatter(matrix, 1, narrow, mine, 3, MPI_INT, 0, WORLD);
    SHOW_ALL(mine, 3);
}

static void structs(void) {
    struct record { double weight; int count; char flag; } records[2] = {{1.5, me, 1}, {2.5, me + 6, 0}};
    int lengths[3] = {1, 1, 1}, n = 10 + me, steps = 20 + me;
    double step = 0.25 * (me + 1);
    MPI_Aint offsets[3] = {offsetof(struct record, weight), offsetof(struct record, count), offsetof(struct record, flag)};
    MPI_Aint lower, extent;
    MPI_Datatype types[3] = {MPI_DOUBLE, MPI_INT, MPI_CHAR}, type;
    MPI_Type_create_struct(3, lengths, offsets, types, &type);
    MPI_Type_commit(&type);
    MPI_Type_get_extent(type, &lower, &extent);
    MPI_Sendrecv_replace(records, 2, type, next, 1, previous, 1, WORLD, NO_STATUS);
    SHOW(extent + 30 * records[1].count + 2 * records[1].weight);

    /* Separate variables, by their addresses. */
    MPI_Get_address(&step, &offsets[0]);
    MPI_Get_address(&n, &offsets[1]);
    MPI_Get_address(&steps, &offsets[2]);
    types[2] = MPI_INT;
    MPI_Type_create_struct(3, lengths, offsets, types, &type);
    MPI_Type_commit(&type);
    MPI_Bcast(MPI_BOTTOM, 1, type, 1, WORLD);
    SHOW(n + 4 * step + 50 * steps);
    offsets[1] -= offsets[0], offsets[2] -= offsets[0], offsets[0] = 0;
    MPI_Type_create_struct(3, lengths, offsets, types, &type);
    MPI_Type_commit(&type);
    steps = 3 * me;
    MPI_Sendrecv_replace(&step, 1, type, next, 2, previous, 2, WORLD, NO_STATUS);
    SHOW(steps);
}

static void packing(void) {
    char out[128], in[128];
    int position = 0, count = me + 1, list[8] = {4, 9, 16, 25}, room;
    double scale = 0.5 * me;
    MPI_Pack(&count, 1, MPI_INT, out, 128, &position, WORLD);
    MPI_Pack(&scale, 1, MPI_DOUBLE, out, 128, &position, WORLD);
    MPI_Pack(list, count, MPI_INT, out, 128, &position, WORLD);
    MPI_Sendrecv(out, position, MPI_PACKED, next, 3, in, 128, MPI_PACKED, previous, 3, WORLD, NO_STATUS);
    position = 0;
    MPI_Unpack(in, 128, &position, &count, 1, MPI_INT, WORLD);
    MPI_Unpack(in, 128, &position, &scale, 1, MPI_DOUBLE, WORLD);
    MPI_Unpack(in, 128, &position, list + 4, count, MPI_INT, WORLD);
    MPI_Pack_size(count, MPI_DOUBLE, WORLD, &room);
    SHOW_ALL(list, 8);
    SHOW(position + 40 * scale + room);
}

static void basics(void) {
    const MPI_Datatype types[] = {
        MPI_CHAR, MPI_SHORT, MPI_LONG, MPI_LONG_LONG, MPI_UNSIGNED, MPI_FLOAT, MPI_LONG_DOUBLE,
        MPI_WCHAR, MPI_C_BOOL, MPI_UINT16_T, MPI_AINT, MPI_C_DOUBLE_COMPLEX, MPI_2INT,
        MPI_FLOAT_INT, MPI_DOUBLE_INT, MPI_LONG_INT, MPI_SHORT_INT, MPI_LONG_DOUBLE_INT};
    for (int k = 0; k < 18; k++) {
        int bytes;
        MPI_Aint lower, extent;
        MPI_Type_size(types[k], &bytes);
        MPI_Type_get_extent(types[k], &lower, &extent);
        SHOW((bytes + 33 * extent) * (k + 1));
    }
}

int main(void) {
    start();
    shapes();
    columns();
    structs();
    packing();
    basics();
    return MPI_Finalize();
}
