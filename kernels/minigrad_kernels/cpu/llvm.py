"""What numba cannot say, written in LLVM: sums that stay in registers, and work between threads."""

import functools
import platform
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic


def _registers() -> tuple[int, int]:
    """Give the bytes of a vector register, and how many of them make a row of a tile."""
    features = config.CPU_FEATURES  # set when the user names another target than this machine
    features = codegen.get_host_cpu_features() if features is None else features
    if "+avx512f" in features.split(","):
        return 64, 4  # there are 32 registers: ROWS rows of sums, one row of b, and a few to spare
    if "+avx" in features.split(","):
        return 32, 2  # there are 16
    if platform.machine().lower() in ("arm64", "aarch64"):
        return 16, 4  # NEON has 32
    return 16, 2


ROWS, (REGISTER_BYTES, REGISTERS) = 6, _registers()
PANEL_BYTES = REGISTERS * REGISTER_BYTES
GATHERED_ROWS = (10, 8 if REGISTERS > 2 else 6)  # each takes a register for its address too


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _address(builder: Any, matrix: Any, i: Any, j: Any, kind: Any) -> Any:
    """Point at matrix[i, j], as at a value of the given kind."""
    down, across = cgutils.unpack_tuple(builder, matrix.strides)
    offset = builder.add(builder.mul(i, down), builder.mul(j, across))
    start = builder.bitcast(matrix.data, cgutils.voidptr_t)
    return builder.bitcast(builder.gep(start, [offset]), kind.as_pointer())


class _Row:
    """Emits the instructions for one row of a tile. LLVM cuts it into the CPU's registers."""

    def __init__(self, context: Any, builder: Any, dtype: Any, size: int) -> None:
        self.builder, self.real = builder, context.get_value_type(dtype)
        self.align, self.width = dtype.bitwidth // 8, 8 * size // dtype.bitwidth
        self.vector = ir.VectorType(self.real, self.width)
        self.suffix = f"v{self.width}f{dtype.bitwidth}"

    def broadcast(self, number: Any) -> Any:
        empty = ir.VectorType(number.type, self.width)(None)
        first = self.builder.insert_element(empty, number, cgutils.int32_t(0))
        return self.builder.shuffle_vector(
            first, first, ir.VectorType(cgutils.int32_t, self.width)(None)
        )

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return _call(self.builder, f"llvm.fmuladd.{self.suffix}", self.vector, a, b, c)

    def write(self, sums: list[Any], places: list[Any], n: Any, add: Any) -> None:
        """Put the first n of each row of sums in its place, or add them to what is there."""
        builder, align = self.builder, cgutils.int32_t(self.align)
        load, store = (f"llvm.masked.{verb}.{self.suffix}.p0" for verb in ("load", "store"))
        lanes = ir.VectorType(align.type, self.width)([*range(self.width)])
        some = builder.icmp_signed("<", lanes, self.broadcast(builder.trunc(n, align.type)))
        with builder.if_else(builder.icmp_signed(">=", n, n.type(self.width))) as branches:
            for branch, mask in zip(branches, (some.type([1] * self.width), some), strict=True):
                with branch:
                    with builder.if_then(add):
                        for total, place in zip(sums, places, strict=True):
                            old = _call(
                                builder, load, self.vector, place, align, mask, self.vector(None)
                            )
                            builder.store(builder.fadd(old, builder.load(total)), total)
                    if mask is some and REGISTER_BYTES < 64:
                        self._write_pieces(sums, places, n)
                        continue
                    for total, place in zip(sums, places, strict=True):
                        _call(
                            builder, store, ir.VoidType(), builder.load(total), place, align, mask
                        )

    def _write_pieces(self, sums: list[Any], places: list[Any], n: Any) -> None:
        """Store 7 numbers as 4 + 2 + 1. Before AVX-512, a masked store is slow on AMD's cores."""
        builder, size = self.builder, self.width
        n = builder.select(builder.icmp_signed("<", n, n.type(0)), n.type(0), n)
        rests = [cgutils.alloca_once_value(builder, builder.load(total)) for total in sums]
        while size := size // 2:
            low, high = (
                ir.VectorType(cgutils.int32_t, count)(
                    [(first + j) % self.width for j in range(count)]
                )
                for first, count in ((0, size), (size, self.width))
            )
            with builder.if_then(cgutils.is_true(builder, builder.and_(n, n.type(size)))):
                done = builder.and_(n, n.type(-2 * size))
                for rest, place in zip(rests, places, strict=True):
                    row = builder.load(rest)
                    piece = builder.shuffle_vector(row, row, low)
                    at = builder.gep(builder.bitcast(place, self.real.as_pointer()), [done])
                    builder.store(piece, builder.bitcast(at, piece.type.as_pointer()), self.align)
                    builder.store(builder.shuffle_vector(row, row, high), rest)


