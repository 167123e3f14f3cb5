"""SIMD vectors of eight lanes for kernels. Arithmetic and comparisons are elementwise.

On a few dozen elements, a loop that numba vectorises is dominated by its prologue and scalar tail.
LLVM maps these vectors to whichever registers the processor has. Lanes are float64, unless
`load_native` read float32. The two types cannot be mixed.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

from fsevo_plugins._compiled.lowlevel.jit import intrinsic, kernel

LANES = 8
TAG_MASK = 2**13 - 1  # holds any row index below MAX_PAIRWISE_ROWS

_LOG_2 = math.log(2)
# (exp(x) - 1) / x. For |x| <= log(2) / 2, 10 Chebyshev terms are as accurate as 13 Taylor terms.
_TAYLOR = Polynomial([1 / math.factorial(n + 1) for n in range(16)])
_CHEBYSHEV = _TAYLOR.convert((-_LOG_2 / 2, _LOG_2 / 2), Chebyshev).truncate(10)
_EXP_SERIES = tuple(
    map(tuple, _CHEBYSHEV.convert(kind=Polynomial).coef.reshape(5, 2)[::-1].tolist())
)
_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_FLOAT64_IR, _MASK_IR = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(1), LANES)


class _Vector(types.Type):
    def __init__(self, name: str, ir_type: Any) -> None:
        super().__init__(name)
        self.ir_type = ir_type


_VECTOR, _MASK = _Vector("fsevo.vector", _FLOAT64_IR), _Vector("fsevo.mask", _MASK_IR)
_VECTOR32 = _Vector("fsevo.vector32", ir.VectorType(ir.FloatType(), LANES))


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.ir_type)


def _infer_type(*operands: Any) -> Any:
    """Return the vector type of an operation on `operands`."""
    return _VECTOR32 if _VECTOR32 in operands else _VECTOR


def _emit_shuffle(builder: Any, lanes: Any, others: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(lanes, others, ir.Constant(ir.VectorType(_INT32, LANES), order))


def _emit_broadcast(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    return _emit_shuffle(
        builder, builder.insert_element(empty, value, _INT32(0)), empty, [0] * LANES
    )


def _make_lowering(emit_vector: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `emit_vector(builder, *operands)` as a numba lowering that broadcasts scalars."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        scalar = types.float32 if _infer_type(*signature.args) == _VECTOR32 else types.float64
        operands = [
            value
            if isinstance(kind, _Vector)
            else _emit_broadcast(builder, context.cast(builder, value, kind, scalar))
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit_vector(builder, *operands)

    return emit_code


def _define_operator(
    function: Any, result: Callable[..., Any], emit_vector: Callable[..., Any]
) -> None:
    @type_callable(function)
    def _(context: Any) -> Callable[..., Any]:
        return lambda a, b: (
            result(a, b) if isinstance(a, _Vector) or isinstance(b, _Vector) else None
        )

    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        lower_builtin(function, *kinds)(_make_lowering(emit_vector))


def _make_comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define_operator(
            getattr(operator, _prefix + _name), _infer_type, getattr(ir.IRBuilder, _instruction)
        )
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    _define_operator(getattr(operator, _name), lambda *_: _MASK, _make_comparison(_symbol))
_define_operator(operator.and_, lambda *_: _MASK, ir.IRBuilder.and_)
_define_operator(operator.or_, lambda *_: _MASK, ir.IRBuilder.or_)


@intrinsic
def broadcast(_: Any, scalar: Any) -> Any:
    return _VECTOR(scalar), _make_lowering(lambda builder, lanes: lanes)


@intrinsic
def iota(_: Any) -> Any:
    """Return the vector 0, 1, ..., LANES - 1."""
    return _VECTOR(), _make_lowering(lambda builder: ir.Constant(_FLOAT64_IR, list(range(LANES))))


@intrinsic
def where(_: Any, mask: Any, if_true: Any, if_false: Any) -> Any:
    return _infer_type(if_true, if_false)(mask, if_true, if_false), _make_lowering(
        ir.IRBuilder.select
    )


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    def emit_vector(builder: Any, one: Any, other: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", one, other), one, other)

    return _infer_type(a, b)(a, b), _make_lowering(emit_vector)


def _lower_elementwise(name: str) -> Callable[..., Any]:
    def emit_vector(builder: Any, lanes: Any) -> Any:
        kind = ir.FunctionType(lanes.type, [lanes.type])
        suffix = lanes.type.element.intrinsic_name
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v8{suffix}")
        return builder.call(function, [lanes])

    return _make_lowering(emit_vector)


@intrinsic
def absolute(_: Any, vector: Any) -> Any:
    return vector(vector), _lower_elementwise("fabs")


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    return vector(vector), _lower_elementwise("sqrt")


@intrinsic
def _round_to_integer(_: Any, vector: Any) -> Any:
    return vector(vector), _lower_elementwise("rint")


@intrinsic
def _exp2_negative(_: Any, exponents: Any) -> Any:
    """Return 2 ** -exponents, for integers within the type's exponent range."""
    info = np.finfo(np.float32 if exponents == _VECTOR32 else np.float64)

    def emit_vector(builder: Any, lanes: Any) -> Any:
        int_type = ir.VectorType(ir.IntType(info.bits), LANES)
        # Adding 2 ** nmant puts an integer in the low bits of the mantissa.
        offset = ir.Constant(lanes.type, [2.0**info.nmant + info.maxexp - 1] * LANES)
        biased = builder.bitcast(builder.fsub(offset, lanes), int_type)
        shifted = builder.shl(biased, ir.Constant(int_type, [info.nmant] * LANES))
        return builder.bitcast(shifted, lanes.type)

    return exponents(exponents), _make_lowering(emit_vector)


