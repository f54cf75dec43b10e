"""The modules that come with a compiler or an MPI library, as scopes."""

from collections.abc import Callable
from functools import cache

from estimator.diagnostics import Span
from estimator.frontends.fortran.folding import long
from estimator.frontends.fortran.symbols.operands import Operand, unplaced
from estimator.frontends.fortran.symbols.scopes import Scope, Symbol
from estimator.frontends.fortran.symbols.types import (
    DOUBLE,
    INTEGER,
    LOGICAL,
    DataType,
    Derived,
    character,
)
from estimator.frontends.fortran.syntax.tree import Line
from estimator.ir import mpi
from estimator.ir.nodes import INT, POINTER, TEXT, Const

_NOWHERE = Line("Module_Stmt", (), Span(""))
_C_KINDS = {
    1: "signed_char int8_t int_least8_t int_fast8_t bool char",
    2: "short int16_t int_least16_t",
    4: "int int32_t int_least32_t float float_complex",
    8: "long long_long size_t int64_t int_least64_t int_fast16_t int_fast32_t int_fast64_t intmax_t"
    " intptr_t ptrdiff_t double double_complex",
    10: "long_double long_double_complex",
    16: "int128_t float128 float128_complex",
}
_C_CHARACTERS = "null_char:0 alert:7 backspace:8 horizontal_tab:9 new_line:10 vertical_tab:11"
_C_CHARACTERS += " form_feed:12 carriage_return:13"
_ENVIRONMENT = (
    "input_unit:5 output_unit:6 error_unit:0 int8:1 int16:2 int32:4 int64:8 real32:4 real64:8"
    " real128:16 iostat_end:-1 iostat_eor:-2 numeric_storage_size:32 character_storage_size:8"
    " file_storage_size:8 atomic_int_kind:4 atomic_logical_kind:4"
)
_KIND_LISTS = {"integer": (1, 2, 4, 8, 16), "logical": (1, 2, 4, 8, 16), "real": (4, 8, 10, 16)}
_OPENMP = (
    "openmp_version:201511 omp_lock_kind:4 omp_nest_lock_kind:8 omp_sched_kind:4"
    " omp_proc_bind_kind:4 omp_sched_static:1 omp_sched_dynamic:2 omp_sched_guided:3"
    " omp_sched_auto:4"
)
_OPENMP_FUNCTIONS = {
    INTEGER: "get_thread_num get_num_threads get_max_threads get_num_procs get_thread_limit"
    " get_level get_active_level get_max_active_levels get_team_size get_ancestor_thread_num"
    " get_num_devices get_default_device get_initial_device get_device_num get_num_teams"
    " get_team_num get_num_places get_place_num get_proc_bind test_nest_lock",
    LOGICAL: "in_parallel in_final get_dynamic get_nested is_initial_device test_lock",
    DOUBLE: "get_wtime get_wtick",
}
_OPENMP_SUBROUTINES = (
    "set_num_threads set_dynamic set_nested set_schedule get_schedule set_max_active_levels"
    " set_default_device init_lock destroy_lock set_lock unset_lock init_nest_lock"
    " destroy_nest_lock set_nest_lock unset_nest_lock"
)
_MPI = (
    f"mpi_status_size:{mpi.STATUS_SIZE} mpi_source:1 mpi_tag:2 mpi_error:3 mpi_address_kind:8"
    " mpi_offset_kind:8 mpi_count_kind:8 mpi_integer_kind:4"
)
_HANDLES = "comm group datatype request op info win file errhandler message session"
_HANDLE_CONSTANTS = {
    "comm": "COMM_WORLD COMM_SELF",
    "group": "GROUP_EMPTY",
    "op": "MAX MIN SUM PROD LAND BAND LOR BOR LXOR BXOR MINLOC MAXLOC REPLACE NO_OP",
    "errhandler": "ERRORS_ARE_FATAL ERRORS_RETURN ERRORS_ABORT",
    "message": "MESSAGE_NO_PROC",
    "info": "INFO_ENV",
}
_HPF_SCANS = "all any copy count iall iany iparity maxval minval parity product sum"
_HPF_LIBRARY = (
    "grade_up grade_down sort_up sort_down hpf_alignment hpf_distribution hpf_template"
    " hpf_map_array hpf_number_mapped"
)
_HPF_LOCAL_LIBRARY = (
    "global_alignment global_distribution global_template global_lbound global_ubound global_shape"
    " global_size abstract_to_physical physical_to_abstract local_to_global global_to_local"
    " local_blkcnt local_lindex local_uindex"
)
ADDRESS = DataType("handle", 8)  # of MPI_IN_PLACE and its kin, which are passed as they are


def _scope(name: str) -> Scope:
    return Scope("module", name, name, _NOWHERE)


def _constant(scope: Scope, name: str, operand: Operand) -> None:
    symbol = scope.declare(name, _NOWHERE.span)
    symbol.attributes.add("parameter")
    symbol.type, symbol.operand = operand.type, operand


def _pairs(text: str) -> list[tuple[str, int]]:
    return [(name, int(value)) for name, value in (word.split(":") for word in text.split())]


def _integers(scope: Scope, pairs: list[tuple[str, int]]) -> Scope:
    for name, value in pairs:
        _constant(scope, name, Operand(INTEGER, Const(value, INT)))
    return scope


