"""A one-rank `LibraryCall` over a bytearray, for testing models without the evaluator."""

import struct

from estimator.diagnostics import Span
from estimator.evaluate.library.calls import NotKnown
from estimator.symbolic.values import Unknown


class FakeCall:
    def __init__(self, argv=(b"a.out",)):
        self.argv, self.span, self.threads = argv, Span("test.f90", 1), 1
        self.memory = bytearray(16)
        self.forgotten = []  # of each byte: its Unknown, or None
        self.state, self.assumptions = {}, []
        self.printed, self.status, self.stores = b"", None, 0

    def run(self, models, call):
        """Run the model of an IR `Call` whose arguments are constants."""
        self.name = call.target
        self.args = [arg.value for arg in call.args]
        self.types = [arg.type for arg in call.args]
        return models[call.target](self)

    def allocate(self, size):
        address = len(self.memory)
        self.memory += bytes(size)
        self.forgotten += [None] * (len(self.memory) - len(self.forgotten))
        return address

    def integer(self, value):
        if isinstance(value, Unknown):
            raise NotKnown(value)
        return value

    real = text = integer

    def read(self, address, size):
        for unknown in filter(None, self.forgotten[address : address + size]):
            raise NotKnown(unknown)
        return bytes(self.memory[address : address + size])

    def write(self, address, data):
        self.stores += 1
        self.memory[address : address + len(data)] = data
        self.forgotten[address : address + len(data)] = [None] * len(data)

    def load(self, address, type):
        return self.forgotten[address] or struct.unpack_from(_code(type), self.memory, address)[0]

    def store(self, address, type, value):
        self.write(address, struct.pack(_code(type), value))

    def forget(self, address, size, unknown):
        self.forgotten[address : address + size] = [unknown] * size

    def recall(self, key):
        return self.integer(self.state.get(key))

    def remember(self, key, state):
        hash(state)
        self.state[key] = state

    publish = remember

    def unknown(self, what, *, varies=False):
        return Unknown(what, self.span, varies=varies)

    def output(self, text):
        self.printed += text()

    def stop(self, status):
        self.status = status

    def assume(self, code, message, help="", counts=()):
        self.assumptions.append(code)


def _code(type):
    return "<" + ({4: "f", 8: "d"} if type.kind == "real" else {4: "i", 8: "q"})[type.size]
