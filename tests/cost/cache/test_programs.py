"""Ways in which programs reach memory, from source to misses, against closed forms."""

import pytest

from estimator import estimate

WALK = """
#include <stdlib.h>
struct point { double x, y, z, w; };
double sum;
void add(double *from) { sum += *from; }
int main(void) {
  struct point *p = malloc(100000 * sizeof *p), one = {0};
  for (int i = 0; i < 100000; i++) { BODY; }
}
"""
GATHER = """
      program p
      real*8 x(1000), big(4000000), s
      integer at(4000)
      common /all/ x, big
      read *, at
      do k = 1, 1000
        do i = 1, 100
          s = s + {array}(at(i))
        end do
      end do
      end
"""


@pytest.mark.parametrize(
    ("body", "name", "written"),
    [
        ("sum += p->y; p++", "p", False),
        ("struct point *q = &p[i]; q->x = 1", "q", True),
        ("add(&p[i].z)", "from", False),
        ("one = p[i]", "p", False),
        ("p[i] = one", "p", True),
    ],
)
def test_a_pointer_that_moves_is_traffic_without_a_subscript(tmp_path, body, name, written):
    (file := tmp_path / "k.c").write_text(WALK)
    (array,) = estimate(file, machine="milan", defines={"BODY": body}).totals.arrays
    assert array.name == name
    assert array.cache_misses["L1"] == pytest.approx(50_000, rel=0.001)
    assert array.write_backs["L1"] == pytest.approx(50_000 * written, rel=0.02)


@pytest.mark.parametrize(("array", "misses"), [("x", 125), ("big", 100_000)])
def test_an_indirect_access_stays_in_its_array_of_a_common_block(tmp_path, array, misses):
    (file := tmp_path / "k.f").write_text(GATHER.format(array=array))
    result = estimate(file, machine="milan")
    found = {one.name: one.cache_misses["L1"] for one in result.totals.arrays}
    assert found[array] == pytest.approx(misses, rel=0.01)
    assert [one.code for one in result.assumptions] == ["indirect-access"]