@kernel
def exp_negative(x: Any) -> Any:
    """Return exp(-x) for a vector x >= 0 (x <= 80 in float32), without a libm call per lane."""
    x = where(x > 700.0, 700.0, x)
    exponent = _round_to_integer(x * (1 / _LOG_2))
    reduced = exponent * _LOG_2 - x
    even = _EXP_SERIES[0][0] * (reduced * reduced) + _EXP_SERIES[1][0]
    odd = _EXP_SERIES[0][1] * (reduced * reduced) + _EXP_SERIES[1][1]
    for term, next_term in _EXP_SERIES[2:]:  # two Horner chains hide the latency
        even, odd = even * (reduced * reduced) + term, odd * (reduced * reduced) + next_term
    return (1.0 + reduced * (even + odd * reduced)) * _exp2_negative(exponent)


@intrinsic
def pack_tag(_: Any, vector: Any, tag: Any) -> Any:
    """Return abs(vector), with its low mantissa bits replaced by the integer `tag` <= TAG_MASK."""

    def emit_vector(builder: Any, lanes: Any, tags: Any) -> Any:
        int_type = ir.VectorType(_INT64, LANES)
        high_bits = builder.and_(
            builder.bitcast(lanes, int_type), ir.Constant(int_type, [2**63 - 1 - TAG_MASK] * LANES)
        )
        return builder.bitcast(builder.or_(high_bits, builder.fptosi(tags, int_type)), _FLOAT64_IR)

    return _VECTOR(vector, tag), _make_lowering(emit_vector)


@intrinsic
def reduce_any(_: Any, mask: Any) -> Any:
    def emit_vector(builder: Any, bits: Any) -> Any:
        return cgutils.is_true(builder, builder.bitcast(bits, ir.IntType(LANES)))

    return types.boolean(mask), _make_lowering(emit_vector)


@intrinsic
def reduce_sum(_: Any, vector: Any) -> Any:
    def emit_vector(builder: Any, lanes: Any) -> Any:
        for distance in (4, 2, 1):
            partners = _emit_shuffle(
                builder, lanes, lanes, [lane ^ distance for lane in range(LANES)]
            )
            lanes = builder.fadd(lanes, partners)
        return builder.extract_element(lanes, _INT32(0))

    return types.float64(vector), _make_lowering(emit_vector)


@intrinsic
def take_even(_: Any, a: Any, b: Any) -> Any:
    """Return lanes 0, 2, 4 and 6 of `a`, followed by those of `b`."""
    return _VECTOR(a, b), _make_lowering(partial(_emit_shuffle, order=list(range(0, 2 * LANES, 2))))


