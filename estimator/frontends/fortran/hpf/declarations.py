"""Record a scope's specification directives on its symbols, and apply `--distribute` to them."""

from collections.abc import Iterator
from dataclasses import replace

from estimator.diagnostics import Diagnostic, InputError, Span
from estimator.frontends.fortran.hpf import checks
from estimator.frontends.fortran.hpf import tree as hpf
from estimator.frontends.fortran.hpf.dialect import Dialect
from estimator.frontends.fortran.hpf.placement import not_modelled
from estimator.frontends.fortran.symbols.scopes import Directed, Scope, Symbol
from estimator.frontends.fortran.syntax.tree import STAR, Line, Name, names


def declare_mappings(scope: Scope, unit: Line, dialect: Dialect) -> None:
    """Directives may come before the declarations that they need, so this follows them all."""
    lines = [line for line in unit.body if line.kind == hpf.SPECIFICATION]
    said = [(item, line) for line in lines for item in line.items]
    for item, line in said:
        if isinstance(item, hpf.Space):
            _space(scope, item, line.span)
    for item, line in said:
        _record(scope, item, line)
    for symbol in mappables(scope):
        if symbol.mapping:
            _check(symbol, symbol.mapping)
    _override(scope, dialect)
    for symbol in mappables(scope):
        _check_target(symbol)
    for line in (*lines, *(inner for top in scope.statements for inner in top.walk())):
        for item in line.items if line.kind in hpf.KINDS else ():
            if isinstance(item, hpf.Mapping):
                _mark(scope, item.name)
            if isinstance(item, hpf.Align):
                _mark(scope, item.target)


def _mark(scope: Scope, name: Name) -> None:
    """What is not mapped still needs a `Map` if it is remapped, or something is aligned with it.

    Only a scope and the hosts that are lowered with it can still be told so.
    """
    symbol = checks.find_mappable(scope, name.id)
    while symbol and symbol.scope is not scope and scope.kind == "routine" and scope.host:
        scope = scope.host
    if symbol and symbol.scope is scope:
        symbol.attributes.add("mapped")


def mappables(scope: Scope) -> Iterator[Symbol]:
    yield from scope.templates.values()
    yield from filter(checks.is_data, list(scope.symbols.values()))


def capture(scope: Scope) -> None:
    """An internal procedure that allocates its host's array needs all that its mapping names."""
    pending = list(scope.captured)
    while pending:
        symbol = scope.symbols.get(pending.pop())
        if symbol and symbol.indirect and symbol.mapping:
            needed = names(symbol.mapping.how) - scope.captured
            scope.captured |= needed
            pending += needed


def _space(scope: Scope, space: hpf.Space, span: Span) -> None:
    name = space.name.id
    table = scope.templates if space.kind == "template" else scope.arrangements
    array = scope.symbols.get(name) if space.kind == "template" else None
    if earlier := table.get(name) or (array if array and array.shape else None):
        message = f"`{name}` is already declared, at {earlier.span}"
        raise checks.fault("hpf-declared-twice", message, span, "give one of them another name")
    checks.check_names(scope, space.shape, span)
    table[name] = Symbol(name, scope, span, attributes={space.kind, "mapped"}, shape=space.shape)


def _record(scope: Scope, item: object, line: Line) -> None:
    match item:
        case hpf.Prefix(kind):
            scope.extrinsic = kind
        case hpf.Attribute(Name(name), "pure") if name in ("", scope.name):
            scope.attributes.add("pure")
        case hpf.Attribute(Name(name), "pure"):
            scope.warnings.append(not_modelled(f"a PURE directive outside `{name}`", line))
        case hpf.Attribute() if symbol := _own(scope, item, line.span):
            _attribute(symbol, item, line)
        case hpf.Distribute() | hpf.Align() if symbol := _own(scope, item, line.span):
            if symbol.mapping:
                message = f"`{symbol.name}` is already mapped, at {symbol.mapping.span}"
                help = "keep one DISTRIBUTE or ALIGN; REDISTRIBUTE and REALIGN change it later"
                raise checks.fault("hpf-mapped-twice", message, line.span, help)
            symbol.mapping = Directed(item, line.span)


