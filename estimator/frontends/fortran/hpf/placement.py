"""Join INDEPENDENT and ON to the statements that they govern, and weed out misplaced directives.

INDEPENDENT moves into the `Line` of its loop. ON becomes a construct, with a body.
"""

from collections.abc import Iterator
from dataclasses import replace

from estimator.diagnostics import Diagnostic, InputError
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.syntax.nesting import MAX_DEPTH, UNITS, syntax_error
from estimator.frontends.fortran.syntax.tree import Line, Name, Node, names

_DECLARES = {*UNITS, "Block"}
_RUNS = {"Do", "If_Then_Stmt", "Else_If_Stmt", "Else", "Case_Stmt", "Type_Guard_Stmt", "Block"}
_RUNS |= {"Associate_Stmt", "Program", "Subroutine_Stmt", "Function_Stmt", "Separate_Procedure"}
_MASKED = {"Where_Construct_Stmt", "Masked_Elsewhere_Stmt"}


def place(file: Line) -> list[Diagnostic]:
    """Rearrange a file's statements. Gives the warnings."""
    return list(_place(file, masked=False))


def not_modelled(what: str, line: Line) -> Diagnostic:
    return Diagnostic("hpf-not-modelled", f"{what} is not modelled; it is passed over", line.span)


def _misplaced(line: Line, message: str, help: str) -> Diagnostic:
    return Diagnostic("misplaced-directive", f"{message}; it is passed over", line.span, help)


def _place(parent: Line, masked: bool) -> Iterator[Diagnostic]:
    masked = masked or parent.kind in _MASKED
    for inner in (*parent.body, *parent.arms):
        yield from _place(inner, masked)
    kept: list[Line] = []  # last first
    for line in reversed(parent.body):
        if line.kind not in hpf.KINDS:
            kept.append(line)
        elif line.kind == hpf.INDEPENDENT:
            yield from _mark(line, next((k for k in reversed(kept) if k.kind != hpf.ON), None))
        elif line.kind == hpf.SPECIFICATION:
            yield from _specification(line, parent)
            kept += [line] * (parent.kind in _DECLARES)
        elif parent.kind in _RUNS and not masked:
            kept.append(line)
        else:
            yield _misplaced(line, "nothing can run here", "put it among executable statements")
    parent.body = _enclosed(kept)


def _specification(line: Line, parent: Line) -> Iterator[Diagnostic]:
    unmodelled = [item for item in line.items if isinstance(item, hpf.Unmodelled)]
    yield from (not_modelled(item.what, line) for item in unmodelled)
    if parent.kind in _DECLARES or len(unmodelled) == len(line.items):
        return
    if parent.kind == "Derived_Type_Stmt":
        yield not_modelled("the mapping of a component", line)
    else:
        help = "put it among the declarations of a program unit"
        yield _misplaced(line, "this directive declares something, and cannot stand here", help)


def _enclosed(backwards: list[Line]) -> list[Line]:
    """The statements in their order, with each ON holding those that it governs."""
    done: list[Line] = []
    for line in backwards:
        if line.kind == hpf.ON:
            _enclose(line, done)
            _check_depth(line)
        done.append(line)
    if stray := next((line for line in done if line.kind == hpf.END_ON), None):
        raise _unmatched(stray, "this END ON ends nothing", "end its ON directive with BEGIN")
    return done[::-1]


def _enclose(on: Line, following: list[Line]) -> None:
    if on.items[0].begins:
        while following and following[-1].kind != hpf.END_ON:
            on.body.append(following.pop())
        if not following:
            raise _unmatched(on, "this ON block has no END ON", "end it in the same construct")
        following.pop()
    elif following and following[-1].kind != hpf.END_ON:
        on.body = [following.pop()]
        on.label, on.body[0].label = on.body[0].label, None  # a jump must not skip the ON
    else:
        raise _unmatched(on, "no statement follows this ON", "put it just above a statement")


def _check_depth(on: Line) -> None:
    level = [on]
    for _ in range(MAX_DEPTH):
        level = [inner for line in level for inner in (*line.body, *line.arms)]
    if level:
        raise syntax_error(f"constructs nest more than {MAX_DEPTH} deep", on.span)


def _unmatched(line: Line, message: str, help: str) -> InputError:
    return InputError(Diagnostic("bad-directive", message, line.span, help))


def _indices(line: Line) -> set[str]:
    """The variables of a counted DO, a DO CONCURRENT or a FORALL."""
    match line.kind, line.items:
        case "Do", (Node(_, (_, (Name(counter), _), *_)),):
            return {counter}
        case ("Do", (Node(_, (None, None, _, header)),)) | ("Forall_Construct_Stmt", (*_, header)):
            return {triplet.items[0].id for triplet in header.items[0]}
    return set()


def _mark(directive: Line, loop: Line | None) -> Iterator[Diagnostic]:
    if loop is None or not _indices(loop):
        message = "INDEPENDENT applies to a counted DO or a FORALL, and none follows"
        yield _misplaced(directive, message, "put it just above the loop")
        return
    said: hpf.Independent = directive.items[0]
    wanted = names(said.indices)
    picked = [inner for inner in loop.walk() if _indices(inner) & wanted] if wanted else [loop]
    for name in sorted(wanted.difference(*map(_indices, picked))):
        message = f"INDEPENDENT names `{name}`, and no loop of this nest runs over that"
        yield _misplaced(directive, message, "name only the variables of the loops below")
    outermost = _outermost(loop, picked)
    for inner in picked:
        # As in standard HPF, a reduction is named once, by the outermost loop.
        own = said if any(inner is top for top in outermost) else replace(said, reduced=())
        inner.independent += (Line(directive.kind, (own,), directive.span),)
    if said.home:
        for inner in _innermost(loop, names(said.home.place)) or [loop]:
            inner.homes = (Line(hpf.ON, (said.home,), directive.span), *inner.homes)


def _outermost(line: Line, among: list[Line]) -> list[Line]:
    if any(line is one for one in among):
        return [line]
    return [found for inner in (*line.body, *line.arms) for found in _outermost(inner, among)]


def _innermost(line: Line, mentioned: set[str]) -> list[Line]:
    below = [found for inner in (*line.body, *line.arms) for found in _innermost(inner, mentioned)]
    return below or [line] * bool(_indices(line) & mentioned)
