"""The values that a scope's saved variables have before the program starts."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from estimator.frontends.fortran import folding
from estimator.frontends.fortran.lowering.arrays import as_vector, nest
from estimator.frontends.fortran.lowering.assignment import point
from estimator.frontends.fortran.lowering.constants import number
from estimator.frontends.fortran.lowering.constructors import triplet
from estimator.frontends.fortran.lowering.context import Context, whole
from estimator.frontends.fortran.lowering.fallback import guarded
from estimator.frontends.fortran.lowering.objects import fill, initialise, put
from estimator.frontends.fortran.lowering.storage import is_saved, operand_of
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.scopes import Symbol
from estimator.frontends.fortran.symbols.types import Inexpressible
from estimator.frontends.fortran.syntax.tree import ImpliedDo, Line, Name, Node, Term

MAX_OBJECTS = 200_000  # that the implied DOs of one DATA statement name one by one
_LOOPED = 8  # a longer run of one value is a loop


def set_up(cx: Context) -> None:
    """Add a scope's initial values to the unit's setup, and note the constants overridden."""
    scope, output = cx.scope, cx.output
    for symbol in list(scope.symbols.values()):
        if "parameter" in symbol.attributes and not symbol.shape:
            spellings = (output.symbols.get(symbol.name), output.settings.get(symbol.name, "")[:1])
            output.overridden.update(filter(None, (spellings[0], *spellings[1])))
        structured = symbol.spec is not None and symbol.spec.base == "type"
        constant = "parameter" in symbol.attributes and not structured
        if (symbol.initial or structured) and is_saved(symbol) and not constant:
            _emit(cx, Line("Declaration", (Name(symbol.name),), symbol.span), symbol)
    for line in scope.data:
        _emit(cx, line, None)


def _emit(cx: Context, line: Line, symbol: Symbol | None) -> None:
    # Tables that the values need go straight to the setup, so these statements are kept apart.
    inner = replace(cx.at_setup(), span=line.span, out=[])
    with guarded(inner, line):
        if symbol:
            _declared(inner, symbol)
        else:
            for group in line.items:
                _data(inner, *group.items)
    cx.output.setup += inner.out


def _declared(cx: Context, symbol: Symbol) -> None:
    target = operand_of(cx, symbol)
    if symbol.initial and symbol.indirect:
        point(cx, target, cx.operand(symbol.initial))
    elif symbol.initial:
        fill(cx, target, cx.operand(symbol.initial))
    elif not symbol.indirect and "foreign" not in symbol.attributes:
        initialise(cx, target, zeroed=True)


def _data(cx: Context, objects: Sequence[Term], values: Sequence[Term | Node]) -> None:
    runs = deque(
        (cx.number(v.items[0]), cx.operand(v.items[1]))
        if isinstance(v, Node)
        else (1, cx.operand(v))
        for v in values
    )
    for named, target in enumerate(_targets(cx, objects)):
        if named > MAX_OBJECTS:
            raise Inexpressible(f"a DATA statement that names over {MAX_OBJECTS} elements")
        size, done = whole(folding.product(target.shape)), 0
        while done < size and runs:
            repeat, value = runs.popleft()
            taken = min(repeat, size - done)
            _run(cx, target, done, taken, value)
            done += taken
            if taken < repeat:
                runs.appendleft((repeat - taken, value))


def _targets(cx: Context, objects: Sequence[Term]) -> Iterator[Operand]:
    for term in objects:
        if not isinstance(term, ImpliedDo):
            yield cx.operand(term)
            continue
        first, last, step = map(whole, triplet(cx, term.range))
        for index in range(first, last + (1 if step > 0 else -1), step or 1):
            yield from _targets(cx.binding({term.counter: number(index)}), term.items)


def _run(cx: Context, target: Operand, start: int, length: int, value: Operand) -> None:
    """Give one value to a run of elements in storage order."""
    if target.rank and target.contiguous and length > _LOOPED:
        with nest(cx, [folding.long(length)]) as (at,):
            put(cx, as_vector(target).at([folding.add(at, start)]), value)
        return
    extents = [whole(extent) for extent in target.shape]
    for flat in range(start, start + length):
        position = []
        for extent in extents:
            flat, index = divmod(flat, extent)
            position.append(folding.long(index))
        put(cx, target.at(position), value)
