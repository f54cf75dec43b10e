"""Models of Fortran's run-time library, for the calls that `ir/fortran_runtime.py` defines."""

from estimator.evaluate.library.calls import Model
from estimator.evaluate.library.fortran import intrinsics, reading, units, writing
from estimator.ir.fortran_runtime import PREFIX

_BY_NAME = {**intrinsics.MODELS, **units.MODELS, "read": reading.read, "write": writing.write}

MODELS: dict[str, Model] = {PREFIX + name: model for name, model in _BY_NAME.items()}
