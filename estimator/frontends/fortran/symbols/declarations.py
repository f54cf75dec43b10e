"""Gather a program unit's declarations into a scope. Nothing is evaluated here."""

from string import ascii_lowercase
from typing import Any, Protocol

from estimator.frontends.fortran.hpf.declarations import capture, declare_mappings
from estimator.frontends.fortran.hpf.dialect import Dialect
from estimator.frontends.fortran.hpf.tree import SPECIFICATION
from estimator.frontends.fortran.symbols.scopes import Scope, Symbol, Use
from estimator.frontends.fortran.symbols.types import Binding, Derived
from estimator.frontends.fortran.syntax.tree import (
    Apply,
    Line,
    Literal,
    Name,
    Node,
    Operation,
    Range,
    Term,
    TypeSpec,
    names,
    spelling,
)

ROUTINES = ("Subroutine_Stmt", "Function_Stmt", "Separate_Procedure")
_KINDS = {"Program": "program", "Module_Stmt": "module", "Submodule_Stmt": "module"}
_ATTRIBUTES = ("Allocatable", "Pointer", "Target", "External", "Intrinsic", "Optional", "Value")
_ATTRIBUTE_STATEMENTS = {f"{word}_Stmt": word.lower() for word in _ATTRIBUTES}
# A scope takes these from the modules that it uses: "incomplete" if one of them was not given.
_INHERITED = {"incomplete", "mpi"}


class Surroundings(Protocol):
    """The rest of the program, as one file sees it."""

    dialect: Dialect | None  # if it is HPF

    def module(self, name: str, line: Line, intrinsic: bool = False) -> Scope | None: ...

    def key(self, name: str) -> str:
        """The key of a module or an external routine, which tells it from others of its name."""

    def interface(self, key: str) -> Scope | None:
        """In HPF, an external routine that needs the interface which its caller leaves out."""

    def defines(self, key: str) -> bool:
        """Whether the program has an external routine that MPI or a missing module might have."""


def unit_name(line: Line) -> str:
    """What other files know a program unit by; a submodule is `ancestor:name`."""
    match line.kind:
        case "Submodule_Stmt":
            return f"{line.items[0].items[0].id}:{line.items[1].id}"
        case "Module_Stmt" | "Subroutine_Stmt" | "Function_Stmt" | "Separate_Procedure":
            return str(line.items[1].id)
    return str(line.items[0].id) if line.items else "block data"


def parent_name(line: Line) -> str:
    return ":".join(part.id for part in line.items[0].items if part)


def declare_unit(line: Line, around: Surroundings) -> Scope:
    name = unit_name(line)
    if line.kind in ROUTINES:
        return declare_routine(line, None, around)
    kind = _KINDS.get(line.kind, "block data")
    key = around.key(name) if kind == "module" else f"{line.span.file}::{name}"
    scope = Scope(kind, name, key, line, called_as=key)
    if line.kind == "Submodule_Stmt":
        scope.host = around.module(parent_name(line), line)
    declare_body(scope, line, around)
    return scope


def declare_routine(
    line: Line,
    host: Scope | None,
    around: Surroundings,
    entry: Line | None = None,
    body: bool = True,
) -> Scope:
    """A procedure as its heading, or one of its ENTRY statements, presents it."""
    name = unit_name(line)
    declared = host.find(name) if host and body else None
    interface = declared.procedure if declared else None
    if interface and "module" not in interface.attributes:
        interface = None
    heading = interface.line if interface and line.kind == "Separate_Procedure" else line
    prefix, _, dummies, suffix = (*heading.items, None, None)[:4]
    qualifiers = {word for word in prefix or () if isinstance(word, str)}
    external = host is None or not (body or "module" in qualifiers)

    def key(name: str) -> str:
        return f"{host.key}::{name}" if host and not external else around.key(f"{name}_")

    scope = Scope("routine", name, key(name), line, host, attributes=qualifiers)
    if not body:
        scope.attributes.add("interface")
    if heading.kind == "Function_Stmt":
        scope.result = _result(scope, name, suffix)
        scope.result.spec = next((s for s in prefix or () if isinstance(s, TypeSpec)), None)
    entries = [inner for inner in line.body if inner.kind == "Entry_Stmt"]
    for listed in (dummies, *(inner.items[1] for inner in entries)):
        for dummy in listed or ():
            if isinstance(dummy, Name):
                scope.declare(dummy.id, line.span).attributes.add("dummy")
    if scope.result and entries:
        results = [_result(scope, e.items[0].id, e.items[2]) for e in entries]
        scope.equivalences.append(tuple(Name(r.name) for r in (scope.result, *results)))
    if entry:
        (scope.name, dummies, suffix) = entry.items[0].id, *entry.items[1:]
        scope.result = scope.result and _result(scope, scope.name, suffix)
    scope.dummies = [getattr(dummy, "id", "*") for dummy in dummies or ()]
    scope.called_as = interface.called_as if interface else key(scope.name)
    if (linked := _binding_name(suffix, scope.name)) is not None:
        scope.called_as = linked or scope.called_as
        scope.attributes.add("bind")
    if heading is not line:
        declare_body(scope, heading, around)
    declare_body(scope, line, around)
    if not host and scope.name not in scope.symbols:
        scope.declare(scope.name, line.span).procedure = scope
    return scope


