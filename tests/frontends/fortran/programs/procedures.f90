! Modules, generics, optional arguments, host association, text and constructs.
module kinds
  implicit none
  private
  integer, parameter, public :: wide = selected_int_kind(12), dp = kind(1d0)
  integer :: hidden = 1
  integer, public :: counter = 5
  enum, bind(c)
    enumerator :: red = 3, green
  end enum
  public :: green
  interface
    module integer function apart(k)
      integer, intent(in) :: k
    end function
  end interface
  public :: apart
end module

submodule (kinds) bodies
contains
  module procedure apart
    apart = k + green
  end procedure
end submodule

module tools
  use kinds, tally => counter
  implicit none
  type :: pair
    integer :: x, y
  end type
  interface size_of
    module procedure of_integer, of_real, of_vector
  end interface
  interface operator(+)
    module procedure add_pairs
  end interface
  interface operator(.dot.)
    module procedure dot
  end interface
  interface assignment(=)
    module procedure from_integer
  end interface
contains
  integer function of_integer(k)
    integer(wide), intent(in) :: k
    of_integer = 1
  end function

  integer function of_real(x)
    real(dp), intent(in) :: x
    of_real = 2
  end function

  integer function of_vector(x)
    real(dp), intent(in) :: x(:)
    of_vector = 3 + size(x)
  end function

  elemental type(pair) function add_pairs(a, b)
    type(pair), intent(in) :: a, b
    add_pairs = pair(a%x + b%x, a%y + b%y)
  end function

  integer function dot(a, b)
    type(pair), intent(in) :: a, b
    dot = a%x * b%x + a%y * b%y
  end function

  elemental subroutine from_integer(p, k)
    type(pair), intent(out) :: p
    integer, intent(in) :: k
    p%x = k
    p%y = k + 1
  end subroutine

  function ramp(n) result(r)
    integer, intent(in) :: n
    integer :: r(n), i
    r = [(i, i = 1, n)]
  end function

  function stars(n) result(s)
    integer, intent(in) :: n
    character(len=n + 1) :: s
    s = repeat('*', n)
  end function

  integer function options(a, b, c, name)
    integer, value :: a
    integer, intent(in), optional :: b, c(:)
    character(*), intent(in), optional :: name
    a = a + 1
    options = a
    if (present(b)) options = options + 10 * b
    if (present(c)) options = options + 100 * sum(c)
    if (present(name)) options = options + 10000 * len(name)
  end function

  integer function relay(c)
    integer, intent(in), optional :: c(:)
    relay = options(0, c=c)
  end function

  recursive integer function nested(n) result(total)
    integer, intent(in) :: n
    integer :: mine(n)
    mine = n
    total = 0
    if (n > 1) total = nested(n - 1)
    call gather
  contains
    subroutine gather
      total = total + sum(mine) + n
    end subroutine
  end function
end module

program procedures
  use tools
  use iso_fortran_env, only: long => int64
  implicit none
  integer :: hidden, i, j, numbers(3)
  type(pair) :: p(2), q(2)
  character(12) :: line
  procedure(relay), pointer :: chosen => null()
  complex(dp), parameter :: z = cmplx(-1, 2, dp) * (0, 1)

  hidden = 9
  call see(hidden + tally + green + apart(1))
  call see(size_of(1_long) + 10 * size_of(1d0) + 100 * size_of([1d0, 2d0]))
  p = [1, 5]
  q = p + p(2)
  call see(q(1) .dot. q(2))
  call see(sum(ramp(4) * ramp(4)) + len(stars(3)) + len_trim(stars(3)))
  call see(options(hidden, name='abc') + hidden)
  call see(options(c=[1, 2], b=3, a=0))
  chosen => relay
  call see(chosen() + chosen([4]))
  call see(nested(3))
  outer: do i = 1, 5
    do j = 1, 5
      if (j > i) cycle outer
      if (i * j > 8) exit outer
      hidden = hidden + 1
    end do
  end do outer
  call see(hidden + 100 * i)
  do i = 1, 7, 3
    select case (i)
    case default
      call see(30)
    case (:2, 9)
      call see(10)
    case (3:5)
      call see(20)
    end select
  end do
  write(line, '(i0,a,i3)') 12, ' ', 345
  read(line, *) i, j
  call see(i + j)
  line = '2 8 9 1'
  read(line, *) j, (numbers(i), i = 1, j)
  call see(numbers(2))
  read(line, *, iostat=i) numbers, j, j
  call see(i + 2)
  line = adjustl('  ab') // 'c'
  select case (trim(line))
  case ('ab  c')
    call see(scan(line, 'bc', back=.true.) + 10 * verify(line, 'ab'))
  end select
  named: block
    integer :: hidden(j + 2)
    hidden = 3
    if (size(hidden) > 1) exit named
    call see(0)
  end block named
  call see(nint(abs(z%re) + 10 * abs(aimag(z))))
  j = 13
  call see(ishft(j, -1) + ibits(j, 1, 2) + ibset(j, 4) + popcnt(j) + leadz(j) + ishftc(j, 1, 4))
  call see(modulo(-j, 5) + 10 * (mod(-j, 5) + 5) + 100 * ceiling(j / 4.0) + sign(j, 1) + 2**j)
end program
