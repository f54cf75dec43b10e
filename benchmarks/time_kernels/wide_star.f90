! A wave equation with a 13-point stencil in three dimensions.
module wave
  integer, parameter :: n = 101
  real(8) :: now(n, n, n), old(n, n, n)
end module

subroutine setup() bind(c)
  use wave
  now = 1; old = 2
end subroutine

subroutine kernel() bind(c)
  use wave
  integer :: i, j, k, step
  do step = 1, 3
    do k = 3, n - 2
      do j = 3, n - 2
        do i = 3, n - 2
          old(i, j, k) = 1.25d0*now(i, j, k) - old(i, j, k) &
            + 0.13d0*(now(i - 1, j, k) + now(i + 1, j, k) + now(i, j - 1, k) &
                      + now(i, j + 1, k) + now(i, j, k - 1) + now(i, j, k + 1)) &
            - 0.01d0*(now(i - 2, j, k) + now(i + 2, j, k) + now(i, j - 2, k) &
                      + now(i, j + 2, k) + now(i, j, k - 2) + now(i, j, k + 2))
        end do
      end do
    end do
  end do
end subroutine
