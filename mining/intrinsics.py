"""What kernels call that is written straight as LLVM instructions, which any processor can run.

Some are single instructions that numba lacks. `empty`, `zeros`, `lesser` and `greater` stand for numpy's and
Python's functions, which numba would compile anew for each type: a fifth of the wait in a first run.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import DTypeLike, NDArray

_Array = NDArray[Any]
_Shape = int | tuple[int, ...]

LANES = 32  # the elements of a block
_ALIGNMENT = 64


def _popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


def _lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(numba.boolean, False))

    return word(word), generate


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # to be read, kept in every cache, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *(hint.type for hint in hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *hints])

    return numba.void(array, index), generate


def _chooser(prefers: Callable[[Any, Any], bool]) -> Any:
    def choose(typing: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            is_other = context.get_function(prefers, numba.boolean(kind, kind))(builder, args[::-1])
            return builder.select(is_other, args[1], args[0])

        kind = typing.unify_types(numba.types.unliteral(one), numba.types.unliteral(other))
        return kind(kind, kind), generate

    return intrinsic(choose)


def _allocator(*, zeroed: bool) -> Any:
    def allocate(_: Any, shape: Any, kind: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            lengths = cgutils.unpack_tuple(builder, args[0]) if is_tuple else [args[0]]
            element = context.get_data_type(kind.dtype)
            width = cgutils.intp_t(context.get_abi_sizeof(element))
            size, *strides = (reduce(builder.mul, lengths[axis:], width) for axis in range(axes + 1))
            memory = context.nrt.meminfo_alloc_aligned(builder, size, _ALIGNMENT)
            data = context.nrt.meminfo_data(builder, memory)
            if zeroed:
                cgutils.memset(builder, data, size, 0)
            array = context.make_array(signature.return_type)(context, builder)
            data = builder.bitcast(data, element.as_pointer())
            context.populate_array(
                array, data=data, shape=lengths, strides=strides, itemsize=width, meminfo=memory
            )
            return array._getvalue()

        is_tuple = isinstance(shape, numba.types.BaseTuple)
        axes = len(shape) if is_tuple else 1
        lengths = numba.types.UniTuple(numba.intp, axes) if is_tuple else numba.intp
        return numba.types.Array(kind.dtype, axes, "C")(lengths, kind), generate

    return intrinsic(allocate)


def _block(context: Any, builder: Any, kind: Any, value: Any, start: Any) -> Any:
    """The address of the block at `start` in an array of one axis."""
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


def _copy_block(_: Any, source: Any, start: Any, target: Any, into: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(_block(context, builder, source, *args[:2]), align=1)
        builder.store(block, _block(context, builder, target, *args[2:]), align=1)

    return numba.void(source, numba.intp, target, numba.intp), generate


def _extend_block(_: Any, blocks: Any, start: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def lanes(numbers: Any) -> Any:
            return ir.VectorType(cgutils.int32_t, LANES)(list(numbers))

        def pick(comparison: str, one: Any, other: Any) -> Any:
            return builder.select(builder.icmp_signed(comparison, one, other), one, other)

        old = builder.load(_block(context, builder, blocks, *args[:2]), align=1)
        new = builder.insert_element(old, args[2], cgutils.int32_t(0))
        new = builder.shuffle_vector(new, new, lanes([0] * LANES))
        before = builder.shuffle_vector(old, new, lanes([LANES, *range(LANES - 1)]))
        following = _block(context, builder, blocks, args[0], builder.add(args[1], args[1].type(LANES)))
        builder.store(pick("<", old, pick(">", before, new)), following, align=1)

    return numba.void(blocks, numba.intp, blocks.dtype), generate


signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]  # to a kernel, just an integer
popcount: Callable[[int], int] = intrinsic(_popcount)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)
prefetch: Callable[[_Array, Any], None] = intrinsic(_prefetch)  # starts loading an element into the cache
lesser: Callable[[Any, Any], Any] = _chooser(operator.lt)
greater: Callable[[Any, Any], Any] = _chooser(operator.gt)
empty: Callable[[_Shape, DTypeLike], _Array] = _allocator(zeroed=False)
zeros: Callable[[_Shape, DTypeLike], _Array] = _allocator(zeroed=True)

# copy_block(source, start, target, into) copies one block between arrays of one type.
copy_block: Callable[[_Array, int, _Array, int], None] = intrinsic(_copy_block)
# extend_block(blocks, start, value) copies the ascending block at `start` to the next, with `value` in its
# place among the others and the largest pushed out. It takes a few vector instructions and no branch.
extend_block: Callable[[_Array, int, int], None] = intrinsic(_extend_block)
