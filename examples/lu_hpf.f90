! LU factorisation without pivoting, in HPF. The active corner shrinks, so with blocks of
! columns the first processors fall idle: `p3t advise` finds the remedy.
program lu_hpf
  implicit none
  integer, parameter :: n = 1024
  real(8) :: a(n, n)
  integer :: i, j, k
!HPF$ DISTRIBUTE a(*, BLOCK)

  forall (i = 1:n, j = 1:n) a(i, j) = merge(n, 1, i == j)
  do k = 1, n - 1
    a(k+1:n, k) = a(k+1:n, k) / a(k, k)
    forall (i = k+1:n, j = k+1:n) a(i, j) = a(i, j) - a(i, k) * a(k, j)
  end do
end program lu_hpf
