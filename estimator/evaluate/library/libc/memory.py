"""Allocation, which always succeeds, and the functions on raw bytes."""

from estimator.evaluate.library.calls import LibraryCall, Model, NotKnown
from estimator.ir.nodes import POINTER
from estimator.symbolic.algebra import add, minimum, mul
from estimator.symbolic.values import Value

LARGEST_KNOWN = 64 << 10  # more bytes than this are data, and are not worked through
_SORTED_EXACTLY = 256
_PAGE = 4096


def _aligned(call: LibraryCall, size: Value, alignment: Value) -> Value:
    return call.allocate(size, alignment=max(alignment, 16) if isinstance(alignment, int) else 16)


def _posix_memalign(call: LibraryCall) -> Value:
    target, alignment, size = call.args
    call.store(target, POINTER, _aligned(call, size, alignment))
    return 0


def _realloc(call: LibraryCall) -> Value:
    old, size = call.args
    new = call.allocate(size)
    try:
        if call.integer(old):
            call.copy(new, old, minimum(size, call.size_of(old)))
            call.release(old)
    except NotKnown as lack:
        call.forget(new, None, lack.unknown)
    return new


def _memcpy(call: LibraryCall) -> Value:
    target, source, size = call.args
    call.copy(target, source, size)
    return target


def _memset(call: LibraryCall) -> Value:
    target, byte, size = call.args
    call.copy(target, None, size)
    if byte != 0:
        try:
            if (count := call.integer(size)) > LARGEST_KNOWN:
                raise NotKnown(call.unknown("a large array that `memset` filled"))
            call.write(target, bytes([call.integer(byte) & 0xFF]) * count)
        except NotKnown as lack:
            call.forget(target, size, lack.unknown)
    return target


def _memcmp(call: LibraryCall) -> Value:
    first, second = (call.read(address, call.args[2]) for address in call.args[:2])
    return next((a - b for a, b in zip(first, second, strict=True) if a != b), 0)


def _memchr(call: LibraryCall) -> Value:
    start, byte, size = call.args
    at = call.read(start, size).find(call.integer(byte) & 0xFF)
    return 0 if at < 0 else add(start, at)


def _merge_sort(call: LibraryCall, items: list[Value]) -> list[Value]:
    """As glibc does it, so that the comparison is called as often."""
    if len(items) < 2:
        return items
    half = len(items) // 2
    left, right, merged = _merge_sort(call, items[:half]), _merge_sort(call, items[half:]), []
    while left and right:
        order = call.integer(call.invoke(call.args[3], (left[0], right[0])) or 0)
        merged.append((left if order <= 0 else right).pop(0))
    return merged + left + right


def _leave_out(call: LibraryCall) -> None:
    message = f"the work of this `{call.name}` depends on data and is left out"
    call.assume("unmodelled-call", message, counts=("flops",))
    call.doubt(call.args[-1])


def _qsort(call: LibraryCall) -> None:
    base, count, size, _ = call.args
    whole = mul(count, size)
    try:
        if call.integer(count) > _SORTED_EXACTLY:
            raise NotKnown(call.unknown("a large array that `qsort` sorted"))
        order = _merge_sort(call, [add(base, mul(at, size)) for at in range(call.integer(count))])
    except NotKnown as lack:
        call.forget(base, whole, lack.unknown)
        _leave_out(call)
        return
    scratch = call.allocate(whole)
    for at, item in enumerate(order):
        call.copy(add(scratch, mul(at, size)), item, size)
    call.copy(base, scratch, whole)
    call.release(scratch)


def _bsearch(call: LibraryCall) -> Value:
    try:
        return _bisect(call)
    except NotKnown:
        _leave_out(call)
        raise


def _bisect(call: LibraryCall) -> Value:
    key, base, count, size, compare = call.args
    low, high = 0, call.integer(count)
    while low < high:
        middle = (low + high) // 2
        item = add(base, mul(middle, size))
        order = call.integer(call.invoke(compare, (key, item)) or 0)
        if order == 0:
            return item
        low, high = (low, middle) if order < 0 else (middle + 1, high)
    return 0


MODELS: dict[str, Model] = {
    **dict.fromkeys(("malloc", "alloca"), lambda call: call.allocate(call.args[0])),
    "calloc": lambda call: call.allocate(mul(*call.args), zeroed=True),
    "realloc": _realloc,
    "valloc": lambda call: _aligned(call, call.args[0], _PAGE),
    **dict.fromkeys(("aligned_alloc", "memalign"), lambda call: _aligned(call, *call.args[::-1])),
    "_mm_malloc": lambda call: _aligned(call, *call.args),
    "posix_memalign": _posix_memalign,
    **dict.fromkeys(("free", "_mm_free"), lambda call: call.release(call.args[0])),
    **dict.fromkeys(("memcpy", "memmove"), _memcpy),
    "bcopy": lambda call: call.copy(call.args[1], call.args[0], call.args[2]),
    "bzero": lambda call: call.copy(call.args[0], None, call.args[1]),
    "memset": _memset,
    "memcmp": _memcmp,
    "memchr": _memchr,
    "qsort": _qsort,
    "bsearch": _bsearch,
}
