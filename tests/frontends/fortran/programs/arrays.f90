! Array syntax, overlap, masks, constructors and the array intrinsics.
program arrays
  implicit none
  integer, parameter :: primes(0:4) = [2, 3, 5, 7, 11], grid(2, 2) = reshape([1, 2, 3, 4], [2, 2])
  integer, parameter :: total = sum(primes) + size(grid) + grid(1, 2)
  integer :: a(6), b(-1:4), m(2, 3), n(3, 2), i, j, k
  integer, allocatable :: v(:), w(:, :)

  call see(total)
  k = 3
  call see(primes(k) + sum(primes(1:2)))
  call show([((i * 10 + j, j = 1, i), i = 1, k)])
  a = [(i * i, i = 1, 6)]
  a(2:6) = a(1:5)
  call show(a)
  a(1:5) = a(2:6) + 1
  call show(a)
  a = a(6:1:-1)
  call show(a)
  a(2:5) = a(1:4) + a(3:6)
  call show(a)
  a = a / a(6) + 1
  call show(a)
  b = [k, (k + i, i = 1, k), a(1:2)]
  call show(b)
  call see(lbound(b, 1) + ubound(b, 1) + lbound(b(0:), 1))
  b([4, 0]) = a([1, 2]) + 50
  call show(b(::2))
  m = reshape(a, shape(m))
  n = transpose(m)
  call show(n(:, 2))
  call show(m(2, :))
  call show(sum(m, dim=1))
  call show(maxval(m, 2))
  call show(reshape(matmul(m, n), [4]))
  call show(matmul(m, [1, 2, 3]))
  call see(dot_product(a, b) + product(m(:, 1)) + count(a > 9) + sum(a, mask=a > 12))
  call show([maxloc(m), minloc(a), maxloc(a, 1), findloc(a, a(3))])
  call show(cshift(a, 2) + eoshift(a, -1, 9))
  call show(pack(a, mod(a, 2) == 0))
  call show(unpack([7, 8, 9, 10, 11, 12], a > 9, 1))
  call show(sum(spread([1, 2], 1, 3) * n, 2))
  call see(merge(1, 2, any(a > 20)) + merge(10, 20, all(a > 1)))
  a = [(i, i = 1, 6)]
  where (a > 4)
    a = 0
  elsewhere (a < 2)
    a = a + 20
  elsewhere
    a = -a + 40
  end where
  call show(a)
  forall (i = 2:6, a(i - 1) > 0) a(i) = a(i - 1) + 1
  call show(a)
  forall (i = 1:2, j = 1:3, i /= j)
    m(i, j) = i + 10 * j
    n(j, i) = m(i, j) + 1
  end forall
  call show([m, n])
  do concurrent (i = 1:2, j = 1:3, i < j)
    m(i, j) = 0
  end do
  call show([m])
  v = [1, 2]
  v = [v, 3]
  v = v(2:) * 2
  call show(v)
  v = b
  call see(lbound(v, 1) + 5)
  allocate(w(0:1, -1:1), source=m)
  w(1, :) = w(0, :) + 1
  call show([w(:, 0), ubound(w)])
  call bump(m(1, :), 3)
  call show([m])
  call see(transfer('abcd', 1) / 1000000)
contains
  subroutine show(x)
    integer, intent(in) :: x(:)
    integer :: at, digest
    digest = size(x)
    do at = 1, size(x)
      digest = modulo(digest * 31 + x(at), 100003)
    end do
    call see(digest)
  end subroutine

  subroutine bump(x, length)
    integer :: length, x(length)
    x = x + [1, 2, 3]
  end subroutine
end program
