"""What the names in a mapping mean, and the faults in it that show without any value."""

from difflib import get_close_matches
from typing import NamedTuple

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.symbols.scopes import Scope, Symbol
from estimator.frontends.fortran.syntax.tree import (
    STAR,
    Apply,
    Literal,
    Name,
    Operation,
    Range,
    Term,
    names,
    parts,
)

WHOLE = Range(None, None)
_ZERO, _ONE = Literal("integer", "0"), Literal("integer", "1")


class Axis(NamedTuple):
    """A subscript of an align target, and the alignee's dimension that runs along it.

    A `Range` is matched from that dimension's lower bound. Any other subscript is an offset.
    """

    dimension: int | None
    subscript: Term
    stride: Term = _ZERO


def fault(code: str, message: str, span: Span, help: str) -> InputError:
    return InputError(Diagnostic(code, message, span, help))


def unknown(what: str, name: str, scope: Scope, span: Span) -> InputError:
    known = [*scope.symbols, *scope.templates, *scope.arrangements]
    near = [other for other in get_close_matches(name, known) if other != name]
    help = f"did you mean `{near[0]}`?" if near else "declare it in this program unit"
    return fault("hpf-unknown-name", f"no {what} named `{name}` is declared here", span, help)


def is_data(symbol: Symbol) -> bool:
    return not (symbol.callable or symbol.formula or {"parameter", "foreign"} & symbol.attributes)


def find_mappable(scope: Scope, name: str) -> Symbol | None:
    """The template or variable of this name."""
    for owner, there in scope.visible(name):
        if symbol := owner.templates.get(there) or owner.symbols.get(there):
            return symbol if is_data(symbol) else None
    return None


def mappable(scope: Scope, name: Name, span: Span) -> Symbol:
    if symbol := find_mappable(scope, name.id):
        return symbol
    raise unknown("array or template", name.id, scope, span)


def find_arrangement(scope: Scope, name: str) -> Symbol | None:
    return next((s.arrangements[n] for s, n in scope.visible(name) if n in s.arrangements), None)


def arrangement(scope: Scope, name: Name, span: Span) -> Symbol:
    if symbol := find_arrangement(scope, name.id):
        return symbol
    raise unknown("arrangement of processors", name.id, scope, span)


def check_rank(symbol: Symbol, count: int, noun: str, span: Span) -> None:
    if (rank := len(symbol.shape)) != count:
        message = f"`{symbol.name}` has rank {rank}, and {count} {noun}{'s' * (count != 1)}"
        raise fault("hpf-rank-mismatch", message, span, f"give one {noun} for each dimension")


def formats_of(symbol: Symbol, how: hpf.Distribute) -> tuple[hpf.Format, ...]:
    return how.formats or (hpf.Format("block"),) * len(symbol.shape)


def spread(formats: tuple[hpf.Format, ...]) -> int:
    """The rank of the arrangement that these formats need."""
    return sum(format.kind != "*" for format in formats)


def check(scope: Scope, symbol: Symbol, how: hpf.Mapping, span: Span) -> None:
    if isinstance(how, hpf.Align):
        axes(symbol, how, mappable(scope, how.target, span), span)
        return
    if how.transcribes and "dummy" not in symbol.attributes:
        message = f"`*` takes an actual argument's distribution, and `{symbol.name}` is no dummy"
        raise fault("bad-directive", message, span, "give its formats, as in `(BLOCK, *)`")
    formats = formats_of(symbol, how)
    check_rank(symbol, len(formats), "format", span)
    rank = len(how.section) if how.section else None
    if how.onto:
        onto = arrangement(scope, how.onto, span)
        check_rank(onto, rank or len(onto.shape), "subscript", span)
        rank = sum(isinstance(subscript, Range) for subscript in how.section or onto.shape)
    if rank not in (None, spread(formats)) and not how.transcribes:
        message = (
            f"`{symbol.name}` is distributed in {spread(formats)} of its dimensions,"
            f" onto processors of rank {rank}"
        )
        help = "give the arrangement one dimension for each format that is not `*`"
        raise fault("hpf-rank-mismatch", message, span, help)


