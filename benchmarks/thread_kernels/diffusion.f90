! A seven-point stencil over planes, in the shared cache.
module grid
  implicit none
  integer :: n = 90
  real(8), allocatable :: u(:, :, :), v(:, :, :)
contains
  subroutine setup() bind(c)
    integer :: k
    allocate (u(n, n, n), v(n, n, n))
    !$omp parallel do
    do k = 1, n
      u(:, :, k) = k
      v(:, :, k) = k
    end do
  end subroutine

  subroutine kernel() bind(c)
    integer :: i, j, k, step
    do step = 1, 8
      !$omp parallel do
      do k = 2, n - 1
        do j = 2, n - 1
          do i = 2, n - 1
            v(i, j, k) = 0.4d0 * u(i, j, k) + 0.1d0 * (u(i - 1, j, k) + u(i + 1, j, k) &
              + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1))
          end do
        end do
      end do
    end do
  end subroutine
end module
