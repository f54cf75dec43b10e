"""Model programs of size `n`. The first four are twins of those in tests/hpf/programs."""

from functools import reduce

from tests.support.hpf_model import (
    Align,
    Arithmetic,
    Assign,
    Distribute,
    Do,
    Forall,
    Intrinsic,
    Program,
    Ref,
    Routine,
    Variable,
)


def _at(name, *subscripts):
    return Ref(name, subscripts)


def _sum(*terms):
    return reduce(lambda left, right: Arithmetic("+", left, right), terms)


def _less_product(target, left, right):
    return Assign(
        target, Arithmetic("-", _at(target.name, *target.subscripts), _times(left, right))
    )


def _times(left, right):
    return Arithmetic("*", left, right)


def _squares(names, size=8):
    return tuple(Variable(name, ("1:n", "1:n"), size) for name in names)


def _program(n, grid, variables, mappings, *body):
    ranks = reduce(int.__mul__, grid)
    return Program(ranks, {"p": grid}, {"n": n}, Routine("sample", variables, mappings, body))


def jacobi(n, steps=1):
    inner = "2:n-1"
    around = [("i-1", "j"), ("i+1", "j"), ("i", "j-1"), ("i", "j+1")]
    relax = Assign(_at("v", "i", "j"), _times(0.25, _sum(*(Ref("u", at) for at in around))))
    sweep = Do("j", inner, (Do("i", inner, (relax,)),), independent=True)
    copy = Assign(_at("u", inner, inner), _at("v", inner, inner))
    mappings = Distribute("u", ("BLOCK", "BLOCK"), "p"), Align("v", "u", ("i1", "i2"))
    return _program(n, (2, 2), _squares("uv"), mappings, Do("step", f"1:{steps}", (sweep, copy)))


def lu(n, columns="CYCLIC"):
    rest = "k+1:n"
    scale = Assign(_at("a", rest, "k"), Arithmetic("/", _at("a", rest, "k"), _at("a", "k", "k")))
    update = _less_product(_at("a", "i", "j"), _at("a", "i", "k"), _at("a", "k", "j"))
    loop = Do("k", "1:n-1", (scale, Forall({"i": rest, "j": rest}, update)))
    return _program(n, (4,), _squares("a"), (Distribute("a", ("*", columns), "p"),), loop)


def adi(n, steps=1):
    by_columns, by_rows = Distribute("x", ("*", "BLOCK"), "p"), Distribute("x", ("BLOCK", "*"), "p")
    down = Do("i", "2:n", (_less_product(_at("x", "i", "j"), 0.5, _at("x", "i-1", "j")),))
    across = _less_product(_at("x", ":", "j"), 0.5, _at("x", ":", "j-1"))
    step = Do("j", "1:n", (down,)), by_rows, Do("j", "2:n", (across,)), by_columns
    return _program(n, (4,), _squares("x", 4), (by_columns,), Do("step", f"1:{steps}", step))


def staggered(n):
    fine = ("1:2*n+1",)
    variables = Variable("t", fine, 0), Variable("fine", fine), Variable("coarse", ("1:n",))
    mappings = (
        Distribute("t", ("CYCLIC(8)",), "p"),
        Align("fine", "t", ("i1",)),
        Align("coarse", "t", ("2*i1",)),
    )
    three = _sum(_at("fine", "2*i-1"), _at("fine", "2*i"), _at("fine", "2*i+1"))
    loop = Do("i", "1:n", (Assign(_at("coarse", "i"), three),))
    return _program(n, (3,), variables, mappings, loop)


def shifts(n):
    ring = _sum(*(Intrinsic("cshift", (_at("a"),), (by, "2")) for by in ("1", "-1")))
    mappings = Distribute("a", ("*", "BLOCK"), "p"), Align("b", "a", ("i1", "i2"))
    return _program(n, (3,), _squares("ab"), mappings, Assign(_at("b"), ring))


def transpose(n):
    symmetric = _sum(_at("a"), Intrinsic("transpose", (_at("a"),)))
    mappings = Distribute("a", ("BLOCK", "*"), "p"), Align("b", "a", ("i1", "i2"))
    return _program(n, (2,), _squares("ab"), mappings, Assign(_at("b"), symmetric))
