"""The sums of `grs_sums` over many gene lists, by the method of the Four Russians.

Five genes have only 32 subsets. So a signature's 16 sums are tabulated for each subset, and a list then costs one
look-up and one vector addition for every five genes, where a matrix product costs five. Nothing is subtracted, so
a strong gene that a list lacks leaves no rounding error behind.

This module imports numba: import it where it is used.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

_N_SUMS = 16
_WORD = 64
# A word's tables fit the first cache: 25 KB in float32.
_GENES_A_TABLE = 5
_SUBSETS = 1 << _GENES_A_TABLE
_N_TABLES = -(-_WORD // _GENES_A_TABLE)
_CACHE_LINE = 64

_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")
# Callers leave out an intrinsic's first argument, which its type does not say.
_intrinsic: Any = intrinsic


def _row(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """A pointer to one row of sums as a vector. Numba does not vectorise loops this short."""
    vector = ir.VectorType(context.get_value_type(kind.dtype), _N_SUMS)
    first = builder.bitcast(context.make_array(kind)(context, builder, array).data, vector.as_pointer())
    return builder.gep(first, [index])


@_intrinsic
def _set_to_sum(typing: Any, tables: Any, target: Any, source: Any, terms: Any, gene: Any) -> Any:
    """tables[target] = tables[source] + terms[gene]"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        own, to, start, other, added = arguments
        rows = _row(context, builder, tables, own, start), _row(context, builder, terms, other, added)
        total = builder.fadd(*(builder.load(row, align=4) for row in rows))
        builder.store(total, _row(context, builder, tables, own, to), align=4)

    return numba.void(tables, numba.intp, numba.intp, terms, numba.intp), generate


@_intrinsic
def _add_subsets(typing: Any, totals: Any, column: Any, tables: Any, word: Any) -> Any:
    """totals[column] += the row of each table that its five bits of `word` choose"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        own, place, other, bits = arguments
        parts = []
        for table in range(_N_TABLES):
            subset = builder.lshr(bits, bits.type(table * _GENES_A_TABLE))
            index = builder.add(builder.and_(subset, bits.type(_SUBSETS - 1)), bits.type(table * _SUBSETS))
            parts.append(builder.load(_row(context, builder, tables, other, index), align=4))
        # Four chains of additions overlap in the processor.
        while len(parts) > 4:
            parts.insert(3, builder.fadd(parts.pop(0), parts.pop()))
        target = _row(context, builder, totals, own, place)
        total = builder.fadd(builder.fadd(*parts[:2]), builder.fadd(*parts[2:]))
        builder.store(builder.fadd(builder.load(target, align=4), total), target, align=4)

    return numba.void(totals, numba.intp, tables, numba.uint64), generate


@_compiled
def _fill_terms(planes: np.ndarray, mean: float, start: int, terms: np.ndarray) -> None:
    zero, one = planes.dtype.type(0), planes.dtype.type(1)
    for place in range(min(_WORD, planes.shape[1] - start)):
        gene = np.uint64(start + place)
        weight, c, e = planes[0, gene], planes[1, gene], planes[2, gene]
        u = weight - (one if weight > zero else zero)
        sign = (one if e > zero else zero) - (one if e < zero else zero)
        a, b, uu, cc = weight * sign, (c + mean) * sign, u * u, c * c
        row = terms[place]
        row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7] = u, c, a, b, e, uu, u * c, cc
        row[8], row[9], row[10], row[11] = uu * u, uu * c, cc * u, cc * c
        row[12], row[13], row[14], row[15] = e * e, a * a, a * b, b * b


@_compiled
def _add_up(
    planes: np.ndarray,
    mean_score: np.ndarray,
    words: np.ndarray,
    terms: np.ndarray,
    tables: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(planes)):
        totals[:] = 0
        for word in range(len(words)):
            # Past the last gene, terms are left from the word before. No list has a bit there.
            _fill_terms(planes[row], mean_score[row], word * _WORD, terms)
            for gene in range(_WORD):
                first, known = gene // _GENES_A_TABLE * _SUBSETS, 1 << gene % _GENES_A_TABLE
                for subset in range(first, first + known):
                    _set_to_sum(tables, subset + known, subset, terms, gene)
            for column in range(len(totals)):
                _add_subsets(totals, column, tables, words[word, column])
        for index in range(_N_SUMS):
            for column in range(len(totals)):
                out[index, row, column] = totals[column, index]


def _aligned_rows(count: int, dtype: np.dtype) -> np.ndarray:
    """A row that straddles two cache lines takes twice as long to read."""
    size = count * _N_SUMS * dtype.itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(count, _N_SUMS)


def looked_up_sums(planes: np.ndarray, mean_score: np.ndarray, packed_masks: np.ndarray) -> np.ndarray:
    """SUMS x signatures x lists."""
    if packed_masks.shape[1] != -(-planes.shape[2] // _WORD):
        raise ValueError("The gene lists are on another axis.")
    sizes = _WORD, _N_TABLES * _SUBSETS, len(packed_masks)
    terms, tables, totals = (_aligned_rows(size, planes.dtype) for size in sizes)
    out = np.empty((_N_SUMS, len(planes), len(packed_masks)), planes.dtype)
    _add_up(planes, mean_score, np.ascontiguousarray(packed_masks.T), terms, tables, totals, out)
    return out
