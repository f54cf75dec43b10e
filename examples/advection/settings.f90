! The run's settings: rank 0 reads them from input.nml and tells the others.
module settings
  use mpi_f08
  implicit none
  private
  public :: settings_t, read_settings

  type :: settings_t
    integer :: nx, ny, steps, report_every
  end type

contains

  function read_settings(comm) result(chosen)
    type(MPI_Comm), intent(in) :: comm
    type(settings_t) :: chosen
    integer :: nx, ny, steps, report_every, rank, unit, status, packed(4)
    namelist /run/ nx, ny, steps, report_every

    call MPI_Comm_rank(comm, rank)
    if (rank == 0) then
      nx = 1000
      ny = 1000
      steps = 100
      report_every = 10
      open (newunit=unit, file='input.nml', status='old', action='read', iostat=status)
      if (status /= 0) then
        print *, 'input.nml is not in the current directory'
        call MPI_Abort(comm, 1)
      end if
      read (unit, nml=run)
      close (unit)
      packed = [nx, ny, steps, report_every]
    end if
    call MPI_Bcast(packed, 4, MPI_INTEGER, 0, comm)
    chosen = settings_t(packed(1), packed(2), packed(3), packed(4))
  end function

end module
