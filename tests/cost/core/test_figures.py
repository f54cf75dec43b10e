"""Every figure that describes a processor has a part in some prediction."""

from dataclasses import replace

import pytest

from estimator.evaluate.options import Options
from estimator.evaluate.program import evaluate
from estimator.frontends.c.reader import read
from estimator.frontends.source import Source
from estimator.machine import loading, processor
from estimator.machine.schema import Machine
from estimator.machine.units import Bandwidth, Duration
from estimator.network.timing import predict

PROGRAM = """
#include <math.h>
#include <stdlib.h>
enum { N = 256, FAR = 40000000 };
double x[2 * N], y[N], z[N], s, far[FAR];
float f[N];
int at[FAR], k[N], n = N;
double long_routine(double v) {
  for (int i = 0; i < 3; i++) v = v * v + s * (v - s) / (v + 2) - (s + v) * (v + 3) * (s - 4) * v;
  return v * (v + s) * (v - s);
}
#define LOOP(body) for (int r = 0; r < 999; r++) for (int i = 1; i < N - 3; i++) { body; }
void kernels(double *a, double *b, int *p, int *q) {
  double t = s;
  LOOP(z[i] = x[i] * s + y[i])
  LOOP(z[i] = x[i] + y[i] + z[i] + x[i + 9] + s)
  LOOP(z[i] = x[i] * y[i] * z[i] * x[i + 9] * s)
  LOOP(a[i] = b[i] * t)
  LOOP(t += x[i])
  LOOP(t *= x[i])
  LOOP(t = t * s + x[i])
  LOOP(t = x[i] / t)
  LOOP(t = sqrt(t))
  LOOP(a[0] += t; b[i] = t)
  LOOP(p[0] += 3; q[i] = i)
  LOOP(z[i] = x[i] / y[i])
  LOOP(z[i] = x[i] / s)
  LOOP(f[i] = 1 / f[i])
  LOOP(k[i] = n / k[i])
  LOOP(k[i] = ((k[i] + n) ^ 5) - (k[i] >> 3))
  LOOP(z[i] = sqrt(x[i]))
  LOOP(z[i] = erf(x[i]) + exp(x[i]))
  LOOP(z[i] = long_routine(x[i]))
  LOOP(z[i] = s * x[N - i])
  LOOP(z[i] = s * x[2 * i] * s + s)
  LOOP(z[i] = x[i] > y[i] ? s : t)
  LOOP(if (x[i] > s) z[i] = s * y[i])
  LOOP(z[i] = x[at[i]]; t += x[(int)t])
  for (int r = 0; r < N; r++)
    for (int i = 0; i < r; i++) z[i] += x[r];
  for (int r = 0; r < 999; r++)
#pragma omp simd
    for (int i = 0; i < N; i++) t += x[i] * y[i];
  for (int i = 0; i < FAR; i++) far[i] = rand(), at[i] = rand();
  for (int i = 0; i < FAR; i++) far[i] *= 2;
  for (int i = 0; i < FAR; i += 1024) far[i] *= 2;
  for (int r = 0; r < 9; r++)
    for (int i = 0; i < 60000; i++) far[i] *= 2;
  LOOP(double sum = 0; for (int j = 0; j < 9; j++) sum += x[i + j]; z[i] = sum)
  LOOP(for (int j = 0; j < 3; j++) t += x[i + j])
  for (int i = 0; i < FAR; i++) t += far[at[i]];
  for (int i = 0, next = 0; i < FAR; i++) next = at[next], t += next;
  s = t;
}
int main(void) { kernels(malloc(8 * N), malloc(8 * N), malloc(8 * N), malloc(8 * N)); }
"""
MACHINE = """
format_version: 1
extends: generic
core: {overlap: 0.5, window: 100, loop_turn: 1 cycles, loop_start: 1 cycles, call: 4 cycles,
       branch_miss: 9 cycles}
memory: {page_fault: 1 us}
tlb: {miss: 20 cycles}
"""
# Geometry belongs to the model of the caches, and the node's bandwidth to that of threads.
ELSEWHERE = {"line", "ways", "size", "shared_by", "memory.bandwidth"}
SECTIONS = {
    "core": processor.Core,
    "caches.L2": processor.Cache,
    "memory": processor.Memory,
    "tlb": processor.Tlb,
    "optimiser": processor.Optimiser,
    "optimiser.vectorises": processor.Vectorises,
}
KEYS = [
    f"{section}.{key}"
    for section, model in SECTIONS.items()
    for key in model.model_fields
    if ELSEWHERE.isdisjoint([key, f"{section}.{key}"]) and f"{section}.{key}" not in SECTIONS
] + ["caches.L1.latency", "caches.L1.bandwidth"]


@pytest.fixture(scope="module")
def setting(tmp_path_factory):
    folder = tmp_path_factory.mktemp("figures")
    (folder / "a.c").write_text(PROGRAM)
    (folder / "m.yaml").write_text(MACHINE)
    units = read([Source(folder / "a.c")], lambda _: None)
    skeleton = evaluate(units, Options(), lambda _: None)
    machine = loading.load(str(folder / "m.yaml"))

    def seconds(machine: Machine) -> float:
        return predict(skeleton, machine, 1, 1, lambda _: None).program.total

    return machine, seconds, seconds(machine)


def changed(section, path):
    key, _, rest = path.partition(".")
    old = section[key] if type(section) is dict else getattr(section, key)
    new = changed(old, rest) if rest else another(key, old)
    return section | {key: new} if type(section) is dict else section.model_copy(update={key: new})


def another(key, old):
    match old:
        case bool():
            return not old
        case Duration() | Bandwidth():
            return replace(old, amount=old.amount * (9 if type(old) is Duration else 0.1))
        case None if key == "functions":
            return {"exp": Duration(77, True)}
        case None if key == "same_set":
            return {"update": Duration(777, True)}
        case None:
            return 0.3 if key.endswith("pipes") else Duration(77, True)
    if key == "unrolls":
        return 4
    return old // 4 if type(old) is int else old / 4


@pytest.mark.parametrize("key", KEYS)
def test_it_changes_a_time(setting, key):
    machine, seconds, usual = setting
    assert seconds(changed(machine, key)) != usual
