"""What a compiler can see from one file: constants, pointers that cannot overlap, and inlining.

Evaluation knows every size and address, but the compiler that built the program did not. A variable
is followed if it is assigned once, and a parameter if its routine is private to its file and every
call there agrees.
"""

from collections.abc import Iterable, Iterator
from enum import Enum, auto
from itertools import islice, takewhile

from estimator.evaluate import survey
from estimator.ir import nodes as ir

SMALL_ROUTINE = 60  # IR nodes: a routine of a statement or two is inlined wherever it is seen
MAX_LINKS = 8  # of a chain of assignments and calls

_ALLOCATORS = frozenset({"malloc", "calloc", "aligned_alloc"})

Source = tuple[ir.Expr, ir.Routine]


class Reach(Enum):
    """What else may lead to the same memory."""

    PRIVATE = auto()  # nothing
    NAMED = auto()  # a pointer, but no other variable
    POINTER = auto()  # anything


def variable_of(expression: ir.Expr) -> ir.Variable | None:
    """The variable that an address is of."""
    is_variable = type(expression) is ir.Address and type(expression.of) is ir.Variable
    return expression.of if is_variable else None  # type: ignore[union-attr,return-value]


def assigned(body: ir.Body) -> Iterator[tuple[ir.Variable, ir.Expr | None]]:
    """Each variable that statements may set, with its value if that is plain."""
    for statement in survey.statements(body):
        match statement:
            case ir.Store(address=ir.Address(of=ir.Variable() as variable)):
                yield variable, statement.value
            case ir.For(counter=ir.Load(address=ir.Address(of=ir.Variable() as variable))):
                yield variable, None
        if isinstance(statement, ir.Store | ir.Evaluate):
            value = statement.value
            if type(value) is ir.After:
                yield from assigned(value.body)
            elif type(value) is ir.Call:
                yield from ((one, None) for one in map(variable_of, value.args) if one)


def innermost(loop: ir.For | ir.While) -> ir.For | ir.While:
    """Array syntax is one region, whose last level does the work."""
    inner = [one for one in loop.body if isinstance(one, ir.For) and one.implicit]
    return innermost(inner[-1]) if inner and isinstance(loop, ir.For) and loop.implicit else loop


def cleared(loop: ir.For | ir.While) -> Iterator[ir.Variable]:
    """The variables that each iteration starts by setting to a constant."""
    for variable, value in assigned(tuple(takewhile(lambda one: type(one) is ir.Store, loop.body))):
        if value is not None and not any(type(node) is ir.Load for node in survey.walk(value)):
            yield variable


class Sight:
    def __init__(self, routines: Iterable[ir.Routine]) -> None:
        self._routines = list(routines)
        self._values: dict[int, dict[str, list[ir.Expr | None]]] = {}
        self._calls: dict[str, dict[str, list[tuple[ir.Call, ir.Routine]]]] = {}
        self._openings: dict[int, dict[int, ir.Body]] = {}
        self._small: dict[int, bool] = {}

    def inlines(self, callee: ir.Routine, caller: ir.Routine) -> bool:
        if id(callee) not in self._small:
            nodes = list(islice(survey.walk(*callee.body), SMALL_ROUTINE + 1))
            self._small[id(callee)] = len(nodes) <= SMALL_ROUTINE
        in_sight = callee.span.file == caller.span.file or callee.key.startswith(caller.span.file)
        return in_sight and (self._small[id(callee)] or len(self._calls_of(callee)) == 1)

    def fixes_trips(self, loop: ir.For | ir.While, routine: ir.Routine) -> bool:
        """Whether a loop's bounds are constants."""
        if isinstance(loop := innermost(loop), ir.For):
            return all(self._is_constant(bound, routine) for bound in (loop.first, loop.last))
        test = loop.condition
        if type(test) is not ir.Op or not any(self._is_constant(one, routine) for one in test.args):
            return False
        counters = {variable for variable, _ in assigned(loop.step)}
        starts = dict(assigned(self._before(loop, routine)))
        return all((at := starts.get(one)) and self._is_constant(at, routine) for one in counters)

    def _before(self, loop: ir.While, routine: ir.Routine) -> ir.Body:
        """The assignments that lead straight to a loop."""
        if id(routine) not in self._openings:
            openings = self._openings[id(routine)] = {}
            for body in (routine.body, *map(survey.bodies, survey.statements(routine.body))):
                stores: list[ir.Stmt] = []
                for statement in body:
                    if type(statement) is ir.While:
                        openings[id(statement)] = tuple(stores)
                    stores = [*stores[-3:], statement] if type(statement) is ir.Store else []
        return self._openings[id(routine)].get(id(loop), ())

    def reach(self, pointer: ir.Expr, routine: ir.Routine, links: int = 0) -> Reach:
        match pointer:
            case ir.Address():
                return Reach.NAMED
            case ir.Element(base=base) | ir.Field(base=base) | ir.Op("convert", (base,)):
                return self.reach(base, routine, links)
            case ir.Call(target=str(name)) if name in _ALLOCATORS:
                return Reach.PRIVATE
            case ir.Load(address=ir.Address(of=ir.Variable() as variable)):
                if variable.restrict:
                    return Reach.PRIVATE
                sources = self._sources(variable, routine, links)
                if len(sources) == 1:
                    return self.reach(*sources[0], links + 1)
        return Reach.POINTER

    def _is_constant(self, value: ir.Expr, routine: ir.Routine, links: int = 0) -> bool:
        match value:
            case ir.Op(args=args):
                return all(self._is_constant(arg, routine, links) for arg in args)
            case ir.Load(address=ir.Address(of=ir.Variable() as variable)):
                sources = self._sources(variable, routine, links)
                return len(sources) == 1 and self._is_constant(*sources[0], links + 1)
        return isinstance(value, ir.Const | ir.Free)

    def _sources(self, variable: ir.Variable, routine: ir.Routine, links: int) -> list[Source]:
        """The different values that a local may have, or none if they are not all in sight."""
        if variable.static or links > MAX_LINKS:
            return []
        if id(routine) not in self._values:
            values = self._values[id(routine)] = {}
            for target, value in assigned(routine.body):
                values.setdefault(target.key, []).append(value)
        own = self._values[id(routine)].get(variable.key, [])
        keys = [parameter.variable.key for parameter in routine.parameters]
        if variable.key not in keys:
            return [(own[0], routine)] if len(own) == 1 and own[0] else []
        at, sources = keys.index(variable.key), {}
        for call, caller in () if own else self._calls_of(routine):
            if at < len(call.args):
                sources[call.args[at], id(caller)] = call.args[at], caller
        return list(sources.values())

    def _calls_of(self, routine: ir.Routine) -> list[tuple[ir.Call, ir.Routine]]:
        """All the calls of a routine that no other file can call."""
        file = routine.span.file
        if not routine.key.startswith(f"{file}::"):
            return []
        if file not in self._calls:
            calls = self._calls[file] = {}
            for caller in self._routines:
                for node in survey.walk(*caller.body) if caller.span.file == file else ():
                    if type(node) is ir.Call and type(node.target) is str:
                        calls.setdefault(node.target, []).append((node, caller))
        return self._calls[file].get(routine.key, [])
