"""A kernel's scalars. Each starts from a value that the compiler cannot see; results are kept."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from estimator.calibrate.nests.arithmetic import type_name
from estimator.ir.nodes import Type

SEEDS = 64  # as in kit/nest.h


@dataclass
class Variable:
    """With a `length`, a small array on the stack. It is `in_memory` if a pointer may reach it."""

    name: str
    type: Type
    in_memory: bool = False
    length: int | None = None
    read_first: bool = False
    written: bool = False
    written_last: bool = False
    holds_data: bool = False  # else it only counts, or feeds subscripts

    def read(self) -> None:
        self.read_first |= not self.written
        self.written_last = False

    def write(self, is_data: bool) -> None:
        self.written = self.written_last = True
        self.holds_data |= is_data

    @property
    def is_result(self) -> bool:
        return self.holds_data and (self.read_first or self.written_last) and not self.in_memory


class Variables:
    def __init__(self) -> None:
        self._all: dict[Hashable, Variable] = {}

    def at(
        self, place: Hashable, type: Type, in_memory: bool = False, length: int | None = None
    ) -> Variable:
        fresh = Variable(f"v{len(self._all)}", type, in_memory, length)
        return self._all.setdefault((place, type_name(type)), fresh)

    def globals(self) -> Iterator[str]:
        for one in self._all.values():
            if one.in_memory:
                yield f"{type_name(one.type)} {one.name} = {1 if _is_real(one) else 7};"

    def locals(self) -> Iterator[str]:
        for at, one in enumerate(self._all.values()):
            seeds = "p3t_reals" if _is_real(one) else "p3t_integers"
            values = [f"{seeds}[{(at + more) % SEEDS}]" for more in range(one.length or 1)]
            if one.length:
                yield f"{type_name(one.type)} {one.name}[] = {{{', '.join(values)}}};"
            elif not one.in_memory:
                yield f"{type_name(one.type)} {one.name} = {values[0]};"

    def results(self) -> Iterator[str]:
        for one in self._all.values():
            parts = [f"[{at}]" for at in range(one.length)] if one.length else [""]
            for part in parts if one.is_result else ():
                yield f"{{ volatile {type_name(one.type)} kept = {one.name}{part}; (void)kept; }}"


def _is_real(variable: Variable) -> bool:
    return variable.type.kind in ("real", "complex")
