! What is easy to get wrong: hosts without declarations, order of entry code, saved state.
module state
  type cell
    integer :: weight = 3
    integer, pointer :: view(:) => null()
    procedure(twice), pointer, nopass :: action => null()
  end type
  type mesh
    type(cell), allocatable :: cells(:)
    character(4) :: tags(2) = ['ab  ', 'cde ']
  end type
  character(*), parameter :: names(2) = [character(5) :: 'one', 'three']
  integer, parameter :: squares(4) = [(k * k, k = 1, 4)]
  integer, target :: pool(0:5) = 2
contains
  integer function twice(k)
    twice = 2 * k
  end function

  function slice(k) result(p)
    integer, pointer :: p(:)
    p => pool(k:)
  end function

  function grown(n) result(r)
    integer, allocatable :: r(:)
    allocate(r(0:n), source=n)
  end function

  subroutine maybe(n, a, b)
    integer, optional :: a(n)
    integer :: b(2:n, n)
    if (present(a)) call see(a(n))
    call see(size(b) + n)
  end subroutine

  subroutine frozen(n, a)
    integer :: a(n, *)
    n = 1
    call see(a(1, 2))
  end subroutine

  subroutine tick
    integer :: calls = 0
    integer, allocatable :: work(:)
    calls = calls + 1
    call see(calls + merge(10, 20, allocated(work)))
    allocate(work(3))
    if (calls > 0) return
    call see(0)
  end subroutine

  subroutine strided(x)
    integer, intent(inout) :: x(0:, :)
    call flat(x, size(x))
    call see(x(1, 1) + lbound(x, 2))
  end subroutine

  elemental integer function clip(k, top)
    integer, intent(in) :: k
    integer, intent(in), optional :: top
    clip = k
    if (present(top)) clip = min(k, top)
  end function
end module

subroutine flat(x, n)
  integer :: x(n)
  x(2) = x(n) + 100
end subroutine

use state
type(mesh) :: m, copy
integer :: grid(4, 4), real(2), count
integer, pointer :: p(:)
character(40) :: text
character(3) :: words(2)
logical :: on
namelist /settings/ count, real, on

kount = 4
call inner
call see(kount)
grid = reshape([(k, k = 1, 16)], [4, 4])
call maybe(3, b=grid)
call maybe(3, squares, grid)
n = 4
call frozen(n, grid)
call tick
call tick
call strided(grid(1::2, 2:3))
call strided(grid(:, 4:))
call see(grid(3, 2) + grid(2, 4))
allocate(m%cells(2))
m%cells(2)%view => slice(3)
m%cells(2)%view(1) = 9
m%cells(1)%action => twice
copy = m
m%cells(1)%weight = 50
call see(pool(3) + copy%cells(1)%action(copy%cells(1)%weight) + len_trim(copy%tags(2)))
p => slice(1)
call see(sum(p) + size(grown(2)) + lbound(grown(2), 1))
call see(len_trim(names(n + 1)) + squares(n + 2) + sum(clip(squares, 5)) + sum(clip(squares)))
words = ['abc', 'xyz']
words(:)(2:2) = '-'
words(1) = words(1)(2:) // words(2)
call see(index(words(1), 'x') + 10 * index(words(2), '-'))
text = '&settings count=6, real(2)=8, on=T /'
real = 0
read(text, nml=settings)
if (on) call see(count + real(2))
read(text, '(i3)', err=10) k
call see(1)
10 write(text, 20) grid(1, :), grid(2:3, 1:2)
20 format(8i4)
read(text(13:), *) i, j
call see(i + j)
k = 0
do
  k = k + 1
  if (k < 3) cycle
  if (k > 4 .and. twice(k + 1) > 0) exit
end do
call see(k)
contains
subroutine inner
  kount = kount + 1
end subroutine
end
