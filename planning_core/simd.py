"""Packs: several floats that a kernel treats as one, so that the processor works on all in one instruction.

A subroutine that was written for floats takes packs as it stands, and a float that meets a pack stands for
itself in every lane. A comparison gives one bit for each lane. So `if` asks whether any lane passes, and the
branch that it guards must be right for all of them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

from .arrays import Floats
from .compiled import FAST_MATH

WIDTH = 4  # one AVX2 register, or two of ARM's; 8 is no quicker, even with AVX-512
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_INDEX = ir.IntType(32)
_FLAGS = sorted(FAST_MATH)


class _PackType(types.Type):
    def unify(self, context: Any, other: types.Type) -> types.Type | None:
        return self if isinstance(other, types.Number) else None


_PACK = _PackType("motionwright.Pack")


@register_model(_PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, _VECTOR)


@lower_cast(types.Number, _PackType)
def _spread(context: Any, builder: ir.IRBuilder, source: types.Type, _: types.Type, value: Any) -> Any:
    number = context.cast(builder, value, source, types.float64)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, WIDTH)(None))


def _define(function: Callable[..., Any], emit: Callable[..., Any], result: types.Type = _PACK) -> None:
    """Teach Numba a function of one or two packs. `emit` takes its context, a builder and LLVM vectors."""

    def typer(first: types.Type, second: types.Type | None = None) -> types.Type | None:
        return result if _PACK in (first, second) else None

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(context, builder, *(context.cast(builder, value, kind, _PACK) for value, kind in pairs))

    type_callable(function)(lambda _: typer)
    for kinds in ((_PackType,), (_PackType, _PackType), (_PackType, types.Number), (types.Number, _PackType)):
        lower_builtin(function, *kinds)(lower)


def _instruction(name: str) -> Callable[..., Any]:
    return lambda _, builder, *vectors: getattr(builder, name)(*vectors, flags=_FLAGS)


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(_: Any, builder: ir.IRBuilder, *vectors: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(vectors))
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64"), vectors
        )

    return emit


def _lane_by_lane(function: Callable[..., float]) -> Callable[..., Any]:
    def emit(context: Any, builder: ir.IRBuilder, *vectors: Any) -> Any:
        call = context.get_function(function, types.float64(*[types.float64] * len(vectors)))
        result = _VECTOR(ir.Undefined)
        for index in map(_INDEX, range(WIDTH)):
            value = call(builder, [builder.extract_element(vector, index) for vector in vectors])
            result = builder.insert_element(result, value, index)
        return result

    return emit


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda _, builder, a, b: builder.zext(
        builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(WIDTH)), ir.IntType(64)
    )


def _choice(sign: str) -> Callable[..., Any]:
    return lambda _, builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _define_arithmetic() -> None:
    for name, instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
        _define(getattr(operator, name), _instruction(instruction))
        _define(getattr(operator, f"i{name}"), _instruction(instruction))
    _define(operator.neg, _instruction("fneg"))
    for comparison, sign in ((operator.lt, "<"), (operator.gt, ">")):
        _define(comparison, _comparison(sign), types.int64)
    _define(min, _choice("<"))
    _define(max, _choice(">"))
    _define(abs, _llvm_function("fabs"))
    _define(math.sqrt, _llvm_function("sqrt"))
    for function in (math.sin, math.cos, math.acos, math.atan2, math.exp):
        _define(function, _lane_by_lane(function))


_define_arithmetic()


@intrinsic
def lane(_: Any, pack: types.Type, index: types.Type) -> Any:
    """Return one float of a pack."""
    return types.float64(pack, index), lambda _, builder, __, arguments: builder.extract_element(*arguments)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """Return the pack 0, 1, 2, ..."""
    return _PACK(), lambda *_: _VECTOR([float(number) for number in range(WIDTH)])


def room_for_packs(*shape: int) -> Floats:
    """Return (*shape, WIDTH) scratch floats, placed so that no pack straddles two cache lines."""
    size = math.prod(shape) * WIDTH
    room = np.empty(size + WIDTH)
    return room[-room.ctypes.data // room.itemsize % WIDTH :][:size].reshape(*shape, WIDTH)


@intrinsic
def as_packs(_: Any, floats: types.Array) -> Any:
    """View contiguous (..., WIDTH) floats as an array of packs."""
    kind = types.Array(_PACK, floats.ndim - 1, "C", aligned=False)  # a copy of the room may lie anywhere

    def lower(context: Any, builder: ir.IRBuilder, _: Any, arguments: Any) -> Any:
        source = context.make_array(floats)(context, builder, arguments[0])
        *strides, _ = cgutils.unpack_tuple(builder, source.strides)
        view = context.make_array(kind)(context, builder)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, _VECTOR.as_pointer()),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=strides,
            itemsize=strides[-1],
            meminfo=None,
        )
        return view._getvalue()

    return kind(floats), lower