def check_names(scope: Scope, terms: object, span: Span) -> None:
    """A specification expression cannot bring in a variable by implicit typing."""
    functions = names(tuple(part.base for part in parts(terms) if isinstance(part, Apply)))
    for name in sorted(names(terms) - functions):
        if not scope.find(name) and not scope.reaches("incomplete"):
            raise unknown("constant or variable", name, scope, span)


def axes(alignee: Symbol, how: hpf.Align, target: Symbol, span: Span) -> list[Axis]:
    source = how.source or (WHOLE,) * len(alignee.shape)
    subscripts = how.subscripts or (WHOLE,) * len(target.shape)
    check_rank(alignee, len(source), "align source", span)
    check_rank(target, len(subscripts), "subscript", span)
    if not all(isinstance(entry, Name) or entry in (WHOLE, STAR) for entry in source):
        raise _bad_alignment("an align source is a name, `:` or `*`", span)
    colons = [at for at, entry in enumerate(source) if entry == WHOLE]
    triplets = sum(isinstance(subscript, Range) for subscript in subscripts)
    if len(colons) != triplets:
        message = (
            f"`{alignee.name}` is aligned by `:` in {len(colons)} of its dimensions,"
            f" and `{target.name}` in {triplets}"
        )
        help = "pair each `:` with a triplet, or name the dimensions, as in `a(i,*) WITH t(i)`"
        raise fault("hpf-rank-mismatch", message, span, help)
    dummies = [entry for entry in source if isinstance(entry, Name)]
    for dummy in dummies:
        if dummies.count(dummy) > 1 or list(parts(subscripts)).count(dummy) > 1:
            raise _bad_alignment(f"the align dummy `{dummy.id}` is used twice", span)
    found = []
    for subscript in subscripts:
        used = [dummy for dummy in dummies if dummy.id in names(subscript)]
        if not used:
            found.append(Axis(colons.pop(0) if isinstance(subscript, Range) else None, subscript))
        elif len(used) == 1 and (line := _linear(subscript, used[0])):
            found.append(Axis(source.index(used[0]), *line))
        else:
            message = f"the subscript with `{used[0].id}` is not linear in one align dummy"
            raise _bad_alignment(message, span)
    return found


def _bad_alignment(message: str, span: Span) -> InputError:
    help = "use each dummy once, in the form of `ALIGN a(i,j) WITH t(2*j+1, i)`"
    return fault("hpf-bad-alignment", message, span, help)


def _linear(term: Term, dummy: Name) -> tuple[Term, Term] | None:
    """The offset and stride of a term that mentions the dummy once."""
    if term == dummy:
        return _ZERO, _ONE
    if not isinstance(term, Operation) or term.operator not in ("+", "-", "*", "()"):
        return None
    operator, operands = term.operator, term.operands
    inner = next(operand for operand in operands if dummy.id in names(operand))
    if (line := _linear(inner, dummy)) is None:
        return None
    offsets = (line[0] if operand is inner else operand for operand in operands)
    strides = (line[1] if o is inner else o if operator == "*" else _ZERO for o in operands)
    return Operation(operator, tuple(offsets)), Operation(operator, tuple(strides))


def chain(symbol: Symbol) -> list[Symbol]:
    """A symbol, what its declarations align it with, and so on to the ultimate target."""
    found = [symbol]
    while (said := found[-1].mapping) and isinstance(said.how, hpf.Align):
        target = mappable(found[-1].scope, said.how.target, said.span)
        if target in found:
            cycle = " with ".join(f"`{s.name}`" for s in (*found[found.index(target) :], target))
            help = "distribute one of them, and align the others with it"
            raise fault("hpf-alignment-cycle", f"this aligns {cycle}", said.span, help)
        found.append(target)
    return found
