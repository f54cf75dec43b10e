"""Array expressions as rules for their elements, and the implicit loops that run those rules."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from hashlib import sha256

from estimator.frontends.fortran import folding
from estimator.frontends.fortran.folding import ONE, TRUE, ZERO, compare, mul, product, sub
from estimator.frontends.fortran.lowering.context import Context, whole
from estimator.frontends.fortran.lowering.layout import dynamic_size
from estimator.frontends.fortran.symbols.operands import (
    Access,
    Operand,
    Position,
    packed,
    unplaced,
)
from estimator.frontends.fortran.symbols.types import DataType, character
from estimator.ir.nodes import LONG, Address, Declare, Expr, Field, For, Variable


@contextmanager
def nest(cx: Context, shape: Sequence[Expr], backwards: bool = False) -> Iterator[Position]:
    """Loops over every position of a shape, the first dimension innermost."""
    position = [cx.temporary(LONG) for _ in shape]

    @contextmanager
    def loop(at: int) -> Iterator[None]:
        with cx.block() as body:
            yield
        end = sub(shape[at], 1)
        first, last, step = (end, ZERO, folding.long(-1)) if backwards else (ZERO, end, ONE)
        if body:
            cx.emit(For(position[at], first, last, step, tuple(body), cx.span, implicit=True))

    with ExitStack() as loops:
        for at in reversed(range(len(shape))):
            loops.enter_context(loop(at))
        yield position


def origin(array: Operand) -> Position:
    return [ZERO] * array.rank


def scratch(cx: Context, type: DataType, shape: Sequence[Expr] = ()) -> Operand:
    """New storage for a value of any type and shape."""
    if type.length is not None:
        type = character(cx.snapshot(type.length))
    shape = [cx.snapshot(extent) for extent in shape]
    size = product([type.size, *shape])
    variable = cx.variable(folding.known(size))
    if variable.size is None:
        cx.emit(Declare(variable, size, cx.span))
    plain = replace(type, polymorphic=False)
    return Operand(plain, address=Address(variable), dimensions=packed(type.size, shape))


def pinned(cx: Context, operand: Operand) -> Operand:
    """A scalar evaluated now, so that a loop may use it while storing into any array."""
    if operand.rank or operand.type.base == "procedure":
        return operand
    if operand.type.base == "derived":
        return replace(operand, address=cx.once(operand.place))
    if operand.type.base != "character":
        return Operand(operand.type, cx.once(operand.scalar))
    if folding.is_constant(operand.scalar):
        return operand
    copy = scratch(cx, operand.type)
    cx.store(copy.load, operand.scalar)
    return copy


def constant_array(type: DataType, shape: Sequence[Expr], items: Sequence[Expr]) -> Operand:
    return Operand(type, dimensions=unplaced(shape), items=tuple(items))


def tabulated(cx: Context, array: Operand) -> Operand:
    """A constant array as a static, which the unit's setup fills. Others stay as they are."""
    if array.items is None or array.address is not None:
        return array
    size = whole(array.type.size)
    key = f"%{sha256(repr(array.items).encode()).hexdigest()[:24]}"
    address = Address(Variable(key, "", size * len(array.items), static=True))
    if key not in cx.output.tables:
        cx.output.tables.add(key)
        setup = cx.at_setup()
        for at, item in enumerate(array.items):
            setup.store(Operand(array.type, address=Field(address, at * size)).load, item)
    lowers = [dimension.lower for dimension in array.dimensions]
    return replace(array, address=address, dimensions=packed(array.type.size, array.shape, lowers))


def common_shape(operands: Sequence[Operand]) -> tuple[Expr, ...]:
    shapes = [operand.shape for operand in operands if operand.rank]
    return max(shapes, key=lambda shape: sum(map(folding.is_constant, shape)), default=())


