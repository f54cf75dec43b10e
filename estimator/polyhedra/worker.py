"""The process in which isl and barvinok run, so that a count which runs away can be ended.

Run as a script, it imports nothing of p3t. Each pickled request is a limit in CPU seconds and a
list of `barvinok`'s queries, each as its kind and a tuple; the answer has the pieces of each sum,
as `barvinok.Piece` describes them. Past the limit, the kernel ends the process.
"""

import os
import pickle
import signal
from fractions import Fraction
from functools import reduce
from typing import Any

import islpy

isl: Any = islpy
Tree = tuple[Any, ...]
PARAMETER, INDEX, FLOOR = isl.dim_type.param, isl.dim_type.set, isl.dim_type.div


class Reader:
    """Turns the trees of `affine` into isl's sets and piecewise affine functions."""

    def __init__(self, depth: int, slopes: tuple[int, ...], offsets: Tree, parameters: int) -> None:
        names = ", ".join(f"p{at}" for at in range(parameters))
        indices = ", ".join(f"i{at}" for at in range(depth))
        self.space = f"[{names}] -> {{ [{indices}]"
        self.slopes, self.offsets = slopes, offsets

    def parse(self, form: object) -> Any:
        return isl.PwAff(f"{self.space} -> [({form})] }}")

    def number(self, tree: Tree) -> Any:
        match tree:
            case "index", at:
                return self.parse(f"i{at}")
            case "slope", at:
                return self.parse(self.slopes[at])
            case "sum", offset, *terms:
                constant, *factors = self.offsets[offset]
                total = self.parse(
                    "".join(f"{factor} * p{at} + " for at, factor in enumerate(factors))
                    + str(constant)
                )
                for slope, term in terms:
                    total = total.add(self.number(term).scale_val(_val(self.slopes[slope])))
                return total
            case "min" | "max" as name, a, b:
                return getattr(self.number(a), name)(self.number(b))
            case "select", condition, a, b:
                return self.holds(condition).indicator_function().cond(*map(self.number, (a, b)))
            case name, a, int(slope):
                return self.divide(name, self.number(a), self.slopes[slope])
        return self.holds(tree).indicator_function()

    def divide(self, name: str, a: Any, b: int) -> Any:
        if name in ("shl", "shr"):
            power = 2**b if 0 <= b < 64 else 0
            return a.scale_val(_val(power)) if name == "shl" else self.divide("floordiv", a, power)
        if b == 0:
            return self.parse(0)
        signed = a if b > 0 else a.neg()
        if name in ("div", "mod"):
            quotient = signed.tdiv_q(self.parse(abs(b)))
        else:
            quotient = signed.scale_down_val(_val(abs(b))).floor()
        return quotient if name.endswith("div") else a.sub(quotient.scale_val(_val(b)))

    def domain(self, loops: Tree, conditions: Tree) -> Any:
        domain = isl.Set(self.space + " }")
        for at, trips in enumerate(loops):
            index = self.number(("index", at))
            domain = domain.intersect(index.nonneg_set()).intersect(
                index.lt_set(self.number(trips))
            )
        for condition in conditions:
            domain = domain.intersect(self.holds(condition))
        return domain.coalesce()

    def holds(self, tree: Tree) -> Any:
        match tree:
            case "le0", a:
                return self.number(a).neg().nonneg_set()
            case "eq0", a:
                return self.number(a).zero_set()
            case "not", a:
                return self.holds(a).complement()
            case "and", a, b:
                return self.holds(a).intersect(self.holds(b))
            case "or", a, b:
                return self.holds(a).union(self.holds(b))
            case "sum", offset, (slope, a) if self.slopes[slope] and not any(self.offsets[offset]):
                return self.holds(a)
        return self.number(tree).non_zero_set()


def _val(number: int) -> Any:
    return isl.Val(str(number))


def _fraction(val: Any) -> Fraction:
    return Fraction(str(val))


