import pytest

from estimator.diagnostics import InputError, Span
from estimator.frontends.directives import loop_hints, misplaced, probability
from estimator.ir.nodes import Hints, Workshare

SPAN = Span("a.c", 3)


def at(*texts):
    return [(text, SPAN) for text in texts]


@pytest.mark.parametrize(
    ("text", "hints"),
    [
        ("p3t trips(100)", Hints(trips=100)),
        ("P3T: TRIPS ( 1e6 )", Hints(trips=10**6)),
        ("omp parallel for private(i, j) if(n > (3))", Hints(workshare=Workshare(unread=("if",)))),
        ("OMP PARALLELDO, COLLAPSE(2)", Hints(workshare=Workshare(collapse=2))),
        (
            "omp do schedule(monotonic: dynamic, 4)",
            Hints(workshare=Workshare("dynamic", 4, forks=False)),
        ),
        (
            "omp for simd schedule(guided, n / 2)",
            Hints(None, Workshare("guided", forks=False, unread=("schedule",)), simd=True),
        ),
        ("omp simd reduction(+:s)", Hints(simd=True)),
        ("omp end parallel do", Hints()),
        ("omp parallel private(loop)", Hints()),
        ("acc parallel loop", Hints()),
    ],
)
def test_loop_hints(text, hints):
    assert loop_hints(at(text)) == hints


def test_probability():
    assert (
        probability(at("omp barrier", "p3t prob(.25)")) == probability(at("p3t prob(25%)")) == 0.25
    )
    assert probability(at("omp single")) is None


@pytest.mark.parametrize(
    ("text", "suggestion"),
    [
        ("p3t trip(10)", "trips(100)"),
        ("p3t trips 10", "trips(100)"),
        ("p3t trips(-1)", "trips(100)"),
        ("p3t trips(2.5)", "trips(100)"),
        ("p3t trips(1e999)", "trips(100)"),
        ("p3t probability(0.5)", "prob(0.1)"),
        ("p3t prob(2)", "prob(0.1)"),
        ("p3t", "trips(100)"),
    ],
)
def test_a_malformed_directive_is_refused_with_a_suggestion(text, suggestion):
    with pytest.raises(InputError) as raised:
        loop_hints(at(text))
    (diagnostic,) = raised.value.diagnostics
    assert diagnostic.span == SPAN
    assert suggestion in diagnostic.help


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("p3t trips(3)", ["misplaced-directive"]),
        ("omp task depend(in: x)", ["openmp-not-modelled"]),
        ("omp parallel sections", ["openmp-not-modelled"]),
        ("omp target map(a[0:n])", ["openmp-not-modelled"]),
        ("omp parallel private(", ["openmp-unreadable"]),
        ("omp target data map(a)", []),
        ("omp declare target", []),
        ("omp end sections", []),
        ("omp critical (name)", []),
    ],
)
def test_warnings(text, codes):
    assert [warning.code for warning in misplaced(at(text))] == codes
