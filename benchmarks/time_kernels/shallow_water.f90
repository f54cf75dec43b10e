! Three fields in two nests, through explicit-shape arguments.
module water
  integer :: n = 250
  real(8), allocatable :: h(:, :), u(:, :), v(:, :)
end module

subroutine setup() bind(c)
  use water
  allocate (h(n, n), u(n, n), v(n, n))
  h = 1; u = 0.1d0; v = 0.2d0
  h(n/2, n/2) = 1.1d0
end subroutine

subroutine advance(n, h, u, v, dt)
  integer :: n, i, j
  real(8) :: h(n, n), u(n, n), v(n, n), dt
  do j = 2, n - 1
    do i = 2, n - 1
      u(i, j) = u(i, j) - dt*(9.81d0*(h(i + 1, j) - h(i, j)) - 0.1d0*v(i, j))
      v(i, j) = v(i, j) - dt*(9.81d0*(h(i, j + 1) - h(i, j)) + 0.1d0*u(i, j))
    end do
  end do
  do j = 2, n - 1
    do i = 2, n - 1
      h(i, j) = h(i, j) - dt*(u(i, j) - u(i - 1, j) + v(i, j) - v(i, j - 1))
    end do
  end do
end subroutine

subroutine kernel() bind(c)
  use water
  integer :: step
  do step = 1, 30
    call advance(n, h, u, v, 0.01d0)
  end do
end subroutine
