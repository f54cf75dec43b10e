"""Prints a model program as free-form HPF."""

import textwrap

from tests.support.hpf_model import (
    ALIGN_DUMMIES,
    Align,
    Arithmetic,
    Assign,
    Call,
    Distribute,
    Do,
    Forall,
    If,
    Inherit,
    Intrinsic,
    Ref,
    statements,
)


def _applied(name, arguments):
    return f"{name}({', '.join(map(str, arguments))})" if arguments else name


def _expression(expression):
    match expression:
        case Ref(name, subscripts):
            return _applied(name, subscripts)
        case Arithmetic(operator, left, right):
            return f"({_expression(left)} {operator} {_expression(right)})"
        case Intrinsic("eoshift", (operand,), (shift, dim)):
            return _applied("eoshift", [_expression(operand), shift, f"dim={dim}"])
        case Intrinsic(name, operands, options):
            return _applied(name, [*map(_expression, operands), *options])
    return str(expression)


def _assignment(assign):
    return f"{_expression(assign.target)} = {_expression(assign.value)}"


class Source:
    """`text` is the program, and `loop_lines` has the line of each DO."""

    def __init__(self, program):
        self._program, self._lines, self.loop_lines = program, [], {}
        self._unit(program.main)
        if program.internal and program.routines:
            self._lines.append("contains")
        else:
            self._lines.append("end program")
        for routine in program.routines:
            self._unit(routine)
            self._lines.append("end subroutine")
        if program.internal and program.routines:
            self._lines.append("end program")
        self.text = "\n".join(self._lines) + "\n"

    def _code(self, text, depth=1):
        pieces = textwrap.wrap(text, 100, break_on_hyphens=False)
        self._lines += " &\n".join("  " * depth + piece for piece in pieces).split("\n")

    def _directive(self, text):
        self._lines.append(f"!HPF$ {text}")

    def _unit(self, routine):
        is_main = routine is self._program.main
        heading = f"subroutine {_applied(routine.name, [*routine.dummies, 'm'])}"
        self._lines.append(f"program {routine.name}" if is_main else heading)
        if is_main or not self._program.internal:
            self._constants_and_grids()
        inner = list(statements(routine.body))
        if indices := sorted({loop.index for loop in inner if isinstance(loop, Do)}):
            self._code(f"integer :: {', '.join(indices)}")
        for variable in routine.variables:
            entity = _applied(variable.name, variable.bounds)
            intent = f", intent({variable.intent})" if variable.intent else ""
            if variable.bytes:
                self._code(f"real({variable.bytes}){intent} :: {entity}")
            else:
                self._directive(f"TEMPLATE {entity}")
        self._ranks = {variable.name: len(variable.bounds) for variable in routine.variables}
        for mapping in routine.mappings:
            self._directive(self._mapping(mapping))
        if dynamic := sorted({s.name for s in inner if isinstance(s, Align | Distribute)}):
            self._directive(f"DYNAMIC {', '.join(dynamic)}")
        self._block(routine.body, 1)

    def _constants_and_grids(self):
        for name, constant in self._program.constants.items():
            if isinstance(constant, tuple):
                name, constant = f"{name}({len(constant)})", list(constant)
            self._code(f"integer, parameter :: {name} = {constant}")
        for name, shape in self._program.grids.items():
            self._directive(f"PROCESSORS {_applied(name, shape)}")

    def _mapping(self, mapping):
        match mapping:
            case Distribute(name, formats, grid):
                return f"DISTRIBUTE {_applied(name, formats)} ONTO {grid}"
            case Align(name, target, subscripts):
                used = "".join(subscripts)
                axes = [i if i in used else "*" for i in ALIGN_DUMMIES[: self._ranks[name]]]
                return f"ALIGN {_applied(name, axes)} WITH {_applied(target, subscripts)}"
            case Inherit(name):
                return f"INHERIT {name}"

    def _block(self, body, depth):
        for statement in body:
            match statement:
                case Assign(home=home):
                    if home:
                        self._directive(f"ON HOME({_expression(home)})")
                    self._code(_assignment(statement), depth)
                case Forall(ranges, assign, mask):
                    header = [*map(" = ".join, ranges.items()), *filter(None, [mask])]
                    self._code(f"{_applied('forall ', header)} {_assignment(assign)}", depth)
                case Do():
                    self._loop(statement, depth)
                case If(condition, then, otherwise):
                    self._code(f"if ({condition}) then", depth)
                    self._block(then, depth + 1)
                    if otherwise:
                        self._code("else", depth)
                        self._block(otherwise, depth + 1)
                    self._code("end if", depth)
                case Call(routine, actuals, m):
                    self._code(f"call {_applied(routine, [*map(_expression, actuals), m])}", depth)
                case _:
                    self._directive(f"RE{self._mapping(statement)}")

    def _loop(self, loop, depth):
        if loop.independent:
            inner = sorted({s.index for s in statements(loop.body) if isinstance(s, Do)})
            clauses = {"NEW": [*inner, *loop.new], "REDUCTION": loop.reductions}
            given = [_applied(clause, names) for clause, names in clauses.items() if names]
            self._directive(", ".join(["INDEPENDENT", *given]))
        self.loop_lines[loop] = len(self._lines) + 1
        self._code(f"do {loop.index} = {loop.range.replace(':', ', ')}", depth)
        self._block(loop.body, depth + 1)
        self._code("end do", depth)
