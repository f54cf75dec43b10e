! A periodic field, cut into strips of columns, and a first-order upwind step on it.
module field
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  implicit none
  private
  public :: strip_t, create, advance, mass

  real(real64), parameter :: courant = 0.4_real64

  type :: strip_t
    type(MPI_Comm) :: comm
    integer :: nx, ny, upwind, downwind
    real(real64), allocatable :: q(:, :), change(:, :)
  end type

contains

  subroutine create(strip, nx, ny, comm)
    type(strip_t), intent(out) :: strip
    integer, intent(in) :: nx, ny
    type(MPI_Comm), intent(in) :: comm
    integer :: rank, ranks

    call MPI_Comm_rank(comm, rank)
    call MPI_Comm_size(comm, ranks)
    if (ny < ranks) error stop 'there are more ranks than columns'
    strip%comm = comm
    strip%nx = nx
    strip%ny = ny / ranks + merge(1, 0, rank < mod(ny, ranks))
    strip%upwind = modulo(rank - 1, ranks)
    strip%downwind = modulo(rank + 1, ranks)
    allocate (strip%q(0:nx, 0:strip%ny), strip%change(nx, strip%ny))
    strip%q = 0
    if (rank == 0) strip%q(1:nx / 2, 1) = 1
  end subroutine

  subroutine advance(strip)
    type(strip_t), intent(inout) :: strip
    integer :: i, j

    associate (nx => strip%nx, ny => strip%ny)
      call MPI_Sendrecv(strip%q(1:nx, ny), nx, MPI_REAL8, strip%downwind, 0, &
                        strip%q(1:nx, 0), nx, MPI_REAL8, strip%upwind, 0, &
                        strip%comm, MPI_STATUS_IGNORE)
      strip%q(0, :) = strip%q(nx, :)
      do j = 1, ny
        do i = 1, nx
          strip%change(i, j) = strip%q(i - 1, j) + strip%q(i, j - 1) - 2 * strip%q(i, j)
        end do
      end do
      strip%q(1:nx, 1:ny) = strip%q(1:nx, 1:ny) + courant * strip%change
    end associate
  end subroutine

  function mass(strip) result(total)
    type(strip_t), intent(in) :: strip
    real(real64) :: total, here

    here = sum(strip%q(1:, 1:))
    call MPI_Allreduce(here, total, 1, MPI_REAL8, MPI_SUM, strip%comm)
  end function

end module
