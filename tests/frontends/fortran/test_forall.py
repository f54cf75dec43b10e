"""A FORALL copies the array that it assigns only if a pass may read what another writes."""

import random
from itertools import product

import pytest

from estimator.ir.nodes import For
from tests.support.fortran_programs import units_of


def copies(write, statements):
    text = "real a(-99:99, -99:99)\ninteger v(9)\n" + "".join(f"forall {s}\n" for s in statements)
    write({"p.f90": f"{text}end\n"})
    body = units_of("p.f90")[0].routines[0].body
    lines = [loop.span.line for loop in body if isinstance(loop, For)]
    return [lines.count(3 + at) > 1 for at in range(len(statements))]


@pytest.mark.parametrize(
    ("statement", "copied"),
    [
        ("(i=k+1:n, j=k+1:n) a(i,j) = a(i,j) - a(i,k)*a(k,j)", False),
        ("(i=k:n, j=k+1:n) a(i,j) = a(i,j) - a(i,k)*a(k,j)", True),
        ("(i=k-1:1:-1) a(i,1) = a(k,1)", False),
        ("(i=2:n:2) a(i,1) = a(i-1,1) + a(i+1,1)", False),
        ("(i=2:n:m) a(i,1) = a(i-1,1)", True),
        ("(i=1:n) a(i,k) = a(i,m)", False),
        ("(i=1:n) a(i,k+1:n) = a(1,1:k)", False),
        ("(i=1:n, j=1:n) a(i,j) = a(j,i)", True),
        ("(i=1:n) a(i,1) = a(v(i),1)", True),
        ("(i=1:n) a(i,1) = a(i,2) + sum(a)", True),
        ("(i=1:n, a(i-1,1) > 0) a(i,1) = a(i,2)", True),
    ],
)
def test_a_copy_is_made_only_when_needed(write, statement, copied):
    assert copies(write, [statement]) == [copied]


def test_no_copy_is_left_out_where_enumeration_finds_a_clash(write):
    draw = random.Random(5)

    def subscripts():
        terms = ("i", "i", "j", "2*i", "-j", "i+j", "k", "k-2*j", "0")
        return ",".join(f"{draw.choice(terms)}+{draw.randrange(4)}" for _ in range(2))

    def clashes(ranges, written, read, k):
        passes = [{"i": i, "j": j, "k": k} for i, j in product(*ranges(k))]
        writers = [eval(written, dict(at)) for at in passes]
        reads = [eval(read, dict(at)) for at in passes]
        return any(
            w == r for (p, w), (q, r) in product(*map(enumerate, (writers, reads))) if p != q
        )

    headers = {
        "i=k+1:k+4, j=1:5:2": lambda k: (range(k + 1, k + 5), range(1, 6, 2)),
        "i=6:2:-2, j=k-3:k": lambda k: (range(6, 1, -2), range(k - 3, k + 1)),
    }
    cases = [(draw.choice(list(headers)), subscripts(), subscripts()) for _ in range(600)]
    # A FORALL must not assign an element twice.
    cases = [(h, w, r) for h, w, r in cases if not clashes(headers[h], w, w, 0)]
    copied = copies(write, [f"({h}) a({written}) = a({read})" for h, written, read in cases])
    direct = [case for case, copy in zip(cases, copied, strict=True) if not copy]
    assert len(direct) > 30
    for header, written, read in direct:
        assert not any(clashes(headers[header], written, read, k) for k in range(-4, 8)), (
            header,
            written,
            read,
        )
