! Advects a tracer across a periodic grid. Run it, or estimate it, from this folder.
program advection
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use field
  use settings
  implicit none
  type(settings_t) :: run
  type(strip_t) :: strip
  real(real64) :: total
  integer :: rank, step

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  run = read_settings(MPI_COMM_WORLD)
  call create(strip, run%nx, run%ny, MPI_COMM_WORLD)
  do step = 1, run%steps
    call advance(strip)
    if (mod(step, run%report_every) == 0) then
      total = mass(strip)
      if (rank == 0) print '(a, i0, a, f0.3)', 'step ', step, ': mass ', total
    end if
  end do
  call MPI_Finalize()
end program
