"""The array object: a view, by shape and strides, of a block of memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from estimator.evaluate.library.python.objects import Kind, Obj
from estimator.evaluate.library.python.py import Py
from estimator.ir import nodes as ir
from estimator.symbolic import algebra
from estimator.symbolic.values import Value

# By name: NumPy's letter for the kind, the size in bytes, and the buffer protocol's type code.
_LAYOUTS = {
    "bool": ("b", 1, "?"),
    "int8": ("i", 1, "b"),
    "int16": ("i", 2, "h"),
    "int32": ("i", 4, "i"),
    "int64": ("i", 8, "l"),
    "uint8": ("u", 1, "B"),
    "uint16": ("u", 2, "H"),
    "uint32": ("u", 4, "I"),
    "uint64": ("u", 8, "L"),
    "float16": ("f", 2, "e"),
    "float32": ("f", 4, "f"),
    "float64": ("f", 8, "d"),
    "complex64": ("c", 8, "F"),
    "complex128": ("c", 16, "D"),
}
_KINDS: dict[str, Kind] = {"b": "bool", "i": "int", "u": "int", "f": "float", "c": "complex"}


@dataclass(frozen=True)
class Dtype(Obj):
    TYPES = ("numpy.dtype",)
    name: str

    @property
    def letter(self) -> str:
        return _LAYOUTS[self.name][0]

    @property
    def kind(self) -> Kind:
        return _KINDS[self.letter]

    @property
    def size(self) -> int:
        return _LAYOUTS[self.name][1]

    @property
    def typecode(self) -> str:
        return _LAYOUTS[self.name][2]

    @property
    def is_integer(self) -> bool:
        return self.kind in ("bool", "int")

    @property
    def type(self) -> ir.Type:
        if self.is_integer:
            return ir.Type("unsigned" if self.letter == "u" else "int", self.size)
        return ir.Type("real" if self.kind == "float" else "complex", self.size)


DTYPES = {name: Dtype(name) for name in _LAYOUTS}
BOOL, INT64, FLOAT64, COMPLEX128 = (DTYPES[n] for n in ("bool", "int64", "float64", "complex128"))


@dataclass(frozen=True)
class Array(Obj):
    """Strides are in bytes. One that is `temporary` owns its block, and nothing else holds it."""

    TYPES = ("numpy.ndarray",)
    address: Value
    shape: tuple[Value, ...]
    strides: tuple[Value, ...]
    dtype: Dtype
    temporary: bool = False

    def kept(self) -> Array:
        return replace(self, temporary=False) if self.temporary else self

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> Value:
        return algebra.multiplied(self.shape)

    @property
    def nbytes(self) -> Value:
        return algebra.mul(self.count, self.dtype.size)

    @property
    def c_contiguous(self) -> Value:
        """A truth value, which may differ by rank."""
        return self._is_dense("C")

    @property
    def f_contiguous(self) -> Value:
        return self._is_dense("F")

    def _is_dense(self, order: str) -> Value:
        wanted = dense_strides(self.shape, self.dtype.size, order)
        fits = algebra.all_of(
            1 if stride == dense else algebra.either(algebra.eq(n, 1), algebra.eq(stride, dense))
            for n, stride, dense in zip(self.shape, self.strides, wanted, strict=True)
        )
        return fits if fits == 1 else algebra.either(fits, algebra.eq(self.count, 0))


def dense_strides(shape: Sequence[Value], size: int, order: str = "C") -> tuple[Value, ...]:
    def faster(axis: int) -> Sequence[Value]:
        return shape[:axis] if order == "F" else shape[axis + 1 :]

    return tuple(algebra.multiplied((size, *faster(axis))) for axis in range(len(shape)))


def new_array(py: Py, shape: Sequence[Value], dtype: Dtype, order: str = "C") -> Array:
    """A temporary whose contents are field data."""
    from estimator.evaluate.memory.pieces import FIELD

    shape = tuple(py.settled(extent, "the shape of an array") for extent in shape)
    size = algebra.multiplied((dtype.size, *shape))
    address = py.allocate(size, zeroed=False, kind="array")
    py.context.forget(address, None, FIELD)
    return Array(address, shape, dense_strides(shape, dtype.size, order), dtype, temporary=True)
