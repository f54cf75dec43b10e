! Five-point relaxation in HPF. With no PROCESSORS directive, -n picks the grid.
! jacobi_mpi.f90 is the same program with its messages written by hand.
program jacobi_hpf
  implicit none
  integer, parameter :: n = 1000, steps = 20
  real(8) :: u(n, n), v(n, n)
  integer :: i, j, step
!HPF$ DISTRIBUTE u(BLOCK, BLOCK)
!HPF$ ALIGN v(i, j) WITH u(i, j)

  u = 1.0d0
  do step = 1, steps
!HPF$ INDEPENDENT, NEW(i)
    do j = 2, n - 1
      do i = 2, n - 1
        v(i, j) = 0.25d0 * (u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1))
      end do
    end do
    u(2:n-1, 2:n-1) = v(2:n-1, 2:n-1)
  end do
end program jacobi_hpf
