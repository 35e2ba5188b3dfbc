"""The op table: one module of rows for each family of ops."""

from ops.table import (
    activation,
    arithmetic,
    comparison,
    conv,
    creation,
    elementary,
    in_place,
    indexing,
    loss,
    manipulation,
    matmul,
    norm,
    optimizer,
    pool,
    reduction,
)

FAMILIES = (
    elementary,
    arithmetic,
    comparison,
    activation,
    creation,
    manipulation,
    indexing,
    reduction,
    matmul,
    conv,
    pool,
    norm,
    loss,
    optimizer,
    in_place,
)
ROWS = [row for family in FAMILIES for row in family.ROWS]
