"""A counted loop of the source as its counter, bounds and body, whether it is a DO or a `for`."""

from typing import NamedTuple

from estimator.ir import nodes as ir
from estimator.skeleton.nodes import Region


class Header(NamedTuple):
    """`counter` is an address. The `bounds` of a `for` leave out its start, set just before it."""

    counter: ir.Expr
    bounds: tuple[ir.Expr, ...]
    body: ir.Body


def header_of(loop: object) -> Header | None:
    match loop:
        case ir.For(implicit=False):
            return Header(loop.counter.address, (loop.first, loop.last, loop.step), loop.body)
        case ir.While(step=(ir.Store(address=ir.Address() as counter) as step,), test_first=True):
            return Header(counter, (loop.condition, step.value), loop.body)
    return None


def variable_name(address: ir.Expr) -> str:
    match address:
        case ir.Address(of=ir.Variable(name=name)) | ir.Field(name=name):
            return name
        case ir.Load():
            return variable_name(address.address)
    return ""


def counter_name(region: Region | None) -> str:
    """Empty if the loop has no counter of the user's."""
    header = header_of(region.source) if region else None
    return variable_name(header.counter) if header else ""
