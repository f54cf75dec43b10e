"""Why one estimate of a program is slower or faster than another.

Each time is divided among causes that add up to it. Those that make most of the difference are
named, with the counts behind them, at the line where the slower program loses most to them.
"""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import NamedTuple, TypeVar

from estimator.api.results import Estimate, Figures, Loop, Transfer
from estimator.diagnostics import Diagnostic, Span

_SAME = 1.005  # times closer than this are not told apart
_DIFFERENT = 1.05  # counts closer than this explain nothing
_MINOR = 0.25  # of the main cause

_Part = TypeVar("_Part", Loop, Transfer)
_Count = Callable[[Figures], float]

_TRAFFIC: dict[str, _Count] = {
    "bytes": lambda figures: figures.bytes,
    "messages": lambda figures: figures.messages,
    "collectives": lambda figures: sum(figures.collectives.values()),
}


class _Pair(NamedTuple):
    """Reasons speak of `this`, which is one of the other two."""

    this: Estimate
    slow: Estimate
    fast: Estimate

    @property
    def other(self) -> Estimate:
        return self.fast if self.this is self.slow else self.slow

    def word(self, worse: str, better: str) -> str:
        return worse if self.this is self.slow else better

    def grown(self, counts: Mapping[str, _Count]) -> list[str]:
        """Those of which the slower has clearly more, by the greatest factor first."""
        parts = {
            name: count(self.fast.totals) / more
            for name, count in counts.items()
            if (more := count(self.slow.totals)) > _DIFFERENT * count(self.fast.totals)
        }
        return sorted(parts, key=parts.__getitem__)

    def amount(self, count: _Count, noun: str) -> str:
        ours, theirs = count(self.this.totals), count(self.other.totals)
        if not ours or not theirs:
            return f"{ours:,.0f} {noun} against none" if ours else f"no {noun}"
        if ours > theirs:
            return f"{ours / theirs:,.{2 if ours < 10 * theirs else 0}f} times the {noun}"
        return f"{100 * ours / theirs:.2g}% of the {noun}"


def reasons(this: Estimate, other: Estimate) -> tuple[Diagnostic, ...]:
    """The main cause first."""
    fast, slow = sorted((this, other), key=lambda one: one.time.total)
    if slow.time.total <= _SAME * fast.time.total:
        return (Diagnostic("same-time", "about the same time"),)
    spent = _causes(fast)
    lost = {cause: seconds - spent[cause] for cause, seconds in _causes(slow).items()}
    main, second, *_ = sorted(lost, key=lambda cause: -lost[cause])
    causes = (main, second) if lost[second] > _MINOR * lost[main] else (main,)
    return tuple(dict.fromkeys(cause(_Pair(this, slow, fast)) for cause in causes))


def _causes(estimate: Estimate) -> dict[Callable[[_Pair], Diagnostic], float]:
    time = estimate.time
    packing = _packing(estimate)
    work = time.compute - packing
    balanced = work / _imbalance_of(estimate)
    repeated = balanced * _repeats(estimate.totals)
    return {
        _imbalance: work - balanced,
        _replication: repeated,
        _computation: balanced - repeated,
        _traffic: time.transfer + packing,
        _waiting: time.wait,
    }


def _imbalance_of(estimate: Estimate) -> float:
    """A program without flops has an imbalance only in its loops' iterations."""
    if estimate.totals.flops or not estimate.loops:
        return estimate.totals.imbalance
    return max(estimate.loops, key=lambda loop: loop.time.own).imbalance


def _repeats(figures: Figures) -> float:
    return figures.replicated_flops / (figures.flops or 1)


def _worst(
    slow: Sequence[_Part], fast: Sequence[_Part], cost: Callable[[_Part], float]
) -> _Part | None:
    """The costliest part on the line whose cost grew most."""
    growth: dict[tuple[str, int], float] = {}
    for parts, sign in ((slow, 1), (fast, -1)):
        for part in parts:
            line = part.file, part.line
            growth[line] = growth.get(line, 0) + sign * cost(part)
    return max(slow, key=lambda part: (growth[part.file, part.line], cost(part)), default=None)