def entries(line: Line, host: Scope | None, around: Surroundings) -> list[Scope]:
    found = [inner for inner in line.body if inner.kind == "Entry_Stmt"]
    return [declare_routine(line, host, around, entry) for entry in found]


def _result(scope: Scope, name: str, suffix: Node | None) -> Symbol:
    if suffix and suffix.kind == "Suffix":
        name = suffix.items[0].id
    symbol = scope.declare(name, scope.line.span)
    symbol.attributes.add("result")
    return symbol


def _binding_name(suffix: Any, name: str) -> str | None:
    match suffix:
        case Node("Suffix", (_, binding)):
            return _binding_name(binding, name)
        case Node("Language_Binding_Spec", (Literal(_, text),)):
            return text.strip()
        case Node("Language_Binding_Spec"):
            return name
    return None


def declare_body(scope: Scope, unit: Line, around: Surroundings) -> None:
    for line in unit.body:
        if not _declare(scope, line, around):
            scope.statements.append(line)
    scope.labels.update(unit.labels)
    for top in scope.statements:
        for line in top.walk():
            scope.labels.update(line.labels)
            if line.kind == "Data_Stmt" and top.kind != "Block":
                _declare(scope, line, around)
    if around.dialect and not scope.reaches("interface"):
        declare_mappings(scope, unit, around.dialect)
    for line in unit.contained:
        if line.kind not in ROUTINES:
            continue
        for routine in (declare_routine(line, scope, around), *entries(line, scope, around)):
            scope.routines.append(routine)
            scope.declare(routine.name, line.span).procedure = routine
        if scope.kind != "module":
            for inner in line.walk():
                scope.captured.update(*(names(one.items) for one in (inner, *inner.independent)))
    if scope.captured:
        capture(scope)
        scope.mentioned = names(tuple(line.items for top in unit.body for line in top.walk()))
    for name in list(scope.captured):
        formula = scope.symbols[name].formula if name in scope.symbols else None
        scope.captured.update(scope.namelists.get(name, ()), names(formula))