def _procedures(scope: Scope, names: str) -> Scope:
    for name in names.split():
        scope.declare(name, _NOWHERE.span).attributes.add("intrinsic")
    return scope


@cache
def handle(name: str, size: int) -> DataType:
    derived = Derived(name, _scope(name), handle=size, laid_out=True)
    return DataType("handle", size, derived=derived)


def _handle_type(scope: Scope, name: str, size: int) -> DataType:
    type = handle(name, size)
    assert type.derived
    scope.types[name] = type.derived
    return type


def _iso_c_binding() -> Scope:
    kinds = [(f"c_{name}", kind) for kind, names in _C_KINDS.items() for name in names.split()]
    scope = _integers(_scope("iso_c_binding"), kinds)
    for name, code in _pairs(_C_CHARACTERS):
        _constant(scope, f"c_{name}", Operand(character(1), Const(bytes([code]), TEXT)))
    for name in ("ptr", "funptr"):
        type = _handle_type(scope, f"c_{name}", 8)
        _constant(scope, f"c_null_{name}", Operand(type, Const(0, POINTER)))
    return _procedures(scope, "c_loc c_funloc c_f_pointer c_f_procpointer c_associated c_sizeof")


def _iso_fortran_env() -> Scope:
    scope = _integers(_scope("iso_fortran_env"), _pairs(_ENVIRONMENT))
    for base, kinds in _KIND_LISTS.items():
        items = tuple(Const(kind, INT) for kind in kinds)
        listed = Operand(INTEGER, dimensions=unplaced([long(len(kinds))]), items=items)
        _constant(scope, f"{base}_kinds", listed)
    return _procedures(scope, "compiler_version compiler_options")


def _ieee() -> Scope:
    scope = _procedures(_scope("ieee_arithmetic"), "ieee_is_nan ieee_is_finite")
    scope.attributes.add("incomplete")
    return scope


def _omp_lib() -> Scope:
    """Its procedures are externals, which the library models under their linker names."""
    scope = _integers(_scope("omp_lib"), _pairs(_OPENMP))
    for type, names in _OPENMP_FUNCTIONS.items():
        for name in names.split():
            symbol = scope.declare(f"omp_{name}", _NOWHERE.span)
            symbol.type, symbol.attributes = type, {"external"}
    for name in _OPENMP_SUBROUTINES.split():
        scope.declare(f"omp_{name}", _NOWHERE.span).attributes.add("external")
    return scope


def _hpf_library(names: str) -> Scope:
    """Only MY_PROCESSOR is understood. The other procedures are unknown externals."""
    scope = _procedures(_scope("hpf_library"), "my_processor")
    scans = (f"{a}_{b}" for a in _HPF_SCANS.split() for b in ("prefix", "suffix", "scatter"))
    for name in (*names.split(), *scans):
        scope.declare(name, _NOWHERE.span).attributes.add("foreign")
    return scope


def _status() -> Derived:
    members = _scope("mpi_status")
    derived = Derived("mpi_status", members, laid_out=True, size=4 * mpi.STATUS_SIZE, alignment=4)
    for at, name in enumerate(("mpi_source", "mpi_tag", "mpi_error")):
        derived.components[name] = Symbol(name, members, _NOWHERE.span, type=INTEGER), 4 * at
    return derived


def _mpi(typed: bool) -> Scope:
    scope = _integers(_scope("mpi"), _pairs(_MPI))
    scope.attributes.add("mpi")
    scope.types["mpi_status"] = _STATUS
    types: dict[str, DataType] = {}
    for name in _HANDLES.split():
        type = _handle_type(scope, f"mpi_{name}", 4)
        listed = [f"{name.upper()}_NULL", *_HANDLE_CONSTANTS.get(name, "").split()]
        types |= {f"MPI_{constant}": type for constant in listed}
    types |= dict.fromkeys(mpi.DATATYPES, handle("mpi_datatype", 4))
    for name, value in mpi.CONSTANTS.items():
        type = types.get(name, INTEGER) if typed else INTEGER
        _constant(scope, name.lower(), Operand(type, Const(value, INT)))
    for name, value in mpi.ADDRESSES.items():
        _constant(scope, name.lower(), Operand(ADDRESS, address=Const(value, POINTER)))
    for name in ("mpi_subarrays_supported", "mpi_async_protects_nonblocking"):
        _constant(scope, name, Operand(LOGICAL, Const(int(typed), INT)))
    return scope


_STATUS = _status()
_MODULES: dict[str, Callable[[], Scope]] = {
    "iso_c_binding": _iso_c_binding,
    "iso_fortran_env": _iso_fortran_env,
    "hpf_library": lambda: _hpf_library(_HPF_LIBRARY),
    "hpf_local_library": lambda: _hpf_library(f"{_HPF_LIBRARY} {_HPF_LOCAL_LIBRARY}"),
    "mpi": lambda: _mpi(typed=False),
    "mpi_f08": lambda: _mpi(typed=True),
    **dict.fromkeys(("ieee_arithmetic", "ieee_exceptions", "ieee_features"), _ieee),
    **dict.fromkeys(("omp_lib", "omp_lib_kinds"), _omp_lib),
}


@cache
def builtin_module(name: str) -> Scope | None:
    return _MODULES[name]() if name in _MODULES else None
