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
    "Shorts": "cython.int[::1]",
    "ShortRows": "cython.int[:, ::1]",
    "IntRows": "cython.longlong[:, ::1]",
    "IntCube": "cython.longlong[:, :, ::1]",
    "Floats": "cython.double[::1]",
    "FloatRows": "cython.double[:, ::1]",
    "FloatCube": "cython.double[:, :, ::1]",
}
HINTS = '''
cdef extern from *:
    """
    #ifndef __GNUC__
    #define __builtin_prefetch(address)
    #endif
    static inline void p3t_prefetch(void *record) {
        for (int at = 0; at < 320; at += 64) __builtin_prefetch((char *)record + at);
    }
    #define p3t_prefetch_item(records, at) p3t_prefetch(PyList_GET_ITEM(records, at))
    """
    void prefetch "p3t_prefetch" (object) noexcept
    void prefetch_item "p3t_prefetch_item" (list, Py_ssize_t) noexcept
    void prefetch_cell "__builtin_prefetch" (void *) noexcept
'''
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

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if ast.unparse(node.func) == "prefetch_cell":
            node.args = [ast.Call(ast.parse("cython.address").body[0].value, node.args, [])]
        return self.generic_visit(node)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module.startswith((PACKAGE, "__future__")) else node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        in_c = "cython.cfunc" in map(ast.unparse, node.decorator_list)
        if in_c and ast.unparse(node.returns) == "None":
            node.returns = ast.Name("Short")
            for inner in ast.walk(node):
                if isinstance(inner, ast.Return):
                    inner.value = ast.Constant(0)
        if in_c and ast.unparse(node.returns) in ("Int", "Short", "Bool", "float"):
            # Otherwise Python is asked after every call whether there was an exception.
            node.decorator_list.append(ast.parse("cython.exceptval(-9, check=True)").body[0].value)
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

        source = Path(self.build_temp, FOLDER, "_compiled.py")
        source.parent.mkdir(parents=True, exist_ok=True)
        source.write_text(joined())
        source.with_suffix(".pxd").write_text(HINTS)
        (made,) = cythonize(
            [Extension(extension.name, [str(source)])],
            include_path=[self.build_temp],
            compiler_directives=DIRECTIVES,
            quiet=True,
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
