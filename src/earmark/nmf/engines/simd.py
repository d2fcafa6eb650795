"""Vectors of eight float32 for Numba kernels, where its own vectoriser gives up.

Loading, and storing a `value`, take a flat `index` into a C-contiguous float32 `array`, unchecked.
LLVM maps the vectors to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # it drops the first argument, which mypy cannot know

LANES = 8
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
INTS = ir.VectorType(ir.IntType(32), LANES)
_ZERO = _FLOATS(None)
_FUSE = ("contract", "nsz")


class Vector(types.Type):
    pass


vector = Vector("float32x8")
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def padded(count: int, multiple: int = LANES) -> int:
    """`count`, rounded up to a `multiple`."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int) -> np.ndarray:
    """A float32 array of `shape` that starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    memory = np.zeros(size + 16, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + size].reshape(shape)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _FLOATS.as_pointer())


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4)

    return vector(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, vector), emit


def _repeat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, INTS(None))


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One `value` in every lane."""
    return vector(types.float32), lambda context, builder, _, args: _repeat(builder, args[0])


@intrinsic
def load_splat(typing: Any, array: Any, index: Any) -> Any:
    """One element of an array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return _repeat(builder, builder.load(builder.gep(data, [args[1]])))

    return vector(array, types.intp), emit


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of the lanes of `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.FloatType()(0)
        for lane in range(LANES):
            element = builder.extract_element(args[0], ir.IntType(32)(lane))
            result = builder.fadd(result, element, flags=("reassoc", "nsz"))
        return result

    return types.float32(vector), emit


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        return vector(vector, vector), lambda context, builder, _, args: emit(builder, *args)

    return operation


maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
# `a` where `b` is positive, and zero elsewhere.
where_positive = _binary(
    lambda builder, a, b: builder.select(builder.fcmp_ordered(">", b, _ZERO), a, _ZERO)
)


def _define(symbol: Any, instruction: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    overload(symbol)(lambda a, b: (lambda a, b: operation(a, b)) if a == b == vector else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def log(typing: Any, value: Any) -> Any:
    """The natural logarithm of a positive `value`, to about 1e-7. Zero gives a finite result."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def add(a: Any, b: float) -> Any:
            return builder.fadd(a, _FLOATS(b), flags=_FUSE)

        def times(a: Any, b: Any) -> Any:
            return builder.fmul(a, b, flags=_FUSE)

        # Split into 2^exponent × m, with m between √½ and √2; then log m = 2 artanh z.
        bits = builder.bitcast(args[0], INTS)
        exponent = builder.ashr(builder.sub(bits, INTS(0x3F3504F3)), INTS(23))
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, INTS(23))), _FLOATS)
        z = builder.fdiv(add(m, -1.0), add(m, 1.0))
        square, series = times(z, z), _FLOATS(2 / 7)
        for coefficient in (2 / 5, 2 / 3, 2.0):
            series = add(times(series, square), coefficient)
        octaves = times(builder.sitofp(exponent, _FLOATS), _FLOATS(float(np.log(2))))
        return builder.fadd(times(series, z), octaves, flags=_FUSE)

    return vector(vector), emit