def _own(scope: Scope, item: hpf.Attribute | hpf.Mapping, span: Span) -> Symbol | None:
    name = item.name.id
    symbol = scope.templates.get(name) or scope.symbols.get(name)
    if symbol and checks.is_data(symbol):
        return symbol
    included = span.file != scope.line.span.file
    scalar = isinstance(item, hpf.Align) and not item.source and item.subscripts
    if scalar and not included and not scope.find(name) and scope.implicit_type(name):
        return scope.declare(name, span)
    error = checks.unknown("array or template", name, scope, span)
    if not included:
        raise error
    # One file of directives often serves routines that each declare only some of its arrays.
    message = f"a routine that includes this does not declare `{name}`; it is passed over there"
    scope.warnings.append(Diagnostic("hpf-unknown-name", message, span))
    return None


def _attribute(symbol: Symbol, item: hpf.Attribute, line: Line) -> None:
    symbol.attributes |= {item.word, "mapped"}
    if item.word == "inherit" and "dummy" not in symbol.attributes:
        message = f"INHERIT is for dummy arguments, and `{symbol.name}` is not one"
        raise checks.fault("bad-directive", message, line.span, "distribute or align it instead")
    if item.word == "shadow":
        checks.check_rank(symbol, len(item.widths), "shadow width", line.span)
        checks.check_names(symbol.scope, item.widths, line.span)
        if STAR in item.widths:
            symbol.scope.warnings.append(not_modelled("a full shadow", line))
        else:
            symbol.shadow = item.widths


def _check(symbol: Symbol, said: Directed) -> None:
    how, span = said
    line, scope = Line("", (), span), symbol.scope
    formats = how.formats if isinstance(how, hpf.Distribute) else None
    if symbol.assumed_size:
        scope.warnings.append(not_modelled("the mapping of an assumed-size array", line))
        symbol.mapping = None
    elif "inherit" in symbol.attributes and formats and len(formats) != len(symbol.shape):
        scope.warnings.append(not_modelled("distributing a template of another rank", line))
        symbol.mapping = None
    elif isinstance(how, hpf.Align):
        target = checks.mappable(scope, how.target, span)
        checks.check_names(scope, tuple(map(tuple, checks.axes(symbol, how, target, span))), span)
    else:
        checks.check(scope, symbol, how, span)
        checks.check_names(scope, (how.formats, how.section), span)


def _check_target(symbol: Symbol) -> None:
    _, *targets = checks.chain(symbol)
    if not symbol.mapping or not targets or symbol.indirect:
        return
    target = targets[0]
    if target.indirect and target.scope is symbol.scope and "dummy" not in target.attributes:
        message = f"`{symbol.name}` is aligned with `{target.name}` before that is allocated"
        help = "align both with a template, or make both allocatable"
        raise checks.fault("hpf-bad-alignment", message, symbol.mapping.span, help)


def _override(scope: Scope, dialect: Dialect) -> None:
    replaced = {}
    for symbol in mappables(scope):
        how = dialect.overrides.get((symbol.name, len(symbol.shape)))
        if how and not symbol.assumed_size:
            span = symbol.mapping.span if symbol.mapping else symbol.span
            kept = how if how.onto or how.section else _on_same_processors(symbol, how)
            replaced[symbol] = Directed(kept, span)
    for symbol, said in replaced.items():
        symbol.mapping = said
        try:
            _check(symbol, said)
        except InputError as error:
            cause = error.diagnostics[0]
            code = "unknown-name" if cause.code == "hpf-unknown-name" else "bad-option"
            help = "give numbers, and an extent for each format but `*`: `u(BLOCK(8),*) ONTO (4)`"
            raise checks.fault(code, f"--distribute: {cause.message}", said.span, help) from None


def _on_same_processors(symbol: Symbol, how: hpf.Distribute) -> hpf.Distribute:
    root = checks.chain(symbol)[-1]
    old = root.mapping.how if root.mapping else None
    if not isinstance(old, hpf.Distribute) or not old.onto or old.section:
        return how
    onto = checks.find_arrangement(symbol.scope, old.onto.id)
    fits = onto and len(onto.shape) == checks.spread(how.formats or ())
    return replace(how, onto=old.onto) if fits else how
