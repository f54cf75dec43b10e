! A discrete Fourier transform by a recurrence of complex numbers.
module signal
  integer :: n = 1300
  complex(8) :: samples(1300), spectrum(1300), roots(1300)
end module

subroutine setup() bind(c)
  use signal
  integer :: k
  do k = 1, n
    samples(k) = cmplx(k, 1, 8)
    roots(k) = cmplx(cos(6.2831853d0*k/n), sin(6.2831853d0*k/n), 8)
  end do
end subroutine

subroutine kernel() bind(c)
  use signal
  complex(8) :: turn, total
  integer :: j, k
  do k = 1, n
    turn = 1; total = 0
    do j = 1, n
      total = total + turn*samples(j)
      turn = turn*roots(k)
    end do
    spectrum(k) = total
  end do
end subroutine
