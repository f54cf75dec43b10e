! Derived types, pointers, allocatables and polymorphism.
module shapes
  implicit none
  type, abstract :: figure
    integer :: id = 7
  contains
    procedure(measure), deferred :: area
    procedure :: twice, plus
    generic :: grow => twice, plus
  end type
  type, extends(figure) :: square
    integer :: side = 2
  contains
    procedure :: area => square_area
  end type
  type, extends(square) :: slab
    integer :: depth
  contains
    procedure :: area => slab_area
  end type
  type :: bag
    integer, allocatable :: items(:)
    character(:), allocatable :: label
    integer :: fixed(3) = [4, 5, 6]
    type(bag), pointer :: next => null()
  end type
  abstract interface
    integer function measure(self)
      import :: figure
      class(figure), intent(in) :: self
    end function
  end interface
  type(square), parameter :: unit = square(1, 1)
  type(bag) :: shared
contains
  integer function square_area(self)
    class(square), intent(in) :: self
    square_area = self%side**2
  end function

  integer function slab_area(self)
    class(slab), intent(in) :: self
    slab_area = self%square%area() * self%depth
  end function

  integer function twice(self)
    class(figure), intent(in) :: self
    twice = 2 * self%area()
  end function

  integer function plus(self, more)
    class(figure), intent(in) :: self
    integer, intent(in) :: more
    plus = self%area() + more
  end function

  subroutine refill(b, n)
    type(bag), intent(out) :: b
    integer, intent(in) :: n
    call see(merge(1, 0, allocated(b%items)) + b%fixed(1))
    allocate(b%items(n))
    b%items = n
  end subroutine
end module

program structures
  use shapes
  use iso_c_binding
  implicit none
  class(figure), allocatable :: f, g
  class(*), allocatable :: anything
  type(bag), target :: a, b
  type(bag), pointer :: walk
  type(square) :: row(3)
  integer, target :: store(12)
  integer, pointer :: p(:), q(:, :), s
  integer, allocatable :: moved(:)
  integer :: i

  allocate(square :: f)
  call see(f%grow() + f%id + unit%side + shared%fixed(2))
  allocate(g, source=slab(side=3, depth=5))
  call see(g%grow(1))
  f = g
  select type (it => f)
  type is (square)
    call see(1)
  class is (square)
    call see(it%side + 10)
  class default
    call see(2)
  end select
  allocate(anything, source=42)
  select type (anything)
  type is (real)
    call see(3)
  type is (integer)
    call see(anything)
  end select
  a%items = [1, 2, 3]
  a%label = 'first'
  a%label = a%label // '!'
  b = a
  a%items(2) = 20
  a%fixed = 0
  call see(sum(b%items) + 100 * len(b%label) + 1000 * b%fixed(3))
  call refill(a, 4)
  a%next => b
  walk => a
  do while (associated(walk))
    call see(sum(walk%items))
    walk => walk%next
  end do
  call move_alloc(b%items, moved)
  call see(size(moved) + merge(10, 20, allocated(b%items)))
  row%side = [3, 4, 5]
  call see(sum(row%side * row(3:1:-1)%id))
  store = [(i, i = 1, 12)]
  p => store(2::3)
  p => p(2:)
  call see(p(2) + 100 * size(p))
  q(0:2, 1:4) => store
  s => q(1, 3)
  s = s + 30
  call see(store(8) + merge(100, 200, associated(s, store(8))))
  call c_f_pointer(c_loc(store), q, [2, 6])
  call see(q(2, 2))
  i = 2
  associate (column => q(:, i), doubled => 2 * i, one => row(i))
    i = 3
    column(1) = doubled + one%side
  end associate
  call see(store(3))
  deallocate(moved)
  deallocate(moved, stat=i)
  call see(min(i, 1))
end program
