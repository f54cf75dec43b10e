"""What directives say. A combined one is taken apart, to a node for each name and attribute.

Names are `Name`s, so that whatever gathers the names in a statement finds these too.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from estimator.frontends.fortran.syntax.tree import Name, Range, Term

# The kinds of the statements that hold these nodes.
SPECIFICATION, REMAP, INDEPENDENT, ON, END_ON = KINDS = (
    "Hpf_Specification",
    "Hpf_Remap",
    "Hpf_Independent",
    "Hpf_On",
    "Hpf_End_On",
)

Extrinsic = Literal["", "pure", "local", "serial"]


@dataclass(frozen=True, slots=True)
class Space:
    """A template or an arrangement of processors."""

    name: Name
    kind: str
    shape: tuple[Range, ...]


@dataclass(frozen=True, slots=True)
class Attribute:
    """DYNAMIC, INHERIT, PURE, or SHADOW with its widths. PURE may have no name."""

    name: Name
    word: str
    widths: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True)
class Format:
    kind: Literal["block", "cyclic", "gen_block", "indirect", "*"]
    argument: Term | None = None


@dataclass(frozen=True, slots=True)
class Distribute:
    """With no `formats` it is BLOCK throughout, or the actual argument's if it `transcribes`.

    `section` has the subscripts of the arrangement, or extents if there is none.
    """

    name: Name
    formats: tuple[Format, ...] | None
    onto: Name | None = None
    section: tuple[Term, ...] | None = None
    transcribes: bool = False


@dataclass(frozen=True, slots=True)
class Align:
    """A list that is left out stands for a `:` in every dimension."""

    name: Name
    source: tuple[Term, ...] | None
    target: Name
    subscripts: tuple[Term, ...] | None


@dataclass(frozen=True, slots=True)
class Home:
    """`ON HOME(place)`, or `ON (place)` for `processors`."""

    place: Term
    processors: bool
    begins: bool = False


@dataclass(frozen=True, slots=True)
class Independent:
    """`indices` picks loops of the nest by their variables, as the HPFC compiler allows."""

    indices: tuple[Name, ...] = ()
    new: tuple[Name, ...] = ()
    reduced: tuple[Name, ...] = ()
    home: Home | None = None


@dataclass(frozen=True, slots=True)
class Prefix:
    """The EXTRINSIC prefix of the heading above."""

    kind: Extrinsic


@dataclass(frozen=True, slots=True)
class Unmodelled:
    what: str


Mapping = Distribute | Align