def _declare(scope: Scope, line: Line, around: Surroundings) -> bool:
    """Record a statement; False if it is executable."""
    match line.kind, line.items:
        case "Type_Declaration_Stmt", (spec, attributes, entities):
            for entity in entities:
                _entity(scope, line, spec, attributes or (), entity)
        case "Use_Stmt", (nature, _, module, only, listed):
            found = around.module(module.id, line, nature == "intrinsic")
            _use(scope, line, found, "only" in only, listed or ())
        case "Mpif", _:
            _use(scope, line, around.module("mpi", line, intrinsic=True), False, ())
        case "Implicit_None", _:
            scope.implicit = dict.fromkeys(ascii_lowercase + "_")
        case "Implicit_Stmt", (specs,):
            for spec, letters in (rule.items for rule in specs):
                for first, last in (letter.items for letter in letters):
                    for code in range(ord(first), ord(last or first) + 1):
                        scope.implicit[chr(code)] = spec
        case "Parameter_Stmt", (_, definitions):
            for name, value in (definition.items for definition in definitions):
                _mark(scope, line, name, "parameter").initial = value
        case "Enum", _:
            _enumerators(scope, line)
        case "Dimension_Stmt", (pairs,):
            for name, shape in pairs:
                scope.declare(name.id, line.span).shape = shape
        case "Common_Stmt", (blocks,):
            for block, members in blocks:
                for member in members:
                    symbol = _mark(scope, line, member, "common")
                    symbol.common = block.id if block else ""
                    scope.commons.setdefault(symbol.common, []).append(symbol)
        case "Equivalence_Stmt", (_, sets):
            for first, others in (group.items for group in sets):
                scope.equivalences.append((first, *others))
                for member in (first, *others):
                    _mark(scope, line, Name(spelling(member)), "equivalence")
        case "Data_Stmt", _:
            _data(scope, line)
        case "Save_Stmt", (_, saved):
            if not saved:
                scope.attributes.add("save")
            for name in saved or ():
                if isinstance(name, Name):
                    _mark(scope, line, name, "save")
        case "Intent_Stmt", (intent, listed):
            for name in listed:
                _mark(scope, line, name, intent)
        case "Access_Stmt", (access, listed):
            scope.access.update({getattr(name, "id", "?"): access for name in listed or [Name("")]})
        case "Bind_Stmt", (binding, listed):
            for entity in listed:
                if isinstance(entity, Name):
                    _mark(scope, line, entity, "bind").linked_as = _binding_name(binding, entity.id)
                else:
                    block = entity.items[1].id
                    scope.linked_commons[block] = _binding_name(binding, block) or block
        case "Namelist_Stmt", groups:
            for group, members in groups:
                scope.namelists.setdefault(group.id, []).extend(name.id for name in members)
        case "Cray_Pointer_Stmt", (_, pairs):
            for pointer, pointee in (pair.items for pair in pairs):
                scope.declare(pointer.id, line.span).spec = TypeSpec("integer", _integer(8))
                _mark(scope, line, pointee, "target").pointer = pointer
        case "Procedure", (interface, attributes, pairs):
            _procedures(scope, line, interface, attributes, pairs)
        case "Interface_Stmt", (generic,):
            _interface(scope, line, generic, around)
        case "Derived_Type_Stmt", (attributes, name, _):
            _derived_type(scope, line, name.id, attributes or (), around)
        case "Assignment_Stmt", (Apply(Name(name), dummies), _, value) if _is_formula(
            scope, name, dummies
        ):
            scope.declare(name, line.span).formula = (dummies, value)
        case kind, (*_, listed) if kind in _ATTRIBUTE_STATEMENTS:
            for entity in listed:
                _mark(scope, line, entity, _ATTRIBUTE_STATEMENTS[kind])
        case "Entry_Stmt", _:
            return False
        case kind, _:
            return kind in ("Ignored", SPECIFICATION)
    return True


def _integer(value: int) -> Literal:
    return Literal("integer", str(value))


def _mark(scope: Scope, line: Line, entity: Any, attribute: str) -> Symbol:
    """Give an attribute to a name, which may come with its bounds."""
    match entity:
        case Apply(name, shape) | Node(_, (name, shape, *_)):
            symbol = scope.declare(spelling(name), line.span)
            bounds = (b if isinstance(b, Range) else Range(None, b) for b in shape or ())
            symbol.shape = tuple(bounds) or symbol.shape
        case _:
            symbol = scope.declare(entity.id, line.span)
    symbol.attributes.add(attribute)
    return symbol


def _entity(scope: Scope, line: Line, spec: TypeSpec, attributes: Any, entity: Node) -> None:
    name, shape, length, initial = entity.items
    symbol = scope.declare(name.id, line.span)
    symbol.spec, symbol.length, symbol.span = spec, length, line.span
    for attribute in attributes:
        match attribute:
            case "public" | "private":
                scope.access[name.id] = attribute
            case str(word) | Node("Intent_Attr_Spec", (_, word)):
                symbol.attributes.add(word)
            case Node("Dimension_Attr_Spec", (_, bounds)):
                symbol.shape = bounds
            case _:
                symbol.linked_as = _binding_name(attribute, name.id)
    symbol.shape = shape or symbol.shape
    if initial:
        symbol.initial = initial.items[1]


