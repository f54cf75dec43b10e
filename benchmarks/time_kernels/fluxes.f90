! Euler fluxes, with the five components first.
module gas
  integer, parameter :: n = 20000
  real(8) :: state(5, n), flux(5, n), change(5, n)
end module

subroutine setup() bind(c)
  use gas
  state = 1; flux = 1; change = 1
  state(5, :) = 9
end subroutine

subroutine kernel() bind(c)
  use gas
  real(8) :: inverse, speed, pressure
  integer :: i, m, step
  do step = 1, 40
    do i = 1, n
      inverse = 1/state(1, i)
      speed = state(2, i)*inverse
      pressure = 0.4d0*(state(5, i) - 0.5d0*inverse*(state(2, i)**2 + state(3, i)**2 + state(4, i)**2))
      flux(1, i) = state(2, i)
      flux(2, i) = state(2, i)*speed + pressure
      flux(3, i) = state(3, i)*speed
      flux(4, i) = state(4, i)*speed
      flux(5, i) = (state(5, i) + pressure)*speed
    end do
    do i = 2, n - 1
      do m = 1, 5
        change(m, i) = change(m, i) - 0.3d0*(flux(m, i + 1) - flux(m, i - 1))
      end do
    end do
  end do
end subroutine
