! Loop nests of many kinds, for comparing predicted cache misses with cachegrind's.
! Build with -DKERNEL=name -DSIDE=size.
module kernels
  implicit none
  integer, parameter :: n = SIDE, dp = kind(1d0)
  integer, parameter :: fixed = min(n, 1024)  ! keeps other kernels' static arrays small
  real(dp), volatile :: result
  type cell
    real(dp) :: density, energy, velocity(3), history(14)
    integer :: material
  end type
contains
  subroutine row_sums()
    real(dp), allocatable :: a(:, :), s(:)
    integer :: i, j
    allocate(a(n, n), s(n))
    a = 1
    s = 0
    do i = 1, n
      do j = 1, n
        s(i) = s(i) + a(i, j)
      end do
    end do
    result = s(n)
  end subroutine

  subroutine array_syntax()
    real(dp), allocatable :: u(:, :), v(:, :)
    integer :: t
    allocate(u(0:n - 1, 0:n - 1), v(0:n - 1, 0:n - 1))
    u = 1
    do t = 1, 15
      v(1:n-2, 1:n-2) = u(0:n-3, 1:n-2) + u(2:n-1, 1:n-2) + u(1:n-2, 0:n-3) + u(1:n-2, 2:n-1)
      u(1:n-2, 1:n-2) = 0.25 * v(1:n-2, 1:n-2)
    end do
    result = u(2, 2)
  end subroutine

  subroutine shallow_water()
    real(dp), dimension(fixed, fixed) :: u, v, p, cu, cv, z, h, uold, vold, pold
    common /water/ u, v, p, cu, cv, z, h, uold, vold, pold
    integer :: i, j, t
    do t = 1, 4
      do j = 1, n - 1
        do i = 1, n - 1
          cu(i + 1, j) = (p(i + 1, j) + p(i, j)) * u(i + 1, j)
          cv(i, j + 1) = (p(i, j + 1) + p(i, j)) * v(i, j + 1)
          z(i + 1, j + 1) = v(i + 1, j + 1) - v(i, j + 1) - u(i + 1, j + 1) + u(i + 1, j)
          h(i, j) = p(i, j) + u(i, j) * u(i, j) + v(i, j) * v(i, j)
        end do
      end do
      do j = 1, n - 1
        do i = 1, n - 1
          u(i, j) = uold(i, j) + z(i, j + 1) * cv(i, j) - h(i + 1, j)
          v(i, j) = vold(i, j) - z(i + 1, j) * cu(i, j) - h(i, j + 1)
          p(i, j) = pold(i, j) - cu(i + 1, j) - cv(i, j + 1)
        end do
      end do
    end do
  end subroutine

  subroutine line_solves()
    real(dp), allocatable :: x(:, :, :), d(:, :, :)
    integer :: i, j, k
    allocate(x(n, n, n), d(n, n, n))
    x = 1
    d = 0.5
    do j = 1, n
      do i = 1, n
        do k = 2, n
          x(i, j, k) = x(i, j, k) - d(i, j, k) * x(i, j, k - 1)
        end do
        do k = n - 1, 1, -1
          x(i, j, k) = x(i, j, k) - d(i, j, k) * x(i, j, k + 1)
        end do
      end do
    end do
    result = x(1, 1, 1)
  end subroutine

  subroutine components_first()
    real(dp), allocatable :: q(:, :, :, :), r(:, :, :, :)
    integer :: i, j, k, m
    allocate(q(5, n, n, n), r(5, n, n, n))
    q = 1
    r = 0
    do m = 1, 5
      do k = 2, n - 1
        do j = 2, n - 1
          do i = 2, n - 1
            r(m, i, j, k) = q(m, i, j, k - 1) + q(m, i, j, k + 1) + q(m, i, j - 1, k) + q(1, i, j, k)
          end do
        end do
      end do
    end do
    result = r(1, 2, 2, 2)
  end subroutine

  subroutine lattice()
    real(dp), allocatable :: f(:, :, :), g(:, :, :)
    real(dp) :: density
    integer :: i, j, d, t
    allocate(f(n, n, 9), g(n, n, 9))
    f = 1
    do t = 1, 3
      do j = 1, n
        do i = 1, n
          density = 0
          do d = 1, 9
            density = density + f(i, j, d)
          end do
          do d = 1, 9
            g(i, j, d) = f(i, j, d) + density
          end do
        end do
      end do
      do d = 1, 9
        do j = 2, n
          do i = 2, n
            f(i, j, d) = g(i - 1, j - 1, d)
          end do
        end do
      end do
    end do
    result = f(2, 2, 1)
  end subroutine

  subroutine product_jki()
    real(dp), save :: a(fixed, fixed), b(fixed, fixed), c(fixed, fixed)
    integer :: i, j, k
    a = result
    b = result
    do j = 1, n
      do k = 1, n
        do i = 1, n
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
    result = c(n, n)
  end subroutine

  subroutine left_cholesky()
    real(dp), allocatable :: a(:, :)
    integer :: i, j, k
    allocate(a(n, n))
    a = 0
    do j = 1, n
      do i = j, n
        do k = 1, j - 1
          a(i, j) = a(i, j) - a(i, k) * a(j, k)
        end do
      end do
    end do
    result = a(n, n)
  end subroutine

  subroutine reflections()
    real(dp), allocatable :: a(:, :)
    real(dp) :: s
    integer :: j, k
    allocate(a(n, n))
    a = 0
    do k = 1, n - 1
      do j = k + 1, n
        s = sum(a(k:n, k) * a(k:n, j))
        call update(n - k + 1, s, a(k, k), a(k, j))
      end do
    end do
    result = a(n, n)
  end subroutine

  subroutine update(length, s, x, y)
    integer :: length, i
    real(dp) :: s, x(length), y(length)
    do i = 1, length
      y(i) = y(i) - s * x(i)
    end do
  end subroutine

  subroutine tiled_stencil()
    real(dp), allocatable :: u(:, :, :), v(:, :, :)
    integer :: i, j, k, jj
    allocate(u(n, n, n), v(n, n, n))
    u = 1
    do jj = 2, n - 1, 6
      do k = 2, n - 1
        do j = jj, min(jj + 5, n - 1)
          do i = 2, n - 1
            v(i, j, k) = u(i - 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1)
          end do
        end do
      end do
    end do
    result = v(2, 2, 2)
  end subroutine

  subroutine derived_types()
    type(cell), allocatable :: c(:)
    integer :: i, t
    allocate(c(n))
    do t = 1, 25
      do i = 1, n
        c(i)%density = t
        c(i)%material = i
      end do
      do i = 2, n
        c(i)%energy = c(i - 1)%density * c(i)%material
      end do
    end do
    result = c(n)%energy
  end subroutine

  subroutine gradients()
    real(dp), allocatable :: x(:), r(:), p(:), q(:)
    real(dp) :: alpha
    integer :: t
    allocate(x(n), r(n), p(n), q(n))
    x = 0
    r = 0
    p = 0
    q = 0
    do t = 1, 40
      q(2:n - 1) = 2 * p(2:n - 1) - p(1:n - 2) - p(3:n)
      alpha = dot_product(p, q)
      x = x + alpha * p
      r = r - alpha * q
      p = r + dot_product(r, r) * p
    end do
    result = x(n)
  end subroutine

  subroutine complex_columns()
    complex(dp), allocatable :: z(:, :), work(:, :)
    integer :: i, j, ii
    allocate(z(n, n), work(8, n))
    z = 1
    do ii = 0, n - 8, 8
      do j = 1, n
        do i = 1, 8
          work(i, j) = z(ii + i, j)
        end do
      end do
      do j = 1, n
        do i = 1, 8
          z(ii + i, j) = work(i, j) * work(i, n + 1 - j)
        end do
      end do
    end do
    result = real(z(1, 1))
  end subroutine
end module

program main
  use kernels
  call KERNEL()
end program
