"""Turn backward jumps into loops, so that every GOTO that remains goes forward.

A label that is jumped back to opens an endless loop, which runs to the last statement that holds
such a jump. The jump now goes to the end of the loop's body, and falling off the end leaves the
loop. Inner blocks and later labels are done first, so overlapping regions nest. Where the label is
inside a statement, the jump also sets a flag, and the next pass starts by going forward to it.

The bodies of `After` expressions are left alone: no jump enters or leaves one.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from estimator.ir.nodes import (
    INT,
    Address,
    Body,
    Const,
    For,
    Goto,
    If,
    Label,
    Load,
    On,
    Stmt,
    Store,
    Variable,
    While,
)

_NO, _YES = Const(0, INT), Const(1, INT)


def structure(body: Body) -> Body:
    """The same routine with forward jumps only, and without labels that nothing jumps to."""
    seen: set[str] = set()
    backward = False
    for statement in _walk(body):
        if isinstance(statement, Label):
            seen.add(statement.name)
        elif isinstance(statement, Goto) and statement.label in seen:
            backward = True
    if backward:
        loops = _Loops()
        body = loops.block(body)
        body = (*loops.cleared, *body)
    return _prune(body, _targets(body)) if seen else body


def _arms(statement: Stmt) -> tuple[Body, ...]:
    match statement:
        case If():
            return statement.then, statement.otherwise
        case While():
            return statement.body, statement.step
        case For():
            return (statement.body,)
    return ()


def _map_arms(statement: Stmt, change: Callable[[Body], Body]) -> Stmt:
    """Rebuild a statement, changing its arms in source order."""
    match statement:
        case If(_, then, otherwise):
            return replace(statement, then=change(then), otherwise=change(otherwise))
        case While(_, body, step):
            return replace(statement, body=change(body), step=change(step))
        case For():
            return replace(statement, body=change(statement.body))
    return statement


def _walk(body: Body) -> Iterator[Stmt]:
    pending = list(reversed(body))
    while pending:
        statement = pending.pop()
        yield statement
        for arm in reversed(_arms(statement)):
            pending.extend(reversed(arm))


def _targets(body: Body) -> set[str]:
    return {statement.label for statement in _walk(body) if isinstance(statement, Goto)}


def _open_homes(body: Iterable[Stmt]) -> int:
    return sum(1 if statement.home else -1 for statement in body if isinstance(statement, On))


def _prune(body: Body, used: set[str]) -> Body:
    return tuple(
        _map_arms(statement, lambda arm: _prune(arm, used))
        for statement in body
        if not isinstance(statement, Label) or statement.name in used
    )


def _jumped_back_to(statement: Stmt, later: set[str]) -> list[Label]:
    """The labels in a statement that a later part of it, or one of `later`, jumps to."""
    targets = set(later)
    found = []
    for inner in reversed(list(_walk((statement,)))):
        if isinstance(inner, Goto):
            targets.add(inner.label)
        elif isinstance(inner, Label) and inner.name in targets:
            found.append(inner)
    return found[::-1]


def _redirect(body: Body, again: str, flags: Mapping[str, Address], passed: set[str]) -> Body:
    """Send to `again` the jumps to `passed` labels, which the flagged ones join once passed."""
    result: list[Stmt] = []
    for statement in body:
        match statement:
            case Goto(label, span) if label in passed:
                if label in flags:
                    result.append(Store(flags[label], _YES, span))
                result.append(Goto(again, span))
            case Label(name) if name in flags:
                passed.add(name)
                result.append(statement)
            case _:
                result.append(_map_arms(statement, lambda b: _redirect(b, again, flags, passed)))
    return tuple(result)


class _Loops:
    def __init__(self) -> None:
        self.made = 0
        self.cleared: list[Stmt] = []  # flags are zero except between a jump and its dispatch

    def block(self, body: Body) -> Body:
        rest: list[tuple[Stmt, set[str]]] = []  # what follows, last first, with its jumps' targets
        later: set[str] = set()
        for original in reversed(body):
            statement = _map_arms(original, self.block)
            done: Body = (statement,)
            if labels := _jumped_back_to(statement, later):
                names = {label.name for label in labels}
                last = next((at for at, (_, to) in enumerate(rest) if to & names), len(rest))
                while last and _open_homes(s for s, _ in rest[last:]) > 0:
                    last -= 1  # an `On` and its end stay in one body
                done = self.loop(statement, tuple(s for s, _ in reversed(rest[last:])), labels)
                del rest[last:]
            for made in reversed(done):
                rest.append((made, _targets((made,))))
                later |= rest[-1][1]
        return tuple(statement for statement, _ in reversed(rest))

    def loop(self, first: Stmt, region: Body, labels: list[Label]) -> Body:
        self.made += 1
        span = labels[0].span
        again, after = (f"{labels[0].name}.{word}{self.made}" for word in ("again", "after"))
        before: Body = ()
        if isinstance(first, Label):
            before, body = (first,), _redirect(region, again, {}, {first.name})
        else:
            flags = {
                label.name: Address(Variable(f"{label.name}.flag{self.made}", "", INT.size))
                for label in labels
            }
            self.cleared += [Store(flag, _NO, span) for flag in flags.values()]
            dispatch = [
                If(Load(flag, INT), (Store(flag, _NO, span), Goto(name, span)), (), span)
                for name, flag in flags.items()
            ]
            body = (*dispatch, *_redirect((first, *region), again, flags, set()))
        always = isinstance(body[-1], Goto) and body[-1].label == again
        body = body[:-1] if always else (*body, Goto(after, span))
        return (*before, While(_YES, (*body, Label(again, span)), (), span), Label(after, span))
