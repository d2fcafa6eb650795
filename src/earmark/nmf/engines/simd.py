"""Vectors of eight float32 or eight complex64 for Numba kernels, where its vectoriser gives up.

Loading, and storing a `value`, take a flat `index` into a C-contiguous `array`, unchecked. A
complex vector is 16 floats, real and imaginary parts in turn, and arithmetic treats each float
alone. LLVM maps the vectors to whatever the processor has.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, overload, register_model

intrinsic: Any = extending.intrinsic  # it drops the first argument, which mypy cannot know

LANES = 8
INTS = ir.VectorType(ir.IntType(32), LANES)
_FUSE = ("contract", "nsz")


class Vector(types.Type):
    def __init__(self, floats: int) -> None:
        super().__init__(f"float32x{floats}")
        self.floats = ir.VectorType(ir.FloatType(), floats)


vector, complex_vector = Vector(LANES), Vector(2 * LANES)
register_model(Vector)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.floats))


def padded(count: int, multiple: int = LANES) -> int:
    """`count`, rounded up to a `multiple`."""
    return -(-count // multiple) * multiple


def aligned_zeros(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """An array of `shape` that starts on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    skip = -memory.ctypes.data % 64
    return memory[skip : skip + size].view(dtype).reshape(shape)


def _address(context: Any, builder: Any, kind: Any, args: Any, target: Any) -> Any:
    """A pointer to a `target`, where `args` start with an array of this `kind` and an index."""
    array, index = args[:2]
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), target.as_pointer())


def _shuffle(builder: Any, a: Any, b: Any, order: Sequence[int]) -> Any:
    """The floats of `a`, then those of `b`, picked by their numbers in `order`."""
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(order))(list(order)))


def _repeat(builder: Any, value: Any, kind: Vector) -> Any:
    first = builder.insert_element(kind.floats(None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * kind.floats.count)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """Eight elements, real or complex as the `array` is."""
    kind = {types.float32: vector, types.complex64: complex_vector}[array.dtype]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args, kind.floats), align=4)

    return kind(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, args, value.floats), align=4)

    return types.void(array, types.intp, value), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    """One `value` in every lane."""
    return vector(types.float32), lambda _, builder, __, args: _repeat(builder, args[0], vector)


@intrinsic
def load_splat(typing: Any, array: Any, index: Any) -> Any:
    """One element of a real array in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element = builder.load(_address(context, builder, array, args, ir.FloatType()))
        return _repeat(builder, element, vector)

    return vector(array, types.intp), emit


@intrinsic
def splat_both(typing: Any, value: Any) -> Any:
    """One `value` in both parts of every complex lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _repeat(builder, args[0], complex_vector)

    return complex_vector(types.float32), emit


@intrinsic
def load_parts(typing: Any, array: Any, index: Any) -> Any:
    """`splat_both` of a complex element's real part, and of its imaginary part."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        real = _address(context, builder, array, args, ir.FloatType())
        parts = real, builder.gep(real, [ir.IntType(32)(1)])
        both = [_repeat(builder, builder.load(part), complex_vector) for part in parts]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(complex_vector, 2)(array, types.intp), emit


def _rearranged(result: Vector, order: Sequence[int]) -> Any:
    """A function that picks `order` from the floats of its argument, then from their negatives."""

    @intrinsic
    def operation(typing: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _shuffle(builder, args[0], builder.fneg(args[0]), order)

        return result(complex_vector), emit

    return operation


_REAL_PARTS, _NEGATIVE = range(0, 2 * LANES, 2), 2 * LANES
real = _rearranged(vector, _REAL_PARTS)
imaginary = _rearranged(vector, [at + 1 for at in _REAL_PARTS])
conjugate = _rearranged(complex_vector, [k for at in _REAL_PARTS for k in (at, _NEGATIVE + at + 1)])
times_i = _rearranged(complex_vector, [k for at in _REAL_PARTS for k in (_NEGATIVE + at + 1, at)])


@intrinsic
def as_complex(typing: Any, real: Any, imaginary: Any) -> Any:
    order = [k for lane in range(LANES) for k in (lane, LANES + lane)]
    return complex_vector(vector, vector), lambda _, builder, __, args: _shuffle(
        builder, args[0], args[1], order
    )


@intrinsic
def total(typing: Any, value: Any) -> Any:
    """The sum of all floats in `value`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.FloatType()(0)
        for lane in range(value.floats.count):
            element = builder.extract_element(args[0], ir.IntType(32)(lane))
            result = builder.fadd(result, element, flags=("reassoc", "nsz"))
        return result

    return types.float32(value), emit


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(typing: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda context, builder, _, args: emit(builder, *args)

    return operation


maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
minimum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
# `a` where `b` is positive, and zero elsewhere.
where_positive = _binary(
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered(">", b, b.type(None)), a, a.type(None)
    )
)


def _define(symbol: Any, instruction: str) -> None:
    operation = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FUSE))
    overload(symbol)(
        lambda a, b: (lambda a, b: operation(a, b)) if a == b and isinstance(a, Vector) else None
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@intrinsic
def log(typing: Any, value: Any) -> Any:
    """The natural logarithm of a positive `value`, to about 1e-7. Zero gives a finite result."""
    floats, ints = value.floats, ir.VectorType(ir.IntType(32), value.floats.count)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def add(a: Any, b: float) -> Any:
            return builder.fadd(a, floats(b), flags=_FUSE)

        def times(a: Any, b: Any) -> Any:
            return builder.fmul(a, b, flags=_FUSE)

        # Split into 2^exponent × m, with m between √½ and √2; then log m = 2 artanh z.
        bits = builder.bitcast(args[0], ints)
        exponent = builder.ashr(builder.sub(bits, ints(0x3F3504F3)), ints(23))
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, ints(23))), floats)
        z = builder.fdiv(add(m, -1.0), add(m, 1.0))
        square, series = times(z, z), floats(2 / 7)
        for coefficient in (2 / 5, 2 / 3, 2.0):
            series = add(times(series, square), coefficient)
        octaves = times(builder.sitofp(exponent, floats), floats(float(np.log(2))))
        return builder.fadd(times(series, z), octaves, flags=_FUSE)

    return value(value), emit
