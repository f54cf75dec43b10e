"""Structured programs must do what their originals do under a flat, jump-anywhere interpreter."""

import random

import pytest

from estimator.diagnostics import Span
from estimator.ir import nodes as ir
from estimator.ir.printer import show
from estimator.ir.structure import structure

HERE = Span("a.c", 1)
COIN = ir.Call("coin", (), ir.INT, HERE)


def random_body(rng, unplaced, names, depth=0):
    body = []
    for _ in range(rng.randint(0, 3) if depth else 8):
        kind = rng.choice(["say", "label", "goto", "if", "while"][: 5 if depth < 3 else 3])
        if kind == "label" and unplaced:
            body.append(ir.Label(unplaced.pop(), HERE))
        elif kind == "goto":
            jump = ir.Goto(rng.choice(names), HERE)
            body.append(jump if rng.random() < 0.2 else ir.If(COIN, (jump,), (), HERE))
        elif kind in ("if", "while"):
            arms = [random_body(rng, unplaced, names, depth + 1) for _ in range(2)]
            body.append((ir.If if kind == "if" else ir.While)(COIN, *arms, HERE))
        body.append(ir.Evaluate(ir.Const(rng.random(), ir.DOUBLE), HERE))
    return tuple(body)


def flatten(body):
    for statement in body:
        top, other, end = object(), object(), object()
        match statement:
            case ir.If(condition, then, otherwise):
                yield from [("unless", condition, other), *flatten(then), ("jump", end)]
                yield from [ir.Label(other, HERE), *flatten(otherwise), ir.Label(end, HERE)]
            case ir.While(condition, inner, step):
                yield from [ir.Label(top, HERE), ("unless", condition, end), *flatten(inner + step)]
                yield from [("jump", top), ir.Label(end, HERE)]
            case _:
                yield statement


def places(code):
    return {step.name: at for at, step in enumerate(code) if isinstance(step, ir.Label)}


def run(body, seed):
    code, rng = list(flatten(body)), random.Random(seed)
    labels, said, flags, at = places(code), [], {}, 0
    while at < len(code) and len(said) < 200:
        match code[at]:
            case ir.Goto(label) | ("jump", label):
                at = labels[label]
            case ("unless", ir.Call(), label) if rng.random() < 0.5:
                at = labels[label]
            case ("unless", ir.Load(address), label) if not flags[address]:
                at = labels[label]
            case ir.Store(address, value):
                flags[address] = value.value
            case ir.Evaluate(value):
                said.append(value.value)
        at += 1
    return said


@pytest.mark.parametrize("batch", range(4))
def test_random_jumps_keep_their_meaning_and_go_forward(batch):
    for seed in range(batch * 75, batch * 75 + 75):
        rng, names = random.Random(seed), list("abcde")
        unplaced = list(names)
        body = random_body(rng, unplaced, names)
        body += tuple(ir.Label(name, HERE) for name in unplaced)
        result = structure(body)
        code = list(flatten(result))
        labels = places(code)
        jumps = [(at, step.label) for at, step in enumerate(code) if isinstance(step, ir.Goto)]
        assert all(labels[label] > at for at, label in jumps)
        assert {name for name in labels if isinstance(name, str)} == {to for _, to in jumps}
        assert all(run(result, coins) == run(body, coins) for coins in range(4)), seed


def test_a_backward_jump_becomes_a_loop_at_its_label():
    label = ir.Label("10", Span("a.f", 7))
    body = structure((label, ir.If(COIN, (ir.Goto("10", HERE),), (), HERE)))
    assert body[0].span == label.span
    assert show(ir.Unit("a.f", (ir.Routine("f_", "f", (), body, HERE),))).splitlines() == [
        "routine f_():",
        "  while 1:",
        "    if call coin():",
        "      goto 10.again1",
        "    goto 10.after1",
        "    label 10.again1",
        "  label 10.after1",
    ]
