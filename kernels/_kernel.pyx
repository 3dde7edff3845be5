# cython: language_level=3, wraparound=False, cdivision=True
"""Graph walks on bitsets. One module, so that the compiler can inline across its parts."""

cimport cython
from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsSsize_t
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM
from libc.stdint cimport int64_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free, malloc, qsort
from libc.string cimport memcpy, memset

from array import array
from collections import Counter
from collections.abc import Iterable
from heapq import heappop, heappush

from symid.errors import GraphError, QueryError, unknown_name
from symid.names import name_key, quote

MAX_NODES = 2_000_000
MAX_EDGES = 20_000_000

include "bitsets.pxi"
include "ordering.pxi"
include "walks.pxi"
include "small.pxi"
include "batch.pxi"
include "witness.pxi"
include "verdict.pxi"
include "projection.pxi"
include "bitgraph.pxi"
include "graphbase.pxi"
include "tree.pxi"
