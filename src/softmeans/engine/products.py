"""Matrix products over a tile, blocked so that their sums stay in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from softmeans.engine.compiling import helper
from softmeans.engine.lanes import (
    FUSE,
    REGISTERS,
    Lanes,
    element_pointer,
    filled,
    fold,
    joined,
    load,
    prefetch,
    read_vector,
    square,
    store,
    widened,
    width,
    write_vector,
)

DOT_ROWS = 4  # in a block of dot products


@helper
def squared_distances(
    values: Any, present: Any, inflation: Any, centers: Any, count: int, D: Any, upcoming: Any
) -> None:
    """Overwrite D (clusters × rows) with the squared, partial distances of a tile's rows to the centres.

    Meanwhile it asks for the `upcoming` rows, a few cache lines at a time, so that the next tile need not wait.
    """
    n_clusters, n_features = centers.shape
    in_fours = n_clusters - n_clusters % 4
    address, row_bytes = upcoming[0], upcoming[1]
    lines = -(-row_bytes * width(D) // (16 * in_fours)) if in_fours else 0
    for k in range(0, count, width(D)):
        seen, factor = filled(D, 1), filled(D, 1)
        if present is not None:
            factor = load(inflation, k)
        for i in range(0, in_fours, 4):
            for _ in range(lines):
                prefetch(address)
                address += 64
            d0 = d1 = d2 = d3 = filled(D, 0)
            for j in range(n_features):
                x = load(values, (j, k))
                if present is not None:
                    seen = load(present, (j, k))
                # One centre after another: all the differences at once would not fit in the registers.
                d0 += square(x - seen * centers[i, j])
                d1 += square(x - seen * centers[i + 1, j])
                d2 += square(x - seen * centers[i + 2, j])
                d3 += square(x - seen * centers[i + 3, j])
            store(D, (i, k), d0 * factor)
            store(D, (i + 1, k), d1 * factor)
            store(D, (i + 2, k), d2 * factor)
            store(D, (i + 3, k), d3 * factor)
        for i in range(in_fours, n_clusters):
            d0 = filled(D, 0)
            for j in range(n_features):
                if present is not None:
                    seen = load(present, (j, k))
                d0 += square(load(values, (j, k)) - seen * centers[i, j])
            store(D, (i, k), d0 * factor)


@intrinsic
def _side_by_side(_: Any, array: Any, index: Any, step: Any) -> Any:
    """One register's worth from each of `REGISTERS` lines, `step` lines apart, from `array[index]` on."""
    lanes = Lanes(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        register = ir.VectorType(lanes.vector.element, lanes.count // REGISTERS)
        line, index_value, parts = builder.extract_value(values[1], 0), values[1], []
        for _ in range(REGISTERS):
            pointer = element_pointer(context, builder, array, values[0], index, index_value)
            parts.append(read_vector(builder, pointer, register))
            line = builder.add(line, values[2])
            index_value = builder.insert_value(index_value, line, 0)
        return joined(builder, parts)

    return lanes(array, index, types.intp), emit


@intrinsic
def _add_totals(_: Any, sums: Any, index: Any, lanes: Any) -> Any:
    """Add each register's total to `REGISTERS` float64 sums, from `sums[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        totals = widened(builder, fold(builder, values[2], REGISTERS))
        pointer = element_pointer(context, builder, sums, values[0], index, values[1])
        write_vector(builder, pointer, builder.fadd(read_vector(builder, pointer, totals.type), totals))

    return types.none(sums, index, lanes), emit


@helper
def add_weighted_sums(W: Any, values: Any, count: int, sums: Any) -> None:
    """Add `W @ values.T` over a tile's rows to `sums` (clusters × padded features)."""
    in_fours = len(W) - len(W) % 4
    step = width(W) // REGISTERS
    for i in range(0, in_fours, 4):  # outermost, so that these four lines of W stay in the fastest cache
        for j in range(0, len(values), REGISTERS):
            s0 = s1 = s2 = s3 = filled(W, 0)
            for k in range(0, count, step):
                x = _side_by_side(values, (j, k), 1)
                s0 += x * _side_by_side(W, (i, k), 0)
                s1 += x * _side_by_side(W, (i + 1, k), 0)
                s2 += x * _side_by_side(W, (i + 2, k), 0)
                s3 += x * _side_by_side(W, (i + 3, k), 0)
            _add_totals(sums, (i, j), s0)
            _add_totals(sums, (i + 1, j), s1)
            _add_totals(sums, (i + 2, j), s2)
            _add_totals(sums, (i + 3, j), s3)
    for i in range(in_fours, len(W)):
        for j in range(0, len(values), REGISTERS):
            s0 = filled(W, 0)
            for k in range(0, count, step):
                s0 += _side_by_side(values, (j, k), 1) * _side_by_side(W, (i, k), 0)
            _add_totals(sums, (i, j), s0)


def cell_pointer(context: Any, builder: Any, kind: Any, array: Any, line: Any, column: Any, down: int = 0) -> Any:
    """Emit the address of `array[line + down, column]`."""
    index = cgutils.pack_array(builder, [builder.add(line, line.type(down)), column])
    return element_pointer(context, builder, kind, array, types.UniTuple(types.intp, 2), index)


def accumulate(builder: Any, sums: Any, left: Any, right: Any) -> None:
    """Emit `sums += left * right`."""
    builder.store(builder.fadd(builder.load(sums), builder.fmul(left, right, flags=FUSE), flags=FUSE), sums)


def dot_block(n_lines: int, adds: bool = False) -> Any:
    """Make the intrinsic that sets, or adds to, `out[i : i + n_lines, k : k + DOT_ROWS]` of `lines @ rows.T`.

    It reads whole registers, so past column `length` one side must be 0.
    Three lines fill 12 of AVX2's 16 registers with sums.
    """

    @intrinsic
    def dots(_: Any, rows: Any, k: Any, lines: Any, i: Any, length: Any, out: Any) -> Any:
        lanes = Lanes(out.dtype)
        register = ir.VectorType(lanes.vector.element, lanes.count // REGISTERS)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            def read(at: int, down: int) -> Any:
                pointer = cell_pointer(context, builder, signature.args[at], values[at], values[at + 1], j, down)
                return read_vector(builder, pointer, register)

            sums = [
                [cgutils.alloca_once_value(builder, register(None)) for _ in range(DOT_ROWS)] for _ in range(n_lines)
            ]
            stop = values[4]
            with cgutils.for_range_slice(builder, stop.type(0), stop, stop.type(register.count)) as (j, _):
                parts = [read(2, line) for line in range(n_lines)]
                for row in range(DOT_ROWS):
                    x = read(0, row)
                    for line, part in enumerate(parts):
                        accumulate(builder, sums[line][row], x, part)
            for line in range(n_lines):
                totals = fold(builder, joined(builder, [builder.load(each) for each in sums[line]]), DOT_ROWS)
                pointer = cell_pointer(context, builder, out, values[5], values[3], values[1], line)
                if adds:
                    totals = builder.fadd(read_vector(builder, pointer, totals.type), totals)
                write_vector(builder, pointer, totals)

        return types.none(rows, types.intp, lines, types.intp, types.intp, out), emit

    return dots
