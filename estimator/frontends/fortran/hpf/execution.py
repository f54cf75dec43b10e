"""Who runs what: INDEPENDENT loops, ON directives and the kinds of routines."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from estimator.frontends.fortran.hpf import checks, layouts
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.lowering.context import Context
from estimator.frontends.fortran.symbols.scopes import Scope
from estimator.frontends.fortran.symbols.types import Inexpressible
from estimator.frontends.fortran.syntax.tree import STAR, Apply, Line, Name, Range, Term, spelling
from estimator.ir import nodes as ir


def routine_kind(scope: Scope) -> hpf.Extrinsic:
    words = scope.attributes
    pure = "pure" in words or ("elemental" in words and "impure" not in words)
    return "pure" if pure and scope.model != "local" else scope.model


def loop_hints(cx: Context, loop: Line, hints: ir.Hints, concurrent: bool = False) -> ir.Hints:
    """Add what HPF says of a loop. A `concurrent` one is independent without a directive."""
    if concurrent and cx.output.around.dialect:
        hints = replace(hints, independent=True)
    for directive in loop.independent:
        here, said = replace(cx, span=directive.span), directive.items[0]
        new = (*_addresses(here, said.new), *hints.new)
        reduced = (*_addresses(here, said.reduced), *hints.reduced)
        hints = replace(hints, independent=True, new=new, reduced=reduced)
    return hints


def _addresses(cx: Context, variables: Sequence[Name]) -> Iterator[ir.Expr]:
    for variable in variables:
        name, scope = variable.id, cx.scope
        if not (scope.find(name) or scope.implicit_type(name) or scope.reaches("incomplete")):
            raise checks.unknown("variable", name, scope, cx.span)
        with suppress(Inexpressible):  # the statements that use it say so
            yield cx.operand(variable).place


@contextmanager
def at_homes(cx: Context, directives: Sequence[Line]) -> Iterator[None]:
    """What is emitted meanwhile runs where these ON directives say."""
    opened = []
    for directive in directives:
        try:
            cx.emit(_on(replace(cx, span=directive.span), directive.items[0]))
            opened.append(directive.span)
        except Inexpressible as error:
            cx.emit(ir.Unsupported(str(error), directive.span))
    yield
    cx.emit(*(ir.On(None, (), span) for span in reversed(opened)))


def map_arrangements(cx: Context) -> None:
    """An arrangement that ON names stands for a template with one element on each processor."""
    lines = (line for top in cx.scope.statements for line in top.walk())
    homes = (on.items[0] for line in lines for on in (line, *line.homes) if on.kind == hpf.ON)
    named = (checks.find_arrangement(cx.scope, spelling(h.place)) for h in homes if h.processors)
    for symbol in dict.fromkeys(filter(None, named)):
        with suppress(Inexpressible):  # the directive says so
            grid = layouts.storage(cx, symbol)
            blocks = ir.Distribution((ir.Format("block"),) * grid.rank, grid.shape)
            cx.emit(ir.Map(layouts.mapped(grid), blocks, symbol.span))


def _on(cx: Context, home: hpf.Home) -> ir.On:
    place = home.place
    base, given = (place.base, place.args) if isinstance(place, Apply) else (place, None)
    if not isinstance(base, Name):
        raise Inexpressible(f"ON HOME of `{spelling(base) or 'an expression'}`")
    find = checks.arrangement if home.processors else checks.mappable
    symbol = find(cx.scope, base, cx.span)
    subscripts = given or (checks.WHOLE,) * len(symbol.shape)
    checks.check_rank(symbol, len(subscripts), "subscript", cx.span)
    owner = layouts.storage(cx, symbol)
    if any(isinstance(s, Range) and s != checks.WHOLE for s in subscripts):
        message = "a section in an ON directive is taken as its whole dimension"
        cx.warn("hpf-not-modelled", message)
    return ir.On(layouts.mapped(owner), tuple(_subscript(cx, s) for s in subscripts), cx.span)


def _subscript(cx: Context, term: Term) -> ir.Expr | None:
    return None if isinstance(term, Range) or term == STAR else layouts.integer(cx, term)
