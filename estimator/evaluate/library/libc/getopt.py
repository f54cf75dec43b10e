"""GNU `getopt` and `getopt_long`.

Operands that come before an option are moved behind it when it is read, so that at the end they
all follow `optind`. A place inside a group such as `-abc` is kept in a static.
"""

from typing import NamedTuple

from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.ir.nodes import INT, POINTER
from estimator.symbolic.algebra import add
from estimator.symbolic.values import Value

_OPTION_SIZE, _HAS_ARG, _FLAG, _VAL = 32, 8, 16, 24  # struct option
_NONE, _REQUIRED = 0, 1
_UNKNOWN, _INCOMPLETE, _DONE = ord("?"), ord(":"), -1


class _Step(NamedTuple):
    result: int
    words: int  # how many are used up
    argument: Value = 0
    within: int = 0  # where the next letter of a group is


class _Parser:
    def __init__(self, call: LibraryCall) -> None:
        self.call = call
        self.vector = call.args[1]
        self.addresses = [
            call.load(add(self.vector, at * POINTER.size), POINTER)
            for at in range(call.integer(call.args[0]))
        ]
        self.words = [call.string(address) for address in self.addresses]
        self.letters = call.string(call.args[2])
        self.quiet = self.letters.lstrip(b"+-").startswith(b":")

    def read(self, name: str) -> int:
        return self.call.integer(self.call.load(self.call.static(name), INT))

    def write(self, name: str, value: int) -> None:
        self.call.store(self.call.static(name), INT, value)

    def next(self) -> int:
        first, within = max(self.read("optind"), 1), self.read("getopt.within")
        at, words = first, self.words
        while at < len(words) and not self.letters.startswith((b"+", b"-")):
            if _is_option(words[at]):
                break
            at += 1
        if at >= len(words):
            step = _Step(_DONE, 0)
        elif not _is_option(words[at]):
            in_order = self.letters.startswith(b"-")
            step = _Step(1, 1, self.addresses[at]) if in_order else _Step(_DONE, 0)
        elif words[at] == b"--":
            step = _Step(_DONE, 1)
        else:
            step = (None if within else self.long(at)) or self.short(at, within or 1)
        if at > first:
            moved = self.addresses[at : at + step.words] + self.addresses[first:at]
            for place, address in enumerate(moved, first):
                self.call.store(add(self.vector, place * POINTER.size), POINTER, address)
        self.write("optind", first + step.words)
        self.write("getopt.within", step.within)
        self.call.store(self.call.static("optarg"), POINTER, step.argument)
        return step.result

    def refuse(self, at: int, why: bytes, letter: int, result: int = _UNKNOWN) -> int:
        self.write("optopt", letter)
        if not self.quiet:
            self.call.output(lambda: b"%s: %s '%s'\n" % (self.words[0], why, self.words[at]))
        return result if self.quiet else _UNKNOWN

    def with_next_word(self, at: int, result: int) -> _Step:
        if at + 1 < len(self.words):
            return _Step(result, 2, self.addresses[at + 1])
        return _Step(self.refuse(at, b"option requires an argument", result, _INCOMPLETE), 1)

    def short(self, at: int, within: int) -> _Step:
        letter, last = self.words[at][within], within + 1 == len(self.words[at])
        _, found, rest = self.letters.lstrip(b"+-").partition(bytes([letter]))
        if not found or found == b":":
            letter = self.refuse(at, b"invalid option", letter)
        elif rest.startswith(b":") and not last:
            return _Step(letter, 1, add(self.addresses[at], within + 1))
        elif rest.startswith(b":") and not rest.startswith(b"::"):
            return self.with_next_word(at, letter)
        return _Step(letter, 1) if last else _Step(letter, 0, within=within + 1)

    def long(self, at: int) -> _Step | None:
        call, word = self.call, self.words[at]
        dashes = 2 if word.startswith(b"--") else 1
        as_short = dashes == 1 and word[1] in self.letters
        if call.name == "getopt" or (as_short and len(word) == 2):
            return None
        if dashes == 1 and call.name != "getopt_long_only":
            return None
        name, equals, _ = word[dashes:].partition(b"=")
        names: list[bytes] = []
        while (text := call.load(add(call.args[3], len(names) * _OPTION_SIZE), POINTER)) != 0:
            names.append(call.string(text))
        fitting = [names.index(name)] if name in names else []
        fitting = fitting or [n for n, each in enumerate(names) if each.startswith(name)]
        if len(fitting) != 1:
            return None if as_short else _Step(self.refuse(at, b"unrecognized option", 0), 1)
        option = add(call.args[3], fitting[0] * _OPTION_SIZE)
        takes, value = (call.integer(call.load(add(option, f), INT)) for f in (_HAS_ARG, _VAL))
        if equals and takes == _NONE:
            return _Step(self.refuse(at, b"option doesn't allow an argument", value), 1)
        step = _Step(value, 1, add(self.addresses[at], dashes + len(name) + 1) if equals else 0)
        if takes == _REQUIRED and not equals and (step := self.with_next_word(at, value)).words < 2:
            return step
        if call.args[4] != 0:
            call.store(call.args[4], INT, fitting[0])
        if (flag := call.load(add(option, _FLAG), POINTER)) == 0:
            return step
        call.store(flag, INT, value)
        return step._replace(result=0)


def _is_option(word: bytes) -> bool:
    return word.startswith(b"-") and word != b"-"


def _getopt(call: LibraryCall) -> Value:
    try:
        return _Parser(call).next()
    except NotKnown as lack:
        call.store(call.static("optind"), INT, lack.unknown)
        call.store(call.static("optarg"), POINTER, lack.unknown)
        raise


MODELS: dict[str, Model] = dict.fromkeys(("getopt", "getopt_long", "getopt_long_only"), _getopt)
