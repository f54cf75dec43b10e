"""Compiles the simulator's core. Everything else about the package is in pyproject.toml.

The core's files are plain Python. Here they are joined into one module for Cython, with C types
in place of the names in `native.py`, and with the numbers of `codes.py` written out.
"""

import ast
import runpy
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

PACKAGE = "estimator.network.core"
FOLDER = Path(*PACKAGE.split("."))
C_TYPES = {
    "Int": "cython.longlong",
    "Short": "cython.int",
    "Bool": "cython.bint",
    "Ints": "cython.longlong[::1]",
    "IntRows": "cython.longlong[:, ::1]",
    "IntCube": "cython.longlong[:, :, ::1]",
    "Floats": "cython.double[::1]",
    "FloatRows": "cython.double[:, ::1]",
    "FloatCube": "cython.double[:, :, ::1]",
}
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": False,
    "wraparound": False,
    "initializedcheck": False,
    "auto_pickle": False,
}


class ForCython(ast.NodeTransformer):
    def __init__(self) -> None:
        codes = runpy.run_path(str(FOLDER / "codes.py"))
        self._names = C_TYPES | {name: repr(codes[name]) for name in codes if name.isupper()}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        text = self._names.get(node.id)
        return ast.parse(text, mode="eval").body if text else node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module.startswith((PACKAGE, "__future__")) else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        in_c = "cython.cfunc" in map(ast.unparse, node.decorator_list)
        if in_c and ast.unparse(node.returns) == "None":
            # An int reports an exception by itself; after a void function Python has to be asked.
            node.returns = ast.Name("Short")
            for inner in ast.walk(node):
                if isinstance(inner, ast.Return):
                    inner.value = ast.Constant(0)
        return self.generic_visit(node)


def joined() -> str:
    core = runpy.run_path(str(FOLDER / "__init__.py"))
    trees = (ast.parse((FOLDER / f"{name}.py").read_text()) for name in core["PARTS"])
    head = (
        "from __future__ import annotations",
        "import cython",
        f"from {PACKAGE}.native import view",
        f"FINGERPRINT = {core['fingerprint'](FOLDER)!r}",
    )
    return "\n".join([*head, *(ast.unparse(ForCython().visit(tree)) for tree in trees), ""])


class BuildCore(build_ext):
    def build_extension(self, extension: Extension) -> None:
        from Cython.Build import cythonize

        source = Path(self.build_temp, "_compiled.py")
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(joined())
        (made,) = cythonize(
            [Extension(extension.name, [str(source)])], compiler_directives=DIRECTIVES, quiet=True
        )
        extension.sources = made.sources
        if self.compiler.compiler_type == "unix":
            # Fused multiply-adds would round differently from the same code run as Python.
            extension.extra_compile_args = ["-g0", "-ffp-contract=off"]
        super().build_extension(extension)


# Optional: without a C compiler the installation succeeds, and the core runs as Python.
setup(
    ext_modules=[Extension(f"{PACKAGE}._compiled", [], optional=True)],
    cmdclass={"build_ext": BuildCore},
)
