! A recurrence down each column, with two loops collapsed.
module atmosphere
  implicit none
  integer :: levels = 300, m = 15
  real(8) :: pressure(300, 15, 15), heat(300, 15, 15)
contains
  subroutine setup() bind(c)
    integer :: k
    !$omp parallel do
    do k = 1, m
      pressure(:, :, k) = 1
      heat(:, :, k) = k
    end do
  end subroutine

  subroutine kernel() bind(c)
    integer :: i, j, k, step
    do step = 1, 20
      !$omp parallel do collapse(2)
      do k = 1, m
        do j = 1, m
          do i = 2, levels
            pressure(i, j, k) = heat(i, j, k) / (1 + pressure(i - 1, j, k))
          end do
        end do
      end do
    end do
  end subroutine
end module
