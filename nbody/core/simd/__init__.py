"""Vector arithmetic for kernels, on one body or on several at once.

A `Pack` has components (three for a vector) and lanes (one for each body). `+ - * /` work on
packs and floats, and repeat a lone component or lane as NumPy would. So a formula is written
once and compiles to scalar or to SIMD code, according to what was loaded.

Packs are loaded from tables: arrays indexed `[row, body]`, in which a vector takes three rows.
"""

from nbody.core.simd.arithmetic import (
    component,
    cross,
    dot,
    fma,
    fold_to,
    if_less,
    join,
    keep_pairs,
    maximum,
    minimum,
    negative_lanes,
    norm,
    parts,
    repeat,
    root,
    sqrt,
    xyz,
)
from nbody.core.simd.pack import Pack
from nbody.core.simd.tables import (
    FEW_LANES,
    MANY_LANES,
    ONE_LANE,
    SCRATCH_COLUMNS,
    Lanes,
    Table,
    gather,
    load_like,
    new_table,
    scalars,
    scratch_table,
    store,
    table_on_stack,
    vector,
    vectors,
)

__all__ = [
    "FEW_LANES",
    "MANY_LANES",
    "ONE_LANE",
    "SCRATCH_COLUMNS",
    "Lanes",
    "Pack",
    "Table",
    "component",
    "cross",
    "dot",
    "fma",
    "fold_to",
    "gather",
    "if_less",
    "join",
    "keep_pairs",
    "load_like",
    "maximum",
    "minimum",
    "negative_lanes",
    "new_table",
    "norm",
    "parts",
    "repeat",
    "root",
    "scalars",
    "scratch_table",
    "sqrt",
    "store",
    "table_on_stack",
    "vector",
    "vectors",
    "xyz",
]
