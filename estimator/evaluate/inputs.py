"""The inputs that the user sets or leaves free, and the domain in which formulas hold.

A free input is a symbol with a witness. A condition on symbols alone goes the way that the witness
takes it, and joins the domain.
"""

from collections.abc import Hashable

from estimator.diagnostics import Diagnostic, InputError
from estimator.evaluate.options import Options
from estimator.evaluate.predicates import Predicate, World, at_rank
from estimator.ir.nodes import Type
from estimator.symbolic.algebra import le, negation, reapply, rebuild, select, sub, substitute
from estimator.symbolic.numeric import TRUTH_VALUED
from estimator.symbolic.values import Apply, Atom, Poly, Symbol, Value, poly, varies

DEFAULT_WITNESS = 100
_SAMPLED_RANKS = 256
_TRUTHS = {".true.": 1, "true": 1, ".false.": 0, "false": 0}


def at_witness(value: Value) -> Value:
    if type(value) is not Poly:
        return value
    return substitute(value, {s: s.witness for s in value.leaves if type(s) is Symbol})


class Inputs:
    def __init__(self, options: Options, world: World) -> None:
        self._options = options
        self._world = world
        self.used: set[str] = set()
        self.witnesses: dict[str, int] = {}
        self.defaulted: set[str] = set()  # symbols whose witness nobody gave
        self.domain: dict[Hashable, Poly] = {}

    def symbol(self, name: str, witness: int | None) -> Value:
        if witness is None:
            witness = DEFAULT_WITNESS
            self.defaulted.add(name)
        else:
            self.defaulted.discard(name)
        self.witnesses[name] = witness
        return poly(Symbol.of(name, witness))

    def setting(self, name: str, type: Type) -> int | float | None:
        text = self._options.settings.get(name)
        if text is None:
            return None
        self.used.add(name)
        try:
            number = _TRUTHS.get(text.lower())
            number_or_real = float(text.lower().replace("d", "e")) if number is None else number
            if type.kind == "real":
                return float(number_or_real)
            if number_or_real == int(number_or_real):
                return int(number_or_real)
        except (ValueError, OverflowError):
            pass
        wanted = "a number" if type.kind == "real" else "an integer"
        raise InputError(Diagnostic("bad-setting", f"--set {name}={text}: `{name}` needs {wanted}"))

    def pinned(self, name: str, type: Type, written: Value) -> Value:
        """What an overridden variable gets when the program writes this to it."""
        setting = self.setting(name, type)
        if name not in self._options.symbols:
            return written if setting is None else setting
        if type.kind == "real":
            message = f"--symbol {name}: only an integer can be left free"
            raise InputError(Diagnostic("bad-setting", message))
        self.used.add(name)
        witness = at_witness(written) if setting is None else setting
        if isinstance(witness, int):
            return self.symbol(name, witness)
        return self.symbol(name, None if name in self.defaulted else self.witnesses.get(name))

    def follow(self, value: Value, where: Predicate) -> Value:
        """The value with every choice that depends on symbols alone made as at the witness."""
        if type(value) is not Poly or not any(type(atom) is Symbol for atom in value.leaves):
            return value
        return rebuild(value, lambda atom: self._follow(atom, where))

    def _follow(self, atom: Atom, where: Predicate) -> Value:
        if type(atom) is not Apply:
            return poly(atom)
        args = [self.follow(arg, where) for arg in atom.args]
        if atom.name in ("min", "max"):
            ordered = self._decide(le(*args), where)
            if type(ordered) is not Poly:
                return select(ordered, *(args if atom.name == "min" else args[::-1]))
        value = reapply(atom.name, *args)
        return self._decide(value, where) if atom.name in TRUTH_VALUED else value

    def _decide(self, condition: Value, where: Predicate) -> Value:
        if type(condition) is not Poly or any(type(a) is not Symbol for a in condition.leaves):
            return condition
        ranks = self._world.members(where.ranks) if varies(condition) else [0]
        for rank in {*ranks[:: 1 + len(ranks) // _SAMPLED_RANKS], *ranks[-1:]}:
            own = at_rank(condition, rank)
            self._require(own if at_witness(own) else negation(own))
        return at_witness(condition)

    def _require(self, condition: Value) -> None:
        if type(condition) is not Poly:
            return
        match condition.atom:
            case Apply(name="le0", args=(Poly() as form,)):  # of `form + c <= 0`, the tightest
                key = sub(form, form.terms.get((), 0))
                old = self.domain.get(key)
                if old is None or _constant(old) < _constant(condition):
                    self.domain[key] = condition
            case _:
                self.domain[condition,] = condition


def _constant(condition: Poly) -> int:
    match condition.atom:
        case Apply(args=(Poly() as form,)) if isinstance(constant := form.terms.get(()), int):
            return constant
    return 0
