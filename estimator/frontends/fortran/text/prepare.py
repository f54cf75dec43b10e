"""From a Fortran file to whole free-form statements that fparser reads correctly.

The steps are preprocessing, joining lines by source form, setting strings aside, rewriting what
fparser gets wrong, and splicing INCLUDEs. The statements are what a file's cache key is made of,
so this runs on every estimate, and a file that is included many times is prepared once.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from estimator.diagnostics import Span
from estimator.frontends.fortran.text import forms, hpf, lines, literals
from estimator.frontends.fortran.text.blanks import respace
from estimator.frontends.fortran.text.labels import modernised
from estimator.frontends.fortran.text.lines import Line, Statement
from estimator.frontends.fortran.text.macros import Macros
from estimator.frontends.fortran.text.preprocessor import Preprocessor, has_directives
from estimator.frontends.fortran.text.rewrites import standardise
from estimator.frontends.fortran.text.units import END, scopes
from estimator.frontends.source import Source

__all__ = ["FIXED_SUFFIXES", "Prepared", "Statement", "prepare"]

FIXED_SUFFIXES = frozenset({".f", ".for", ".ftn", ".f77", ".fpp", ".hpf"})

_LABEL = re.compile(r"\s*([0-9]{1,5})(?:\s+|$)")
_INCLUDE = re.compile(r"""include\s*(['"])(.*)\1$""", re.I)
_BEFORE_UNIT = re.compile(r"(contains|(abstract )?interface\b[^=]*)$", re.I)
_OMP_LIB = (
    "integer, external :: omp_get_thread_num, omp_get_num_threads, omp_get_max_threads",
    "integer, external :: omp_get_num_procs, omp_get_thread_limit, omp_get_level",
    "logical, external :: omp_in_parallel, omp_get_dynamic, omp_get_nested, omp_test_lock",
    "double precision, external :: omp_get_wtime, omp_get_wtick",
    "integer, parameter :: omp_lock_kind = 4, omp_nest_lock_kind = 8, openmp_version = 201511",
)


@dataclass(frozen=True, slots=True)
class Prepared:
    """`overridden` has the `--set` and `--symbol` names that were macros here."""

    statements: tuple[Statement, ...]
    overridden: frozenset[str]


def prepare(source: Source) -> Prepared:
    reader = _Reader(source)
    suffix = source.path.suffix
    spliced = reader.read(source.path, suffix.isupper() or suffix == ".fpp", 0)
    statements = chain.from_iterable(map(modernised, scopes(spliced[:-1])))
    return Prepared(tuple(statements), frozenset(reader.macros.overridden))


class _Reader:
    """Its lists of statements end with an empty one, for the directives that nothing follows."""

    def __init__(self, source: Source) -> None:
        self.macros = Macros(source)
        self._fixed = source.path.suffix.lower() in FIXED_SUFFIXES
        self._fixed = self._fixed and not forms.is_plainly_free(lines.read_lines(source.path))
        self._folders = (source.path.parent, *source.include_dirs)
        self._preprocessor = Preprocessor(self.macros, self._folders, self._fixed)
        self._openmp = "_OPENMP" in self.macros.table
        self._included: dict[tuple[str, str], list[Statement]] = {}

    def read(self, path: Path, preprocess: bool, depth: int) -> list[Statement]:
        source = lines.read_lines(path)
        if preprocess or has_directives(source, self._fixed):
            source = list(self._preprocessor.run(source))
        result: list[Statement] = []
        waiting: tuple[tuple[str, Span], ...] = ()
        for statement in self._statements(source):
            include = _INCLUDE.match(statement.text)
            waiting += statement.directives
            added = self._include(include[2], statement, depth) if include else [statement]
            at = next((at for at, s in enumerate(added) if not hpf.is_directive(s.text)), None)
            if at is None:
                result += added
                continue
            first = added[at]
            if include or waiting:
                first = first._replace(directives=waiting + (first.directives if include else ()))
            result += [*added[:at], first, *added[at + 1 :]]
            waiting = result.pop().directives if include else ()
            if len(result) > lines.MOST_LINES:
                raise lines.too_long(statement.span)
        return result

    def _include(self, name: str, line: Statement, depth: int) -> list[Statement]:
        built_in = Path(name).name.lower()
        if built_in in lines.BUILT_IN:
            texts = _OMP_LIB if built_in == "omp_lib.h" else ("include 'mpif.h'",)
            return [Statement(text, line.span) for text in (*texts, "")]
        key = line.span.file, name
        if key not in self._included:
            if depth >= lines.DEEPEST_INCLUDE:
                raise lines.too_deep(name, line.span)
            path = lines.find_include(name.strip(), line.span, self._folders)
            self._included[key] = self.read(path, False, depth + 1)
        return self._included[key]

    def _statements(self, source: list[Line]) -> Iterator[Statement]:
        form = forms.fixed_form if self._fixed else forms.free_form
        *groups, last = form(source, self._openmp)
        previous = "end"
        directives: list[tuple[str, Span]] = []
        for group in groups:
            label = group.label
            yield from self._hpf(group.directives, directives)
            for code, strings, span in literals.split(group, self._fixed):
                if not label and (found := _LABEL.match(code)):
                    label, code = found[1], code[found.end() :]
                code, strings, prefix = hpf.without_extrinsic(code, strings, self._fixed)
                if self._fixed:
                    code = respace(
                        code, bool(prefix or END.match(previous) or _BEFORE_UNIT.match(previous))
                    )
                code = code.replace("\t", " ").strip() or ("continue" if label else "")
                for text in standardise(code, strings) if code else ():
                    previous = text.translate(self.macros.marks) if self.macros.marks else text
                    labelled = f"{int(label)} {previous}" if label else previous
                    yield Statement(labelled, span, tuple(directives))
                    label, directives = "", []
                if prefix:
                    yield Statement(prefix, span)
        yield from self._hpf(last.directives, directives)
        yield Statement("", Span(""), tuple(directives))

    def _hpf(
        self, directives: list[tuple[str, Span]], others: list[tuple[str, Span]]
    ) -> Iterator[Statement]:
        """HPF's directives as statements. The rest join `others`."""
        for text, span in directives:
            if text.startswith("hpf "):
                yield Statement(hpf.MARK + text[4:].translate(self.macros.marks), span)
            else:
                others.append((text, span))
