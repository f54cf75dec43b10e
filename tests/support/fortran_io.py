"""I/O statements on a fixed set of variables, run by p3t's models or written out for gfortran.

A step is `(statement, specifiers, items)`. An item is a variable's name or a Python value, and `|`
among them starts a new call of the same statement, as an implied DO would.
"""

import struct
import subprocess

from estimator.evaluate.library.fortran import MODELS
from estimator.ir import fortran_runtime as runtime
from estimator.ir.nodes import DOUBLE, INT, LONG, TEXT, Const
from tests.support.library_calls import FakeCall
from tests.support.oracles import require

# Kind, size and shape.
VARIABLES = {
    **dict.fromkeys("ijk", ("integer", 4, ())),
    **{"n": ("integer", 8, ()), "x": ("real", 4, ()), "d": ("real", 8, ())},
    **{"z": ("complex", 16, ()), "l": ("logical", 4, ()), "s": ("character", 8, ())},
    **{"t": ("character", 24, ()), "v": ("integer", 4, (4,)), "m": ("integer", 4, (2, 3))},
}
GROUP = "ijxdzlsvm"


class Variable(str):
    """A specifier's value that is a variable and not a text."""


class Program(FakeCall):
    def __init__(self, argv=(b"a.out",)):
        super().__init__(argv)
        self.places = {}
        for name, (kind, size, shape) in VARIABLES.items():
            self.declare(name, kind, size, shape)

    def declare(self, name, kind, size, shape=()):
        count = 1
        for extent in shape:
            count *= extent
        numbers = (Const(number, LONG) for number in (self.allocate(size * count), size, count))
        bounds = tuple((Const(1, LONG), Const(extent, LONG)) for extent in shape)
        self.places[name] = runtime.Place(kind, *numbers, None, name, bounds)

    def bytes_of(self, name):
        place = self.places[name]
        return self.read(place.address.value, place.size.value * place.count.value)

    def value_of(self, name):
        return self.load(self.places[name].address.value, INT)

    def step(self, name, specifiers, items=(), catches=("err", "end", "eor")):
        keywords = {
            keyword: self.places[value] if isinstance(value, Variable) else _given(value)
            for keyword, value in specifiers.items()
            if value != "*"
        }
        flags = [*catches, *["list"] * (specifiers.get("fmt") == "*")]
        parts = [[]]
        for item in GROUP if "nml" in specifiers else items:
            if item == "|":
                parts.append([])
            else:
                parts[-1].append(self.places[item] if isinstance(item, str) else _given(item))
        for at, part in enumerate(parts):
            own = (["continued"] if at else flags) + ["more"] * (at < len(parts) - 1)
            call = runtime.call(name, self.span, {} if at else keywords, part, own)
            result = self.run(MODELS, call)
        return result


def _given(value):
    match value:
        case str() | bytes():
            text = value.encode() if isinstance(value, str) else value
            return runtime.Given("character", Const(text, TEXT))
        case bool():
            return runtime.Given("logical", Const(int(value), INT))
        case float():
            return runtime.Given("real", Const(value, DOUBLE))
    return runtime.Given("integer", Const(value, INT))


def modelled(steps):
    """What is printed, and after each step the sign of IOSTAT and every variable's bytes."""
    program, states = Program(), []
    for step in steps:
        status = program.step(*step)
        states.append((min(status, 1), {name: program.bytes_of(name) for name in VARIABLES}))
    return program.printed.decode().split("\n"), states


def compiled(steps, folder):
    """The same, from gfortran."""
    lines = ["integer ios", _declarations(), f"namelist /deck/ {', '.join(GROUP)}"]
    lines += [f"{name} = transfer(repeat(char(0), 99), {name})" for name in "ijknxdzst"]
    lines += ["l = .false.; v = 0; m = 0", "open(99, file='states', access='stream')"]
    for name, specifiers, *items in steps:
        control = [f"{key}={_specifier(key, value)}" for key, value in specifiers.items()]
        listed = [i if isinstance(i, str) else _literal(i) for i in (*items, ())[0] if i != "|"]
        lines.append(f"{name}({', '.join(control)}, iostat=ios) {', '.join(listed)}")
        lines.append("call record")
    lines += [
        "contains",
        "subroutine record",
        f"write(99) ios, {', '.join(VARIABLES)}",
        "end",
        "end",
    ]
    (folder / "steps.f90").write_text("\n".join(lines))
    compiler = [require("gfortran"), "-std=legacy", "-ffree-line-length-none", "-w"]
    subprocess.run([*compiler, "steps.f90"], cwd=folder, check=True)
    printed = subprocess.run(["./a.out"], cwd=folder, check=True, capture_output=True, text=True)
    sizes = {name: len(Program().bytes_of(name)) for name in VARIABLES}
    layout = "<i" + "".join(f"{size}s" for size in sizes.values())
    records = struct.iter_unpack(layout, (folder / "states").read_bytes())
    states = [(min(ios, 1), dict(zip(sizes, held, strict=True))) for ios, *held in records]
    return printed.stdout.split("\n"), states


def _declarations():
    return "\n".join(
        f"{kind}*{size} {name}{f'({str(list(shape))[1:-1]})' if shape else ''}"
        for name, (kind, size, shape) in VARIABLES.items()
    )


def _specifier(keyword, value):
    return (
        value
        if isinstance(value, Variable) or value == "*" or keyword == "nml"
        else _literal(value)
    )


def _literal(value):
    match value:
        case str() | bytes():
            text = value if isinstance(value, str) else value.decode()
            return "'{}'".format(text.replace("'", "''"))
        case bool():
            return f".{value}."
        case float():
            return f"{value:.17e}".replace("e", "d")
    return str(value)
