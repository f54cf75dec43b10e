! The vector work of conjugate gradients, in array syntax.
module vectors
  integer :: n = 30000
  real(8), allocatable :: x(:), r(:), p(:), q(:)
end module

subroutine setup() bind(c)
  use vectors
  allocate (x(n), r(n), p(n), q(n))
  x = 1; r = 1; p = 1; q = 1
end subroutine

subroutine kernel() bind(c)
  use vectors
  real(8) :: alpha, rho, last
  integer :: step
  rho = n
  do step = 1, 40
    q(2:n - 1) = 2.001d0*p(2:n - 1) - p(1:n - 2) - p(3:n)
    alpha = rho/dot_product(p, q)
    x = x + alpha*p
    r = r - alpha*q
    last = rho
    rho = sum(r*r)
    p = r + (rho/last)*p
  end do
end subroutine