def _in_loop(code: str, message: str, pair: _Pair, amount: Callable[[Loop], float]) -> Diagnostic:
    """A loop's figures include its inner loops', so only its own share of them counts."""

    def cost(loop: Loop) -> float:
        return amount(loop) * loop.time.own / (loop.time.total or 1)

    loop = _worst(pair.slow.loops, pair.fast.loops, cost)
    return Diagnostic(code, message, Span(loop.file, loop.line) if loop else None)


def _in_transfer(code: str, message: str, worst: Transfer | None) -> Diagnostic:
    if worst is None:
        return Diagnostic(code, message)
    message += f", mainly the {worst.pattern} of `{worst.array}`"
    return Diagnostic(code, message, Span(worst.file, worst.line))


def _imbalance(pair: _Pair) -> Diagnostic:
    ours, theirs = _imbalance_of(pair.this), _imbalance_of(pair.other)
    if _imbalance_of(pair.slow) <= _SAME * _imbalance_of(pair.fast):
        return _computation(pair)
    message = f"imbalance {ours:.2f} against {theirs:.2f}"
    used = max((prod(one.grid) for one in pair.slow.distributions), default=0)
    if (
        0 < used < pair.slow.ranks
        and _imbalance_of(pair.fast) * used < pair.slow.ranks / _DIFFERENT
    ):
        holder = pair.word("it", "the other")
        message += f", as {holder} uses {used:,} of the {pair.slow.ranks:,} processors"
    return _in_loop("imbalance", message, pair, lambda x: x.time.compute * (1 - 1 / x.imbalance))


def _replication(pair: _Pair) -> Diagnostic:
    if _repeats(pair.slow.totals) <= _SAME * _repeats(pair.fast.totals):
        return _computation(pair)
    ours, theirs = _repeats(pair.this.totals), _repeats(pair.other.totals)
    message = f"{ours:.0%} of its flops are replicated, against {theirs:.0%}"
    return _in_loop("replicated-work", message, pair, lambda x: x.time.compute * _repeats(x))


def _computation(pair: _Pair) -> Diagnostic:
    """Misses are named only if the time went to moving data, and not to the core."""
    slow, fast = pair.slow.time, pair.fast.time
    core = slow.pure_compute - fast.pure_compute
    misses = {f"{level} misses": _misses(level) for level in pair.slow.totals.cache_misses}
    if 2 * core > slow.compute - fast.compute:
        message = f"{pair.word('more', 'less')} time in the core for its work"
    elif grown := pair.grown(misses):
        count = misses[grown[0]]
        return _in_loop("cache-misses", pair.amount(count, grown[0]), pair, count)
    else:
        message = f"its loops run {pair.word('slower', 'faster')}"
    return _in_loop("computation", message, pair, lambda loop: loop.time.compute)


def _misses(level: str) -> _Count:
    return lambda figures: figures.cache_misses.get(level, 0)


def _traffic(pair: _Pair) -> Diagnostic:
    slow, fast = pair.slow.transfers, pair.fast.transfers
    worst = _worst(slow, fast, lambda one: one.time.total - one.time.wait)
    if grown := pair.grown(_TRAFFIC):
        amounts = (pair.amount(_TRAFFIC[name], name) for name in grown[:2])
        return _in_transfer(grown[0], " and ".join(amounts), worst)
    packing = _packing(pair.slow) - _packing(pair.fast)
    doing = "packing" if packing > pair.slow.time.transfer - pair.fast.time.transfer else "moving"
    message = f"{pair.word('more', 'less')} time {doing} its messages"
    return _in_transfer("transfer", message, worst)


def _packing(estimate: Estimate) -> float:
    return min(estimate.time.compute, sum(one.time.compute for one in estimate.transfers))


def _waiting(pair: _Pair) -> Diagnostic:
    worst = _worst(pair.slow.transfers, pair.fast.transfers, lambda one: one.time.wait)
    ours, theirs = (one.time.wait / (one.time.total or 1) for one in (pair.this, pair.other))
    code = "pipeline" if worst and worst.pattern == "pipeline" else "waiting"
    return _in_transfer(code, f"waits for {ours:.0%} of its time against {theirs:.0%}", worst)
