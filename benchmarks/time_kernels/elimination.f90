! Gaussian elimination by columns, with a call for each.
module system
  integer :: n = 300
  real(8) :: a(300, 300)
end module

subroutine setup() bind(c)
  use system
  integer :: i
  a = 1
  do i = 1, n
    a(i, i) = 2*n
  end do
end subroutine

subroutine axpy(n, alpha, x, y)
  integer :: n, i
  real(8) :: alpha, x(n), y(n)
  do i = 1, n
    y(i) = y(i) + alpha*x(i)
  end do
end subroutine

subroutine kernel() bind(c)
  use system
  integer :: j, k
  do k = 1, n - 1
    a(k + 1:n, k) = a(k + 1:n, k)/a(k, k)
    do j = k + 1, n
      call axpy(n - k, -a(k, j), a(k + 1, k), a(k + 1, j))
    end do
  end do
end subroutine
