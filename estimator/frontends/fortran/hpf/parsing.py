"""Parse one directive with `grammars/hpf.lark`, and its expressions with Fortran's parser.

Blanks mean nothing in fixed form. So a directive that cannot be read as written is read again
without them, with each WITH or ONTO in turn set apart as the keyword.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from lark import Token, Tree

from estimator.frontends import grammar
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.syntax.tree import STAR, Name, Node, Parsed, Range, Term, names
from estimator.frontends.fortran.text.hpf import MARK
from estimator.frontends.fortran.text.rewrites import standardise

_MOST_RESPACINGS = 8
_OUTSIDE_STRINGS = re.compile(r"('[^']*')|[^']+")
_SERIAL = re.compile("serial|f77|f90|f95|fortran|(?<![a-z])c(?![a-z])")
_Entity = tuple[Name, tuple[Term, ...] | None]


class _Malformed(Exception):
    """The grammar allows it, and HPF does not."""


def parse(statement: str) -> Parsed | None:
    """The directive as a statement, or None if it is not HPF."""
    lowered = _OUTSIDE_STRINGS.sub(lambda found: found[1] or found[0].lower(), statement)
    for text in _spellings(lowered.removeprefix(MARK)):
        if tree := grammar.parse("hpf", text):
            try:
                return Parsed(_directive(tree))
            except _Malformed:
                continue
    return None


def _spellings(text: str) -> Iterator[str]:
    yield text
    squeezed = "".join(text.split())
    for word in islice(re.finditer("with|onto", squeezed), _MOST_RESPACINGS):
        yield f"{squeezed[: word.start()]} {word[0]} {squeezed[word.end() :]}"
    yield squeezed


def _directive(tree: Tree[Any]) -> Node:
    children: list[Any] = tree.children
    match tree.data, children:
        case "combined", [*attributes, entities]:
            listed = [attribute.children for attribute in attributes]
            return Node(hpf.SPECIFICATION, tuple(_combined(listed, _entities(entities))))
        case "declaration", [word, entities]:
            return Node(hpf.SPECIFICATION, tuple(_combined([[word]], _entities(entities))))
        case "remap", [word, how, where, entities]:
            return Node(hpf.REMAP, tuple(_combined([[word[2:], how, where]], _entities(entities))))
        case "distribute", [word, *distributees, onto]:
            pairs = (distributee.children for distributee in distributees)
            return _mappings(word, [_distribute(Name(str(n)), how, onto) for n, how in pairs])
        case "align", [word, entities, target]:
            return _mappings(word, _aligned(_entities(entities), None, target))
        case "independent", [indices, *clauses]:
            return Node(hpf.INDEPENDENT, (_independent(indices, clauses),))
        case "on", [home, *_, begin]:
            return Node(hpf.ON, (replace(_home(home), begins=bool(begin)),))
        case "end_on", _:
            return Node(hpf.END_ON)
        case "extrinsic", [kind]:
            return Node(hpf.SPECIFICATION, (_prefix(kind),))
        case "pure", [entities]:
            named = [name for name, _ in _entities(entities)] if entities else [Name("")]
            return Node(hpf.SPECIFICATION, tuple(hpf.Attribute(name, "pure") for name in named))
        case "unmodelled", [word]:
            return Node(hpf.SPECIFICATION, (hpf.Unmodelled(word.upper()),))
    return Node(hpf.SPECIFICATION)


def _mappings(word: str, mappings: list[Any]) -> Node:
    return Node(hpf.REMAP if word.startswith("re") else hpf.SPECIFICATION, tuple(mappings))


def _combined(attributes: list[list[Any]], entities: list[_Entity]) -> Iterator[object]:
    given = {str(word): rest for word, *rest in attributes}
    spaces = given.keys() & {"template", "processors"}
    # What follows a name is its shape, its shadow or its align dummies.
    takes_list = spaces or "align" in given or given.get("shadow") == []
    if len(given) < len(attributes) or len(spaces) > 1 or ("dimension" in given and not spaces):
        raise _Malformed
    if not takes_list and any(listed for _, listed in entities):
        raise _Malformed
    for word, rest in given.items():
        if word == "align":
            alignees = [(name, None if spaces else listed) for name, listed in entities]
            yield from _aligned(alignees, *rest)
        elif word == "subset":
            yield hpf.Unmodelled("SUBSET")
        elif word != "dimension":
            yield from (_attributed(word, given, *entity) for entity in entities)


def _attributed(
    word: str, given: dict[str, list[Any]], name: Name, listed: tuple[Term, ...] | None
) -> object:
    match word, given[word]:
        case "template" | "processors", _:
            shape = listed or _subscripts(given.get("dimension", [None])[0]) or ()
            return hpf.Space(name, word, tuple(map(_bounds, shape)))
        case "distribute", [layout, onto]:
            return _distribute(name, layout, onto)
        case "shadow", [widths]:
            return hpf.Attribute(name, word, _subscripts(widths) or ())
    return hpf.Attribute(name, word, (listed or ()) if word == "shadow" else ())


def _bounds(term: Term) -> Range:
    bounds = term if isinstance(term, Range) else Range(None, term)
    if bounds.step or bounds.last in (None, STAR) or bounds.first == STAR:
        raise _Malformed
    return bounds


def _distribute(name: Name, layout: Tree[Any], onto: Tree[Any]) -> hpf.Distribute:
    star, listed = layout.children
    formats = tuple(_format(*format.children) for format in listed.children) if listed else None
    found = hpf.Distribute(name, formats, transcribes=bool(star and not listed))
    match onto.children:
        case [*_, Tree("entity") as entity]:
            arrangement, section = _entity(entity)
            return replace(found, onto=arrangement, section=section)
        case [Tree() as extents]:
            return replace(found, section=_subscripts(extents))
    return found


def _format(kind: Token, argument: Tree[Any] | None = None) -> hpf.Format:
    return hpf.Format(kind.value, _value(argument))


def _aligned(
    entities: list[_Entity], shared: Tree[Any] | None, target: Tree[Any]
) -> list[hpf.Align]:
    name, subscripts = _entity(target.children[0])
    sources = [listed or _subscripts(shared) for _, listed in entities]
    dummies = names(tuple(sources))
    aligned = []
    for (alignee, _), source in zip(entities, sources, strict=True):
        # In `ALIGN a(i), b(*) WITH t(i)`, b is replicated along the other's dummy.
        others = dummies - names(source)
        own = subscripts and tuple(STAR if names(s) & others else s for s in subscripts)
        aligned.append(hpf.Align(alignee, source, name, own))
    return aligned


def _independent(indices: Tree[Any] | None, clauses: list[Tree[Any]]) -> hpf.Independent:
    found = hpf.Independent(_names(indices) if indices else ())
    for clause in clauses:
        if clause.data == "new":
            found = replace(found, new=found.new + _names(clause.children[0]))
        elif clause.data == "reduction":
            found = replace(found, reduced=found.reduced + tuple(map(_reduced, clause.children)))
        elif clause.data == "home":
            found = replace(found, home=_home(clause))
    return found


def _reduced(item: Tree[Any]) -> Name:
    """A reduction variable, which may follow its operator, as in `+ : s`."""
    variable = _value(item.children[item.data == "triplet"])
    if not isinstance(variable, Name):
        raise _Malformed
    return variable


def _home(clause: Tree[Any]) -> hpf.Home:
    keyword, place = clause.children
    return hpf.Home(_expression(place), processors=not keyword)


def _prefix(kind: str) -> hpf.Prefix:
    kind = re.sub(r"external_name\s*=[^,]*", "", kind.lower())
    if "local" in kind:
        return hpf.Prefix("local")
    if _SERIAL.search(kind) and "global" not in kind:
        return hpf.Prefix("serial")
    if "hpf" not in kind and "global" not in kind:
        raise _Malformed
    return hpf.Prefix("")


def _names(tree: Tree[Any]) -> tuple[Name, ...]:
    return tuple(Name(str(name)) for name in tree.children)


def _entities(tree: Tree[Any]) -> list[_Entity]:
    return [_entity(entity) for entity in tree.children]


def _entity(tree: Tree[Any]) -> _Entity:
    name, listed = tree.children
    return Name(str(name)), _subscripts(listed)


def _subscripts(tree: Tree[Any] | None) -> tuple[Term, ...] | None:
    if tree is None:
        return None
    return tuple(
        Range(*map(_value, item.children))
        if item.data == "triplet"
        else _expression(*item.children)
        for item in tree.children
    )


def _value(tree: Tree[Any] | None) -> Term | None:
    return _expression(tree) if tree else None


def _expression(tree: Tree[Any]) -> Term:
    from estimator.frontends.fortran.syntax import parsing  # loads fparser

    text = "".join("".join(map(str, tree.children)).split())
    if text == "*":
        return STAR
    parsed = parsing.parse(standardise(f"x={text}", [])[0])
    if parsed is None or parsed.node.kind != "Assignment_Stmt":
        raise _Malformed
    value: Term = parsed.node.items[2]
    return value