def _form(aff: Any) -> Tree:
    floors = [(at, aff.get_coefficient_val(FLOOR, at)) for at in range(aff.dim(FLOOR))]
    return (
        _fraction(aff.get_constant_val()),
        [_fraction(aff.get_coefficient_val(PARAMETER, at)) for at in range(aff.dim(PARAMETER))],
        [(_fraction(by), _form(aff.get_div(at))) for at, by in floors if not by.is_zero()],
    )


def _term(term: Any) -> Tree:
    floors = [(at, term.get_exp(FLOOR, at)) for at in range(term.dim(FLOOR))]
    return (
        _fraction(term.get_coefficient_val()),
        [term.get_exp(PARAMETER, at) for at in range(term.dim(PARAMETER))],
        [(power, _form(term.get_div(at))) for at, power in floors if power],
    )


def _piece(domain: Any, terms: list[Any]) -> Tree:
    convex = [
        [(bound.is_equality(), _form(bound.get_aff())) for bound in basic.get_constraints()]
        for basic in domain.coalesce().compute_divs().make_disjoint().get_basic_sets()
    ]
    return convex, [_term(term) for term in terms]


def _weighted_count(domain: Any, factors: list[Any]) -> Any:
    """Each factor is counted as one more index: barvinok's own sums abort on flat domains."""
    if not factors or domain.is_empty():
        return domain.card()
    first, *others = (factor.add_dims(isl.dim_type.in_, 1) for factor in factors)
    wider = domain.add_dims(INDEX, 1)
    index = isl.PwAff.var_on_domain(
        isl.LocalSpace.from_space(wider.space), INDEX, domain.dim(INDEX)
    )
    wider = wider.intersect(index.nonneg_set())
    positive, negative = (wider.intersect(index.lt_set(end)) for end in (first, first.neg()))
    return _weighted_count(positive, others).sub(_weighted_count(negative, others))


def pieces(trees: Tree, slopes: tuple[int, ...], offsets: Tree, with_zero: bool) -> list[Tree]:
    loops, conditions, factors = trees
    reader = Reader(len(loops), slopes, offsets, len(offsets[0]) - 1)
    domain = reader.domain(loops, conditions)
    total = _weighted_count(domain, [*map(reader.number, factors)]).coalesce()
    found = [_piece(where, value.get_terms()) for where, value in total.get_pieces()]
    return [*found, _piece(total.domain().complement(), [])] if with_zero else found


def union(
    nests: Tree, slopes: tuple[int, ...], offsets: Tree, bounds: Tree, counted: bool
) -> list[Tree]:
    names = ", ".join(f"p{at}" for at in range(len(bounds)))
    limits = " and ".join(f"{low} <= p{at} <= {high}" for at, (low, high) in enumerate(bounds))
    context, images = isl.Set(f"[{names}] -> {{ : {limits} }}"), []
    for loops, conditions, position in nests:
        reader = Reader(len(loops), slopes, offsets, len(bounds))
        domain = reader.domain(loops, conditions).intersect_params(context)
        if domain.is_empty():
            continue
        if not counted:
            return [([], [])]
        maps = (isl.Map.from_pw_aff(reader.number(at)) for at in position)
        images.append(domain.apply(reduce(isl.Map.flat_range_product, maps)))
    if not images:
        return []
    total = reduce(isl.Set.union, images).coalesce().card().coalesce()
    return [
        _piece(where.gist_params(context), value.get_terms()) for where, value in total.get_pieces()
    ]


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # barvinok's libraries print to standard output
    pickle.dump(hasattr(isl.Set, "card"), answers)
    answers.flush()
    requests = os.fdopen(0, "rb")
    while requests.peek(1):
        seconds, queries = pickle.load(requests)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        answer = [(union if kind == "Union" else pieces)(*query) for kind, query in queries]
        signal.setitimer(signal.ITIMER_PROF, 0)
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
