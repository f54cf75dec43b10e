! The least of a quotient over a grid, as a hydrodynamics code finds its step.
module grid
  integer :: n = 400
  real(8), allocatable :: p(:, :), rho(:, :), u(:, :)
  real(8) :: dt
end module

subroutine setup() bind(c)
  use grid
  allocate (p(n, n), rho(n, n), u(n, n))
  p = 2; rho = 1.3d0; u = -0.4d0
end subroutine

subroutine kernel() bind(c)
  use grid
  integer :: i, j, step
  dt = 1
  do step = 1, 8
    do j = 1, n
      do i = 1, n
        dt = min(dt, 0.01d0/(abs(u(i, j)) + sqrt(1.4d0*p(i, j)/rho(i, j))))
      end do
    end do
  end do
end subroutine
