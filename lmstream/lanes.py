"""Vector and cache instructions for kernels. With them, sixteen classes cost about as much as one.

numba does not vectorise short loops. These intrinsics hand LLVM a vector type, which it maps to
whatever the processor has. None of them checks bounds.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

LANES = 16
SLOTS = 4  # so many 64-bit keys and their values fill a cache line
_CACHE_LINE = 64

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_lanes = _LanesType()


def _intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(function))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Where element `arguments[1]` of the flattened array `arguments[0]` is."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(
        array.data, [context.cast(builder, arguments[1], signature.args[1], types.intp)]
    )


def _repeat(builder: Any, value: Any, times: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, times)(None), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, times)(None))


@_intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """`array.flat[at:at + LANES]` of a contiguous float32 or int8 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_data_type(array.dtype), LANES)
        address = _address(context, builder, signature, arguments)
        values = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
        return values if array.dtype == types.float32 else builder.sitofp(values, _VECTOR)

    fits = array.dtype in (types.float32, types.int8) and array.layout == "C"
    return (_lanes(array, at), generate) if fits else None


@_intrinsic
def store(_: Any, array: Any, at: Any, values: Any) -> Any:
    """`array.flat[at:at + LANES] = values`, for a contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, _VECTOR.as_pointer()), align=1)

    fits = array.dtype == types.float32 and array.layout == "C"
    return (types.void(array, at, values), generate) if fits else None


@_intrinsic
def spread(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _repeat(builder, context.cast(builder, arguments[0], value, types.float32), LANES)

    return _lanes(value), generate


@_intrinsic
def multiply(_: Any, left: Any, right: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.fmul(*arguments)

    return _lanes(left, right), generate


@_intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        return builder.fadd(arguments[0], builder.fmul(*arguments[1:]))

    return _lanes(total, left, right), generate


@_intrinsic
def look_up(_: Any, array: Any, at: Any, key: Any) -> Any:
    """The value of `key`, or 0, given SLOTS keys and then their values at `array[at]`.

    Written as a loop, it would be compiled to a branch for each slot.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), SLOTS)
        first = builder.bitcast(
            _address(context, builder, signature, arguments), words.as_pointer()
        )
        keys, values = (builder.load(builder.gep(first, [_INT32(n)]), align=1) for n in (0, 1))
        matches = builder.icmp_signed("==", keys, _repeat(builder, arguments[2], SLOTS))
        largest = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(words.element, [words]),
            f"llvm.vector.reduce.umax.v{SLOTS}i64",
        )
        return builder.call(largest, [builder.select(matches, values, words(None))])

    fits = array.dtype == key == types.int64 and array.layout == "C"
    return (types.int64(array, at, key), generate) if fits else None


@_intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start loading `array.flat[at]` into the cache. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        read, keep, data = _INT32(0), _INT32(3), _INT32(1)
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, keep, data])

    return types.void(array, at), generate


def aligned_zeros(shape: tuple[int, ...], kind: type[np.number[Any]]) -> NDArray[Any]:
    """An array that starts where a cache line does."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    spare = np.zeros(size + _CACHE_LINE, np.uint8)
    first = -spare.ctypes.data % _CACHE_LINE
    return spare[first : first + size].view(kind).reshape(shape)