def _data(scope: Scope, line: Line) -> None:
    def mark(objects: Any) -> None:
        for target in objects:
            if hasattr(target, "counter"):
                mark(target.items)
            else:
                scope.declare(spelling(target).split("%")[0], line.span).attributes.add("data")

    scope.data.append(line)
    for group in line.items:
        mark(group.items[0])


def _is_formula(scope: Scope, name: str, dummies: tuple[Term, ...]) -> bool:
    if any(line.kind != "Entry_Stmt" for line in scope.statements) or scope.kind == "block":
        return False
    symbol = scope.find(name)
    if symbol is None and scope.reaches("incomplete"):
        return False
    variable = symbol and (symbol.shape or "foreign" in symbol.attributes)
    return not variable and all(isinstance(dummy, Name) for dummy in dummies)


def _use(scope: Scope, line: Line, module: Scope | None, only: bool, listed: Any) -> None:
    renames = {}
    for entry in listed:
        match entry:
            case Name(name):
                renames[name] = name
            case Node("Rename", (_, local, remote)):
                renames[local.id] = remote.id
    if module:
        scope.uses.append(Use(module, renames, only))
        scope.attributes |= module.attributes & (
            _INHERITED - {"incomplete"} if only else _INHERITED
        )
    elif not only:
        scope.attributes.add("incomplete")
    for local, remote in renames.items():
        if not (module and module.exports(remote)) and local[0].isalpha():
            symbol = _mark(scope, line, Name(local), "foreign")
            symbol.name = remote


def _enumerators(scope: Scope, block: Line) -> None:
    value: Term = _integer(0)
    for line in block.body:
        for entry in line.items[1] if line.kind == "Enumerator_Def_Stmt" else ():
            name, _, value = entry.items if isinstance(entry, Node) else (entry, "=", value)
            symbol = _mark(scope, line, name, "parameter")
            symbol.spec, symbol.initial = TypeSpec("integer"), value
            value = Operation("+", (name, _integer(1)))


def _procedures(scope: Scope, line: Line, interface: Any, attributes: Any, pairs: Any) -> None:
    for name, initial in pairs:
        symbol = _mark(scope, line, Name(name), "external")
        symbol.attributes.update(attributes)
        for access in {"public", "private"} & set(attributes):
            scope.access[name] = access
        if isinstance(interface, Name):
            symbol.interface = interface.id
        elif interface:
            symbol.spec = interface
        if initial:
            symbol.initial = Apply(Name("null"), ()) if initial == "null()" else Name(initial)


def _interface(scope: Scope, block: Line, generic: Any, around: Surroundings) -> None:
    specifics = []
    for line in block.body:
        if line.kind in ROUTINES:
            routine = declare_routine(line, scope, around, body=False)
            scope.declare(routine.name, line.span).procedure = routine
            specifics.append(routine.name)
        elif line.kind == "Procedure_Stmt":
            specifics += [name.id for name in line.items[0]]
        elif line.kind == "Procedure":
            specifics += [name for name, _ in line.items[2]]
    if isinstance(generic, Name):
        scope.generics.setdefault(generic.id, []).extend(specifics)


def _derived_type(
    scope: Scope, block: Line, name: str, attributes: Any, around: Surroundings
) -> None:
    members = Scope("type", name, f"{scope.key}::{name}", block, scope)
    derived = scope.types[name] = Derived(name, members)
    for attribute in attributes:
        match attribute:
            case "public" | "private":
                scope.access[name] = attribute
            case Node(_, ("extends", Name(parent))):
                derived.extends = parent
    for line in block.body:
        _declare(members, line, around)
    for line in block.contained:
        match line.kind, line.items:
            case "Procedure", (interface, qualifiers, pairs):
                for binding, target in pairs:
                    target = interface.id if interface else target or binding
                    derived.bindings[binding] = Binding(scope, target, qualifiers)
            case "Generic_Binding", (_, Name(generic), listed):
                derived.generics.setdefault(generic, []).extend(name.id for name in listed)
            case "Final_Binding", _:
                members.attributes.add("final")
