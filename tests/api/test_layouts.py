"""The search for distributions, with made-up times in place of estimates."""

from math import inf, prod

import pytest

from estimator import Distribution
from estimator.api.advising import layouts
from estimator.api.advising.groups import groups
from estimator.api.advising.search import Search


def written(name, extents, formats, grid, line=1):
    return Distribution(
        name=name,
        file="a.f90",
        line=line,
        extents=extents,
        formats=tuple(formats.split()),
        grid=grid,
        dynamic=False,
    )


def uniform(extents, processors):
    return [layouts.text("a", one) for one in layouts.uniform(extents, processors)]


def search(arrays, processors, time_of, budget=1000, time=100.0):
    tried = []

    def timed(plan):
        tried.append([layouts.text(name, layout) for (name, _), layout in plan.items()])
        return time_of(tried[-1])

    return Search(arrays, processors, time, timed).run(budget), tried


def test_each_format_is_tried_over_each_dimension_and_pair():
    assert set(uniform((1000, 1000), 16)) == {
        text.replace("F", form)
        for form in ("BLOCK", "CYCLIC", "CYCLIC(8)")
        for text in ("a(F,*) ONTO (16)", "a(*,F) ONTO (16)", "a(F,F) ONTO (4,4)")
    }


def test_a_grid_follows_the_shape_of_its_array():
    assert "a(BLOCK,BLOCK) ONTO (16,4)" in uniform((4000, 1000), 64)
    assert "a(*,BLOCK,BLOCK,BLOCK) ONTO (2,2,2)" in uniform((5, 64, 64, 64), 8)
    assert all(text.startswith("a(*,") for text in uniform((5, 64, 64, 64), 4))
    assert not any("*" in text for text in uniform((100, 100), 256))
    assert all("*" in text for text in uniform((100, 100), 7))


@pytest.mark.parametrize("processors", [2, 7, 12, 64, 4096])
@pytest.mark.parametrize("extents", [(3,), (0, 5), (1000, 30), (5, 64, 64, 64)])
def test_every_layout_uses_every_processor(extents, processors):
    starts = list(layouts.uniform(extents, processors))
    assert starts
    for start in starts:
        for layout in (start, *layouts.neighbours(start, extents)):
            assert prod(axis.processors for axis in layout) == processors


def test_an_override_is_known_by_its_name_and_rank():
    assert layouts.key_of_text(" U (CYCLIC(4), *) onto (2,2,2)") == ("u", 2)


def test_like_arrays_move_together_before_they_move_apart():
    arrays = [
        *(written("t", (64, 64), "* BLOCK", (4,), line) for line in range(1, 30)),
        written("u", (64, 64), "BLOCK *", (4,)),
        written("halo", (66, 66), "* BLOCK", (4,)),
        written("x", (64,), "BLOCK", (4,)),
    ]
    names = [" ".join(one.name for one in group) for group in groups(arrays)]
    assert names == ["halo t u", "x", "halo", "t u", "t", "u"]


def test_the_search_climbs_to_a_grid_and_formats_that_it_does_not_start_from():
    times = {
        "a(BLOCK,BLOCK) ONTO (8,8)": 50,
        "a(BLOCK,BLOCK) ONTO (4,16)": 40,
        "a(BLOCK,BLOCK) ONTO (2,32)": 30,
        "a(BLOCK,CYCLIC(64)) ONTO (2,32)": 20,
    }
    array = written("a", (9000, 9000), "* BLOCK", (64,))
    complete, tried = search([array], 64, lambda texts: times.get(texts[0], inf))
    assert complete
    assert ["a(BLOCK,CYCLIC(64)) ONTO (2,32)"] in tried
    assert ["a(*,BLOCK) ONTO (64)"] not in tried
    assert len(tried) == len(set(map(tuple, tried)))


def test_a_group_builds_on_the_best_of_those_before_it():
    arrays = [written("a", (900, 900), "* BLOCK", (4,)), written("x", (900,), "BLOCK", (4,))]
    good = ["a(*,CYCLIC) ONTO (4)", "x(CYCLIC) ONTO (4)"]
    _, tried = search(arrays, 4, lambda texts: 100 - 10 * len({*texts} & {*good}))
    assert good in tried


def test_the_budget_stops_the_search():
    complete, tried = search([written("a", (900, 900), "* BLOCK", (4,))], 4, lambda _: 1, budget=3)
    assert (complete, len(tried)) == (False, 3)