@intrinsic
def take_odd(_: Any, a: Any, b: Any) -> Any:
    return _VECTOR(a, b), _make_lowering(partial(_emit_shuffle, order=list(range(1, 2 * LANES, 2))))


def _emit_pointer(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """Return a vector pointer to `array[index]`, and the number of elements left in its row."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    ]
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    lanes = ir.VectorType(context.get_data_type(array_type.dtype), LANES)
    length = cgutils.unpack_tuple(builder, array.shape)[-1]
    return builder.bitcast(first, lanes.as_pointer()), builder.sub(length, index[-1])


def _emit_masked(builder: Any, action: str, remaining: Any, *operands: Any) -> Any:
    """Emit LLVM's masked load or store of the first `remaining` lanes."""
    lane_indices = ir.Constant(ir.VectorType(_INT64, LANES), list(range(LANES)))
    mask = builder.icmp_signed("<", lane_indices, _emit_broadcast(builder, remaining))
    is_load = action == "load"
    arguments = [*operands, _INT32(8), mask, *[ir.Constant(_FLOAT64_IR, None)] * is_load]
    kind = ir.FunctionType(_FLOAT64_IR if is_load else ir.VoidType(), [a.type for a in arguments])
    function = cgutils.get_or_insert_function(
        builder.module, kind, f"llvm.masked.{action}.v8f64.p0"
    )
    return builder.call(function, arguments)


def _is_c_float64(array: Any) -> bool:
    return array.layout == "C" and array.dtype == types.float64


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Load a vector from a C-ordered float64 array. Lanes past the end of the row are 0."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer, remaining = _emit_pointer(context, builder, signature, values)
        result = cgutils.alloca_once(builder, _FLOAT64_IR)
        # Some processors emulate masked loads slowly, so only the tail uses one.
        with builder.if_else(builder.icmp_signed(">=", remaining, _INT64(LANES))) as (full, tail):
            with full:
                builder.store(builder.load(pointer, align=8), result)
            with tail:
                builder.store(_emit_masked(builder, "load", remaining, pointer), result)
        return builder.load(result)

    return (_VECTOR(array, index), emit_code) if _is_c_float64(array) else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store a vector in a C-ordered float64 array. Lanes past the end of the row are dropped."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer, remaining = _emit_pointer(context, builder, signature, values)
        with builder.if_else(builder.icmp_signed(">=", remaining, _INT64(LANES))) as (full, tail):
            with full:
                builder.store(values[2], pointer, align=8)
            with tail:
                _emit_masked(builder, "store", remaining, values[2], pointer)

    return (types.void(array, index, vector), emit_code) if _is_c_float64(array) else None


@intrinsic
def load_padded(_: Any, array: Any, index: Any) -> Any:
    """Load a float64 vector from a float32 or float64 array with rows padded to `LANES`."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = builder.load(_emit_pointer(context, builder, signature, values)[0], align=4)
        return lanes if array.dtype == types.float64 else builder.fpext(lanes, _FLOAT64_IR)

    return (_VECTOR(array, index), emit_code) if array.layout == "C" else None


@intrinsic
def load_native(_: Any, array: Any, index: Any) -> Any:
    """Like `load_padded`, but keep float32, of which a register holds twice as many lanes."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_emit_pointer(context, builder, signature, values)[0], align=4)

    kind = _VECTOR if array.dtype == types.float64 else _VECTOR32
    return (kind(array, index), emit_code) if array.layout == "C" else None


@intrinsic
def store_padded(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store a vector in a float32 or float64 array with rows padded to `LANES`."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pointer = _emit_pointer(context, builder, signature, values)[0]
        builder.store(builder.fptrunc(values[2], pointer.type.pointee), pointer, align=4)

    return (types.void(array, index, vector), emit_code) if array.layout == "C" else None


@kernel
def aligned_zeros(shape: tuple[int, int]) -> np.ndarray:
    """Return float64 zeros aligned to a cache line. A load across two lines is twice as slow."""
    size = shape[0] * shape[1]
    buffer = np.zeros(size + LANES)
    first = -np.intp(buffer.ctypes.data // buffer.itemsize) % LANES
    return buffer[first : first + size].reshape(shape)