def elementwise(
    cx: Context, operands: Sequence[Operand], apply: Callable[..., Operand], pin: bool = True
) -> Operand:
    """`apply` on scalars, or on each element of the arrays among the operands."""
    if not any(operand.rank for operand in operands):
        return apply(*operands)
    shape = common_shape(operands)
    if (folded := _folded(cx, operands, apply, shape)) is not None:
        return folded
    ready = [tabulated(cx, pinned(cx, operand) if pin else operand) for operand in operands]

    def rule(position: Position) -> Operand:
        return apply(*(operand.at(position) for operand in ready))

    with cx.block():
        type = rule([ZERO] * len(shape)).type
    accesses = tuple(access for operand in ready for access in operand.accesses)
    return Operand(type, dimensions=unplaced(shape), rule=rule, accesses=accesses)


def _folded(
    cx: Context, operands: Sequence[Operand], apply: Callable[..., Operand], shape: Sequence[Expr]
) -> Operand | None:
    for operand in operands:
        if not (operand.items or (operand.value and folding.is_constant(operand.value))):
            return None
    size = min(len(operand.items) for operand in operands if operand.items)
    with cx.block():
        results = [
            apply(*(Operand(o.type, o.items[at]) if o.items else o for o in operands))
            for at in range(size)
        ]
    items = [r.value for r in results if r.value is not None and folding.is_constant(r.value)]
    return constant_array(results[0].type, shape, items) if len(items) == size else None


def rearranged(
    source: Operand, shape: Sequence[Expr], rule: Callable[[Position], Operand]
) -> Operand:
    """An array that takes its elements from another in some other order."""
    return Operand(source.type, dimensions=unplaced(shape), rule=rule, accesses=unordered(source))


def unordered(*operands: Operand) -> tuple[Access, ...]:
    return tuple(access._replace(cut=None) for operand in operands for access in operand.accesses)


def flat_index(position: Position, shape: Sequence[Expr]) -> Expr:
    index: Expr = ZERO
    for at, extent in zip(reversed(position), reversed(shape), strict=True):
        index = folding.add(mul(index, extent), at)
    return index


def contiguity(array: Operand) -> Expr:
    """Whether an array in memory has no gaps."""
    if array.contiguous:
        return TRUE
    expected = packed(dynamic_size(array), array.shape)
    return folding.all_of(
        folding.any_of([compare("eq", actual.stride, want.stride), compare("le", actual.size, ONE)])
        for actual, want in zip(array.dimensions, expected, strict=True)
    )


def as_vector(array: Operand) -> Operand:
    """A contiguous array's elements in storage order."""
    dimensions = packed(array.type.size, [product(array.shape)])
    return Operand(array.type, address=array.place, dimensions=dimensions, name=array.name)


def order(target: Operand, source: Operand) -> str | None:
    """How loops may copy element by element: "forwards", "backwards", or None if in neither way."""
    needed = {
        _direction(written, read) for written in target.accesses for read in source.accesses
    } - {"either"}
    return None if len(needed) > 1 else next(iter(needed), "forwards")


def _direction(written: Access, read: Access) -> str | None:
    kinds = {written.aliasing, read.aliasing}
    if written.path != read.path:
        nested = f"{written.path}%".startswith(f"{read.path}%") or read.path.startswith(
            f"{written.path}%"
        )
        shared = kinds == {"equivalence"} or ("pointer" in kinds and "" not in kinds)
        return None if nested or shared else "either"
    if written.cut is None or read.cut is None or len(written.cut) != len(read.cut):
        return None
    pairs = list(zip(written.cut, read.cut, strict=True))
    if any(w[1] is None and r[1] is None and folding.difference(r[0], w[0]) for w, r in pairs):
        return "either"
    for (start, step), (read_start, read_step) in reversed(pairs):
        if step is None and read_step is None:
            continue
        gap = folding.difference(read_start, start)
        if step is None or step != read_step or gap is None:
            return None
        if gap:
            stride = folding.known(step)
            return None if not stride else "forwards" if gap * stride > 0 else "backwards"
    return "either"
