! The twin of jacobi_hpf.f90: the same blocks, with the halo exchange written by hand.
! Every rank must own a point of the interior.
program jacobi_mpi
  use mpi
  implicit none
  integer, parameter :: n = 1000, steps = 20
  real(8), allocatable :: u(:, :), v(:, :)
  integer :: grid(2), ranks, me, ierr, i, j, step
  integer :: i1, i2, j1, j2, north, south, west, east

  call MPI_Init(ierr)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierr)
  call MPI_Comm_rank(MPI_COMM_WORLD, me, ierr)
  grid = 0
  call MPI_Dims_create(ranks, 2, grid, ierr)
  ! Ranks are in column-major order, as HPF's processors are.
  call divide(mod(me, grid(1)), grid(1), 1, i1, i2, north, south)
  call divide(me / grid(1), grid(2), grid(1), j1, j2, west, east)
  allocate (u(i1-1:i2+1, j1-1:j2+1), v(i1:i2, j1:j2))

  u = 1.0d0
  do step = 1, steps
    call shift(u(i1, j1:j2), north, u(i2+1, j1:j2), south)
    call shift(u(i2, j1:j2), south, u(i1-1, j1:j2), north)
    call shift(u(i1:i2, j1), west, u(i1:i2, j2+1), east)
    call shift(u(i1:i2, j2), east, u(i1:i2, j1-1), west)
    do j = j1, j2
      do i = i1, i2
        v(i, j) = 0.25d0 * (u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1))
      end do
    end do
    u(i1:i2, j1:j2) = v
  end do
  call MPI_Finalize(ierr)

contains

  ! Along one dimension: the interior points of this rank's block, and its two neighbours.
  subroutine divide(place, places, stride, first, last, before, after)
    integer, intent(in) :: place, places, stride
    integer, intent(out) :: first, last, before, after
    integer :: width

    width = (n + places - 1) / places
    first = max(2, place * width + 1)
    last = min(n - 1, (place + 1) * width)
    before = merge(me - stride, MPI_PROC_NULL, place > 0)
    after = merge(me + stride, MPI_PROC_NULL, place < places - 1)
  end subroutine divide

  subroutine shift(edge, to, halo, from)
    real(8), intent(in) :: edge(:)
    real(8), intent(inout) :: halo(:)
    integer, intent(in) :: to, from
    real(8) :: outgoing(size(edge)), incoming(size(halo))

    outgoing = edge
    call MPI_Sendrecv(outgoing, size(edge), MPI_DOUBLE_PRECISION, to, 0, &
                      incoming, size(halo), MPI_DOUBLE_PRECISION, from, 0, &
                      MPI_COMM_WORLD, MPI_STATUS_IGNORE, ierr)
    if (from /= MPI_PROC_NULL) halo = incoming
  end subroutine shift
end program jacobi_mpi