@intrinsic  # type: ignore[untyped-decorator]
def tile_width(typing_context: Any, array: Any) -> Any:
    """Give the tile's number of columns for an array's dtype, as a constant."""
    width = 8 * PANEL_BYTES // array.dtype.bitwidth
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, width)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing_context: Any, matrix: Any, i: Any, j: Any) -> Any:
    """Start to bring matrix[i, j] into the cache, without waiting. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(matrix)(context, builder, arguments[0])
        place = _address(builder, array, arguments[1], arguments[2], cgutils.int8_t)
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read, into L1, as data
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, *flags)

    return types.void(matrix, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def tile(typing_context: Any, c: Any, a: Any, b: Any, add: Any) -> Any:
    """Set c to a @ b, or add that to it.

    c [m, n] has 1 to ROWS rows, and a [m, k] any strides. Each row of b [k, width] is PANEL_BYTES
    long, and n <= width. Within a row of b or c, the numbers must be next to each other.
    """
    return types.void(c, a, b, types.boolean), _generate


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    c, a, b = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(3)
    )
    row = _Row(context, builder, signature.args[0].dtype, PANEL_BYTES)
    (m, n), k = cgutils.unpack_tuple(builder, c.shape), builder.extract_value(b.shape, 0)
    index, at, vector = m.type, functools.partial(_address, builder), row.vector
    for rows in range(1, ROWS + 1):  # registers cannot be indexed, so each height is its own loop
        with builder.if_then(builder.icmp_signed("==", m, index(rows))):
            sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in range(rows)]
            with cgutils.for_range(builder, k) as loop:
                b_row = builder.load(at(b, loop.index, index(0), vector), align=row.align)
                for i, total in enumerate(sums):
                    a_number = row.broadcast(builder.load(at(a, index(i), loop.index, row.real)))
                    builder.store(row.fma(a_number, b_row, builder.load(total)), total)
            places = [at(c, index(i), index(0), vector) for i in range(rows)]
            row.write(sums, places, n, arguments[3])


@intrinsic  # type: ignore[untyped-decorator]
def transpose_square(typing_context: Any, target: Any, source: Any, i: Any, j: Any) -> Any:
    """Set the 8 x 8 square at target[j, i] to the transpose of that at source[i, j]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        to, of = (
            context.make_array(signature.args[n])(context, builder, arguments[n]) for n in (0, 1)
        )
        row, (i, j) = _Row(context, builder, source.dtype, source.dtype.bitwidth), arguments[2:]
        places = [_address(builder, of, builder.add(i, i.type(n)), j, row.vector) for n in range(8)]
        rows = [builder.load(place, align=row.align) for place in places]
        halves = [
            ir.VectorType(cgutils.int32_t, 8)([n + m for n in half for m in (0, 8)])
            for half in (range(4), range(4, 8))
        ]
        for _ in range(3):  # as three perfect shuffles of 64 cards do
            rows = [
                builder.shuffle_vector(rows[n], rows[n + 4], half)
                for n in range(4)
                for half in halves
            ]
        for n, value in enumerate(rows):
            builder.store(
                value, _address(builder, to, builder.add(j, j.type(n)), i, row.vector), row.align
            )

    return types.void(target, source, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def gathering_tile(
    typing_context: Any,
    c: Any,
    c_rows: Any,
    a: Any,
    rows: Any,
    columns: Any,
    b: Any,
    n: Any,
    add: Any,
) -> Any:
    """Do what ``tile`` does, for matrices that lie scattered in the flat arrays c and a.

    Row i of c starts at c_rows[i], and a's number (i, k) is at rows[i] + columns[k]. b is one
    or two registers wide. There may be fewer rows than ``GATHERED_ROWS`` has for that width.
    """
    return types.void(c, c_rows, a, rows, columns, b, types.intp, types.boolean), _gather


def _gather(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    c, c_rows, a, rows, columns, b = (
        context.make_array(signature.args[i])(context, builder, arguments[i]) for i in range(6)
    )
    index, width = rows.nitems.type, builder.extract_value(b.shape, 1)
    last = builder.sub(rows.nitems, index(1))

    def look_up(start: Any, table: Any, i: Any) -> Any:
        return builder.gep(start, [builder.load(builder.gep(table.data, [i]))])

    row = _Row(context, builder, signature.args[0].dtype, REGISTER_BYTES)
    for registers, height in enumerate(GATHERED_ROWS, 1):
        with builder.if_then(builder.icmp_signed("==", width, index(registers * row.width))):
            wanted = [index(i) for i in range(height)]
            chosen = [builder.select(builder.icmp_signed("<", i, last), i, last) for i in wanted]
            starts = [look_up(a.data, rows, i) for i in chosen]  # spare rows repeat the last one
            lefts = [index(j * row.width) for j in range(registers)]
            sums = [
                [cgutils.alloca_once_value(builder, row.vector(None)) for _ in starts]
                for _ in lefts
            ]
            with cgutils.for_range(builder, columns.nitems) as loop:
                b_row = [_address(builder, b, loop.index, left, row.vector) for left in lefts]
                b_row = [builder.load(place, align=row.align) for place in b_row]
                for start, totals in zip(starts, zip(*sums, strict=True), strict=True):
                    a_number = row.broadcast(builder.load(look_up(start, columns, loop.index)))
                    for b_part, total in zip(b_row, totals, strict=True):
                        builder.store(row.fma(a_number, b_part, builder.load(total)), total)
            for left, column in zip(lefts, sums, strict=True):  # each reads all rows, then writes
                places = [look_up(builder.gep(c.data, [left]), c_rows, i) for i in chosen]
                places = [builder.bitcast(place, row.vector.as_pointer()) for place in places]
                row.write(column, places, builder.sub(arguments[6], left), arguments[7])


# What threads share is an array of integers. Each of these is one step that none can interrupt.


def _counter(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _atomic(operation: str) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _counter(context, builder, signature, arguments)
        return builder.atomic_rmw(operation, place, arguments[2], "seq_cst")

    @intrinsic  # type: ignore[untyped-decorator]
    def atomic(typing_context: Any, array: Any, i: Any, value: Any) -> Any:
        return types.int64(array, types.intp, types.int64), generate

    return atomic


atomic_add, atomic_set = _atomic("add"), _atomic("xchg")  # each gives the old value


@intrinsic  # type: ignore[untyped-decorator]
def poll(typing_context: Any, array: Any, i: Any) -> Any:
    """Read array[i] afresh, and tell the processor that this is a waiting loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if context.codegen().magic_tuple()[0].startswith("x86_64"):
            _call(builder, "llvm.x86.sse2.pause", ir.VoidType())
        return builder.load_atomic(_counter(context, builder, signature, arguments), "seq_cst", 8)

    return types.int64(array, types.intp), generate


_TASK = types.none, [types.int64] * 3  # it takes (part, parts, the address of the other arguments)


def _call_at(context: Any, builder: Any, address: Any, kinds: Any, values: Any) -> None:
    kind = context.call_conv.get_function_type(types.none, kinds).as_pointer()
    context.call_conv.call_function(
        builder, builder.inttoptr(address, kind), types.none, kinds, values
    )


@intrinsic  # type: ignore[untyped-decorator]
def bind(typing_context: Any, function: Any, rest: Any) -> Any:
    """Turn ``function(part, parts, *rest)`` into two addresses, good until the caller returns.

    The function is given by its address too, and must have been compiled for just these types.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bundle = cgutils.make_anonymous_struct(builder, arguments)
        kind, name = context.call_conv.get_function_type(*_TASK), f"{builder.function.name}.task"
        task = ir.Function(builder.module, kind, name)
        inner = ir.IRBuilder(task.append_basic_block())
        part, parts, place = context.call_conv.get_arguments(task)
        address, values = cgutils.unpack_tuple(
            inner, inner.load(inner.inttoptr(place, bundle.type.as_pointer()))
        )
        values = [part, parts, *cgutils.unpack_tuple(inner, values)]
        _call_at(context, inner, address, [types.int64, types.int64, *rest], values)
        context.call_conv.return_native_none(inner)
        places = task, cgutils.alloca_once_value(builder, bundle)
        return cgutils.pack_array(builder, [builder.ptrtoint(x, part.type) for x in places])

    return types.UniTuple(types.int64, 2)(types.int64, rest), generate


@intrinsic  # type: ignore[untyped-decorator]
def call(typing_context: Any, task: Any, part: Any, parts: Any, rest: Any) -> Any:
    """Run one part of what ``bind`` made."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _call_at(context, builder, arguments[0], _TASK[1], arguments[1:])

    return types.void(*[types.int64] * 4), generate
