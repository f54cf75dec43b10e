"""Input and output statements, as the calls of `ir/fortran_runtime.py`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from estimator.frontends.fortran.folding import TRUE, compare, long, product
from estimator.frontends.fortran.lowering.arrays import contiguity, nest
from estimator.frontends.fortran.lowering.constants import text
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.lowering.control import counted, go_to
from estimator.frontends.fortran.lowering.library import given, place
from estimator.frontends.fortran.lowering.objects import components, copied, put, stored
from estimator.frontends.fortran.symbols.operands import Operand
from estimator.frontends.fortran.symbols.types import INTEGER, Inexpressible
from estimator.frontends.fortran.syntax.tree import (
    STAR,
    ImpliedDo,
    Keyword,
    Line,
    Mark,
    Name,
    Term,
    names,
    spelling,
)
from estimator.ir import fortran_runtime as runtime
from estimator.ir.fortran_runtime import Flag, Given, Place
from estimator.ir.nodes import INT, Call, Const, Evaluate

_CONDITIONS: dict[Flag, tuple[str, int]] = {
    "err": ("gt", 0),
    "end": ("eq", runtime.END),
    "eor": ("eq", runtime.END_OF_RECORD),
}
_RESULTS = {"newunit", "iomsg", "size"}
Specifiers = dict[str, Given | Place]


def statement(cx: Context, line: Line) -> None:
    name, specifiers, items = _parts(line)
    status = specifiers.pop("iostat", None)
    exits = {flag: specifiers.pop(flag, None) for flag in _CONDITIONS}
    flags: list[Flag] = [flag for flag, label in exits.items() if label or status]
    members: list[Given | Place] = []
    keywords: Specifiers = {}
    for keyword, term in specifiers.items():
        group = cx.scope.find_namelist(term.id) if isinstance(term, Name) else None
        if group and keyword in ("fmt", "nml"):
            keywords["nml"] = given(text(spelling(term).encode()))
            inner = cx.within(group[0])
            members = [p for n in group[1] for p in _members(cx, inner.operand(Name(n)), n)]
        elif term == STAR:
            flags += ["list"] if keyword == "fmt" else []
        else:
            keywords[keyword] = _specifier(cx, name, keyword, term)
    transfer = _Transfer(name, keywords, flags, members)
    transfer.add(cx, items)
    call = transfer.call(cx, more=False)
    if not status and not any(exits.values()):
        cx.emit(Evaluate(call, cx.span))
        return
    code = cx.snapshot(call)
    if status:
        put(cx, cx.operand(status), Operand(INTEGER, code))
    for flag, label in exits.items():
        if isinstance(label, Mark):
            relation, value = _CONDITIONS[flag]
            with cx.when(compare(relation, code, Const(value, INT))):
                go_to(cx, label.text)


def _parts(line: Line) -> tuple[str, dict[str, Term], Sequence[Term]]:
    """A statement's name, its specifiers by keyword, and its items."""
    name = line.kind.removesuffix("_Stmt").lower()
    match name, line.items:
        case ("print", (format, items)) | ("read", (None, format, items)):
            return name.replace("print", "write"), {"fmt": format}, _listed(items)
        case "inquire", (None, length, items):
            return name, {"iolength": length}, _listed(items)
        case (("read" | "write"), (controls, *_, items)):
            pass
        case (("open" | "close"), (_, controls)) | (_, (None, controls)):
            items = ()
        case _, (controls, *_):
            items = ()
    specifiers = {}
    for at, control in enumerate(_listed(controls)):
        keyword = control.name if isinstance(control, Keyword) else "fmt" if at else "unit"
        specifiers[keyword] = control.value if isinstance(control, Keyword) else control
    return name, specifiers, _listed(items)


def _listed(items: Term | tuple[Term, ...] | None) -> tuple[Term, ...]:
    return items if isinstance(items, tuple) else (items,) if items else ()


def _specifier(cx: Context, name: str, keyword: str, term: Term) -> Given | Place:
    if isinstance(term, Mark):
        raise Inexpressible(f"the format {term.text}, which no FORMAT statement has")
    operand = cx.operand(term)
    internal = keyword == "unit" and operand.type.base == "character"
    asked = name == "inquire" and keyword not in ("unit", "file")
    if internal or asked or keyword in _RESULTS:
        return place(stored(cx, operand))
    if operand.rank and operand.type.base == "character":
        array = copied(cx, operand)
        joined = replace(array.type, length=product([array.type.size, *array.shape]))
        operand = Operand(joined, address=array.place)
    return given(operand)


def _members(cx: Context, operand: Operand, name: str) -> Iterator[Place]:
    if operand.type.base != "derived":
        bounds = tuple((dimension.lower, dimension.size) for dimension in operand.dimensions)
        yield replace(place(operand), name=name, bounds=bounds)
    elif operand.rank:
        raise Inexpressible("a namelist that holds an array of structures")
    else:
        for part in components(cx, operand):
            yield from _members(cx, part, f"{name}%{part.name.rpartition('%')[2]}")


class _Transfer:
    """Gathers items into as few calls as the order of evaluation allows."""

    def __init__(
        self, name: str, keywords: Specifiers, flags: list[Flag], items: list[Given | Place]
    ) -> None:
        self.name, self.keywords, self.flags, self.items = name, keywords, flags, items
        self.started = False
        self.read: set[str] = set()

    def call(self, cx: Context, more: bool) -> Call:
        flags = [*self.flags]
        flags += ["more"] if more else []
        flags += ["continued"] if self.started else []
        call = runtime.call(self.name, cx.span, self.keywords, self.items, flags)
        self.keywords, self.items, self.read, self.started = {}, [], set(), True
        return call

    def flush(self, cx: Context) -> None:
        if self.items or not self.started:
            cx.emit(Evaluate(self.call(cx, more=True), cx.span))

    def add(self, cx: Context, items: Sequence[Term]) -> None:
        for item in items:
            if isinstance(item, ImpliedDo):
                self._implied_do(cx, item)
                continue
            if self.read & names(item) and not isinstance(item, Name):
                self.flush(cx)
            self._operand(cx, cx.operand(item))
            if self.name == "read":
                self.read.add(spelling(item).split("%")[0])

    def _implied_do(self, cx: Context, loop: ImpliedDo) -> None:
        def body(inner: Context) -> None:
            self.add(inner, loop.items)
            self.flush(inner)

        self.flush(cx)
        counted(cx, loop.counter, loop.range, body, implicit=True)

    def _operand(self, cx: Context, operand: Operand) -> None:
        reading, structured = self.name == "read", operand.type.base == "derived"
        if not operand.rank and structured:
            for part in components(cx, operand):
                self._operand(cx, part)
        elif not operand.rank:
            self.items.append(place(operand) if reading else given(operand))
        elif not structured and _is_strided(operand := operand if reading else stored(cx, operand)):
            self.items.append(place(operand))
        else:
            self.flush(cx)
            by_column = not structured and operand.address is not None
            with nest(cx, operand.shape[by_column:]) as position:
                part = operand.at([long(0)] * by_column + list(position))
                self._operand(cx, replace(part, dimensions=operand.dimensions[:by_column]))
                self.flush(cx)


def _is_strided(array: Operand) -> bool:
    return array.address is not None and (array.rank == 1 or contiguity(array) == TRUE)
