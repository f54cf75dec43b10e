! The same calls through each of Fortran's bindings: -DHEADER, -DMODULE or -DF08.
#ifdef F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name) type(MPI_Status) :: name(4)
#define FIELD(status, name) status%name
#define FIELD_AT(status, name, at) status(at)%name
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name) integer :: name(MPI_STATUS_SIZE, 4)
#define FIELD(status, name) status(name)
#define FIELD_AT(status, name, at) status(name, at)
#endif

program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#ifdef HEADER
  include 'mpif.h'
#endif
  integer :: me, ranks, next, previous, ierr, provided
  character :: shown(8192), seen(8192)

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  next = mod(me + 1, ranks)
  previous = modulo(me - 1, ranks)
  call requests
  call collectives
  call topology
  call datatypes
  call MPI_Finalize(ierr)

contains

  ! Makes a value visible in the counts, as the size of a message to oneself.
  subroutine show(value)
    integer, intent(in) :: value
    call MPI_Sendrecv(shown, modulo(value, 8191), MPI_BYTE, 0, 999, seen, 8192, MPI_BYTE, 0, 999, &
                      MPI_COMM_SELF, MPI_STATUS_IGNORE, ierr)
  end subroutine

  subroutine requests
    HANDLE(MPI_Request) :: pending(4)
    STATUS(status)
    STATUSES(statuses)
    double precision :: out(16), in(16, 2)
    integer :: k, which, count
    out = 0
    do k = 1, 2
      call MPI_Irecv(in(1, k), 16, MPI_DOUBLE_PRECISION, previous, k, MPI_COMM_WORLD, pending(k), ierr)
    end do
    do k = 1, 2
      call MPI_Ssend(out, me + 3 * k, MPI_DOUBLE_PRECISION, next, k, MPI_COMM_WORLD, ierr)
    end do
    do k = 1, 2
      call MPI_Waitany(2, pending, which, status, ierr)
      call MPI_Get_count(status, MPI_DOUBLE_PRECISION, count, ierr)
#ifdef F08
      ! MPICH 4.0's mpi_f08 counts requests from 0, against the standard.
      which = FIELD(status, MPI_TAG)
#endif
      call show(7 * which * count + FIELD(status, MPI_TAG))
    end do
    call MPI_Recv_init(in, 16, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, pending(2), ierr)
    call MPI_Send_init(out, me + 1, MPI_DOUBLE_PRECISION, previous, 5, MPI_COMM_WORLD, pending(1), ierr)
    do k = 1, 3
      call MPI_Startall(2, pending, ierr)
      call MPI_Waitall(2, pending, statuses, ierr)
    end do
    call show(13 * FIELD_AT(statuses, MPI_SOURCE, 2))
    call MPI_Request_free(pending(1), ierr)
    call MPI_Request_free(pending(2), ierr)
    if (pending(1) == MPI_REQUEST_NULL) call show(3)
  end subroutine

  subroutine collectives
    integer :: k, table(2, 0:3), counts(4), starts(4), list(10), mine(4)
    double precision :: pair(2)
    logical :: flag
    character(len=8) :: word
    table = 0
    table(:, me) = [me + 1, me * me]
    call MPI_Allreduce(MPI_IN_PLACE, table, 8, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierr)
    call show(17 * table(1, next) + table(2, previous))
    pair = [dble(abs(me - 2)), dble(me)]
    call MPI_Allreduce(MPI_IN_PLACE, pair, 1, MPI_2DOUBLE_PRECISION, MPI_MINLOC, MPI_COMM_WORLD, ierr)
    call show(19 * int(pair(2)))
    flag = me == 1
    call MPI_Allreduce(MPI_IN_PLACE, flag, 1, MPI_LOGICAL, MPI_LOR, MPI_COMM_WORLD, ierr)
    if (flag) call MPI_Barrier(MPI_COMM_WORLD, ierr)
    word = 'no'
    if (me == 1) word = 'longer'
    call MPI_Bcast(word, 8, MPI_CHARACTER, 1, MPI_COMM_WORLD, ierr)
    call show(23 * len_trim(word))
    call MPI_Allgather(me + 1, 1, MPI_INTEGER, counts, 1, MPI_INTEGER, MPI_COMM_WORLD, ierr)
    starts(1) = 0
    do k = 2, ranks
      starts(k) = starts(k - 1) + counts(k - 1)
    end do
    mine = [(10 * me + k, k = 1, 4)]
    call MPI_Allgatherv(mine, me + 1, MPI_INTEGER, list, counts, starts, MPI_INTEGER, MPI_COMM_WORLD, ierr)
    call show(29 * list(2 + me))
  end subroutine

  subroutine topology
    HANDLE(MPI_Comm) :: grid, line
    integer :: dims(2), at(2), from, to, sum
    dims = 0
    call MPI_Dims_create(ranks, 2, dims, ierr)
    call MPI_Cart_create(MPI_COMM_WORLD, 2, dims, [.false., .true.], .false., grid, ierr)
    call MPI_Cart_shift(grid, 0, 1, from, to, ierr)
    call MPI_Cart_coords(grid, me, 2, at, ierr)
    if (to /= MPI_PROC_NULL) call show(31 * to + at(2))
    call MPI_Cart_sub(grid, [.true., .false.], line, ierr)
    call MPI_Allreduce(me, sum, 1, MPI_INTEGER, MPI_SUM, line, ierr)
    call show(37 * sum)
    call MPI_Comm_split(MPI_COMM_WORLD, merge(MPI_UNDEFINED, 0, me == 0), -me, line, ierr)
    if (line /= MPI_COMM_NULL) then
      call MPI_Comm_rank(line, sum, ierr)
      call show(41 * sum)
    end if
  end subroutine

  subroutine datatypes
    HANDLE(MPI_Datatype) :: row, block
    integer :: a(3, 4), got(4), position, k
    integer(MPI_ADDRESS_KIND) :: lower, extent
    character :: packed(64)
    a = reshape([(k + 20 * me, k = 1, 12)], [3, 4])
    call MPI_Type_vector(4, 1, 3, MPI_INTEGER, row, ierr)
    call MPI_Type_commit(row, ierr)
    call MPI_Sendrecv(a(2, 1), 1, row, next, 7, got, 4, MPI_INTEGER, previous, 7, MPI_COMM_WORLD, &
                      MPI_STATUS_IGNORE, ierr)
    call show(43 * got(3))
    call MPI_Type_create_subarray(2, [3, 4], [2, 2], [1, 1], MPI_ORDER_FORTRAN, MPI_INTEGER, block, ierr)
    call MPI_Type_commit(block, ierr)
    call MPI_Type_get_extent(block, lower, extent, ierr)
    position = 0
    call MPI_Pack(a, 1, block, packed, 64, position, MPI_COMM_WORLD, ierr)
    call MPI_Bcast(packed, position, MPI_PACKED, 0, MPI_COMM_WORLD, ierr)
    position = 0
    call MPI_Unpack(packed, 64, position, got, 4, MPI_INTEGER, MPI_COMM_WORLD, ierr)
    call show(47 * got(3) + int(extent))
    call MPI_Sendrecv(a(1, :), 4, MPI_INTEGER, next, 8, a(3, :), 4, MPI_INTEGER, previous, 8, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
    call show(53 * a(3, 2))
  end subroutine
end program
