"""Warns when rounding to float32 harms rows of a wider type."""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

SAMPLED_ROWS = 256
ROUNDED_TYPES = {"float64", "float128", "int32", "uint32", "int64", "uint64"}

# Rounding by less than this share of the distance between neighbours seldom changes their order.
_HARMLESS_SHARE = 3e-3


def warn_if_harmful(sample: NDArray[Any], rows: int) -> bool:
    """`sample` holds some of the `rows` rows. Returns whether it warned."""
    if sample.dtype.name not in ROUNDED_TYPES or sample.size == 0:
        return False
    values = np.atleast_2d(sample).astype(np.float64)
    with np.errstate(all="ignore"):
        error = np.sqrt(np.square(values.astype(np.float32) - values).sum(1).mean())
        spread = np.sqrt(values.var(0).sum())
    if sample.dtype.kind != "f" and error > 0:
        message = (
            "the rows hold whole numbers above 2^24, which are rounded to float32; "
            "rows that differ only in their low bits become equal"
        )
    elif error > _HARMLESS_SHARE * spread * rows ** (-1 / values.shape[1]) > 0:
        message = (
            f"rounding to float32 moves a row by about {error:.2g}, which is large beside the "
            f"rows' spread of {spread:.2g}; subtract a common centre from the rows and the queries"
        )
    else:
        return False
    logging.getLogger("halfnn").warning("%s", message)
    return True
