"""Runs of float32 values that a kernel keeps in the processor's vector registers.

Numba vectorises a plain loop, but it cannot carry a vector through an inner one, or turn a tile.
These functions say so outright. LLVM splits each vector over whatever registers the processor has,
so nothing here is particular to one. They exist only inside kernels, where `+`, `-`, `*`,
`min` and `>` (which gives ones and zeros) work lane by lane. A count of lanes is a constant power
of two. As with Numba's own indexing, bounds are checked only under NUMBA_BOUNDSCHECK.
"""

import operator
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8  # the side of a tile, and the usual length of a vector

_FLOAT, _INDEX, _BITS = ir.FloatType(), ir.IntType(32), ir.IntType(64)
_FLAGS = ("contract",)  # a product and a sum may be one instruction

Vector = Any
"""A vector, as a kernel's annotations name it."""


class _VectorType(types.Type):
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"float32x{lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(_FLOAT, kind.lanes))


def _intrinsic(typer: Callable[..., Any]) -> Any:
    """`typer` takes its arguments' types, and gives a signature and the code that emits the IR."""
    return intrinsic(prefer_literal=True)(typer)


def _address(context: Any, builder: Any, signature: Any, args: Any, lane: int | None = None) -> Any:
    """Of `args[0][args[1]]`; or, with its bounds checked, of the value `lane` further along."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, args[0])
    several = isinstance(index_kind, types.BaseTuple)
    given = cgutils.unpack_tuple(builder, args[1]) if several else [args[1]]
    kinds = index_kind if several else [index_kind]
    index = [context.cast(builder, *each, types.intp) for each in zip(given, kinds, strict=True)]
    index[-1] = builder.add(index[-1], index[-1].type(lane or 0))
    return cgutils.get_item_pointer(context, builder, kind, array, index, False, lane is not None)


def _run_address(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> Any:
    for lane in (0, lanes - 1) if context.enable_boundscheck else ():
        _address(context, builder, signature, args, lane)
    run = ir.VectorType(context.get_data_type(signature.args[0].dtype), lanes)
    return builder.bitcast(_address(context, builder, signature, args), run.as_pointer())


def _picked(builder: Any, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    """Those lanes of `a` followed by `b`."""
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(_INDEX, len(lanes)), lanes))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, lanes: int) -> Any:
    if isinstance(kind, _VectorType):
        return value
    number = context.cast(builder, value, kind, types.float32)
    one = builder.insert_element(ir.VectorType(_FLOAT, 1)(ir.Undefined), number, _INDEX(0))
    return _picked(builder, one, one, [0] * lanes)


def _first_if(comparison: str, builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        halves = (_picked(builder, vector, vector, range(at, at + half)) for at in (0, half))
        vector = combine(*halves)
    return builder.extract_element(vector, _INDEX(0))


def _highest(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, partial(_first_if, ">", builder))


def _bits(builder: Any, truths: Any) -> Any:
    return builder.zext(builder.bitcast(truths, ir.IntType(truths.type.count)), _BITS)


def _size(builder: Any, vector: Any) -> Any:
    module, name = builder.module, f"llvm.fabs.v{vector.type.count}f32"
    signature = ir.FunctionType(vector.type, [vector.type])
    return builder.call(cgutils.get_or_insert_function(module, signature, name), [vector])


@_intrinsic
def load(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """`lanes` consecutive values of a contiguous float32 or int16 array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _run_address(context, builder, signature, args, lanes.literal_value)
        values = builder.load(address, align=array.dtype.bitwidth // 8)
        if array.dtype == types.float32:
            return values
        return builder.sitofp(values, ir.VectorType(_FLOAT, lanes.literal_value))

    if array.layout == "C" and array.dtype in (types.float32, types.int16):
        return _VectorType(lanes.literal_value)(array, index, lanes), emit


@_intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`, for float32."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(
            args[2], _run_address(context, builder, signature, args, vector.lanes), align=4
        )

    if array.layout == "C" and array.dtype == types.float32:
        return types.none(array, index, vector), emit


@_intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring one cache line from memory. The place need not exist."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args)
        hint = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        to_read, locality, data = _INDEX(0), _INDEX(2), _INDEX(1)
        builder.call(
            function, [builder.bitcast(address, cgutils.voidptr_t), to_read, locality, data]
        )

    return types.none(array, index), emit


@_intrinsic
def zeros(_: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.VectorType(_FLOAT, lanes.literal_value)(None)

    return _VectorType(lanes.literal_value)(lanes), emit


@_intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""
    return types.float32(vector), lambda _, builder, __, args: _folded(
        builder, args[0], builder.fadd
    )


@_intrinsic
def highest(_: Any, vector: Any) -> Any:
    return types.float32(vector), lambda _, builder, __, args: _highest(builder, args[0])


@_intrinsic
def highest_lane(_: Any, vector: Any) -> Any:
    """Where the highest value first stands."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        top = _as_vector(context, builder, _highest(builder, args[0]), types.float32, vector.lanes)
        return builder.cttz(
            _bits(builder, builder.fcmp_unordered(">=", args[0], top)), cgutils.true_bit
        )

    return types.int64(vector), emit


@_intrinsic
def bits_above(_: Any, vector: Any, limit: Any) -> Any:
    """An int64 with a bit for each lane that is above a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        limits = _as_vector(context, builder, args[1], limit, vector.lanes)
        return _bits(builder, builder.fcmp_ordered(">", args[0], limits))

    return types.int64(vector, limit), emit


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The first lane of those that `bits_above` found."""
    return bits(bits), lambda _, builder, __, args: builder.cttz(args[0], cgutils.true_bit)


@_intrinsic
def bit_count(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, args: builder.ctpop(args[0])


@_intrinsic
def finite_or(_: Any, vector: Any, fallback: Any) -> Any:
    """`vector`, with the lanes of `fallback` where it is NaN or infinite."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        infinite = args[0].type([float("inf")] * vector.lanes)
        return builder.select(builder.fcmp_ordered("<", _size(builder, args[0]), infinite), *args)

    return vector(vector, fallback), emit


@_intrinsic
def pair_sums(_: Any, vector: Any) -> Any:
    """Half as many lanes: the first plus the second, the third plus the fourth, and so on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = (range(first, vector.lanes, 2) for first in (0, 1))
        return builder.fadd(*(_picked(builder, args[0], args[0], each) for each in lanes))

    return _VectorType(vector.lanes // 2)(vector), emit


@_intrinsic
def transposed(_: Any, rows: Any) -> Any:
    """The columns of a tile, which is a tuple of LANES vectors of LANES values."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        tile = cgutils.unpack_tuple(builder, args[0])
        # Swap single values, then pairs, then halves: the shuffles that processors are quick at.
        for gap, low, high in (
            (1, [0, 8, 1, 9, 4, 12, 5, 13], [2, 10, 3, 11, 6, 14, 7, 15]),
            (2, [0, 1, 8, 9, 4, 5, 12, 13], [2, 3, 10, 11, 6, 7, 14, 15]),
            (4, [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]),
        ):
            for row in (row for row in range(LANES) if not row & gap):
                pair = tile[row], tile[row + gap]
                tile[row], tile[row + gap] = (_picked(builder, *pair, each) for each in (low, high))
        return context.make_tuple(builder, rows, [tile[row] for row in (0, 2, 1, 3, 4, 6, 5, 7)])

    return rows(rows), emit


def _lanewise(function: Any, operation: Callable[[Any, Any, Any], Any]) -> None:
    """Let `function` take a vector and another, or a vector and a number."""

    @type_callable(function)
    def result(_: Any) -> Any:
        return lambda a, b: next((each for each in (a, b) if isinstance(each, _VectorType)), None)

    @lower_builtin(function, _VectorType, _VectorType)
    @lower_builtin(function, _VectorType, types.Number)
    @lower_builtin(function, types.Number, _VectorType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs, lanes = zip(args, signature.args, strict=True), signature.return_type.lanes
        return operation(builder, *(_as_vector(context, builder, *pair, lanes) for pair in pairs))


for _function in (operator.add, operator.iadd):
    _lanewise(_function, partial(ir.IRBuilder.fadd, flags=_FLAGS))
for _function in (operator.sub, operator.isub):
    _lanewise(_function, partial(ir.IRBuilder.fsub, flags=_FLAGS))
_lanewise(operator.mul, partial(ir.IRBuilder.fmul, flags=_FLAGS))
_lanewise(min, partial(_first_if, "<"))
_lanewise(
    operator.gt, lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(">", a, b), a.type)
)


@_intrinsic
def sizes(_: Any, vector: Any) -> Any:
    """The absolute values."""
    return vector(vector), lambda _, builder, __, args: _size(builder, args[0])
