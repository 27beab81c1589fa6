"""Numpy arrays in memory that numpy does not own."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._errors import ArgumentTypeError
from ._library import Handle
from ._scalars import integer


class _Loan:
    """An array's base, which keeps the owner of its memory alive."""

    def __init__(self, owner: object, interface: dict[str, Any]) -> None:
        self.owner = owner
        self.__array_interface__ = interface


def borrow(owner: object, address: int, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    if 0 in shape:
        return np.empty(shape, dtype)
    typestr = np.dtype(dtype).str
    interface = {"version": 3, "data": (address, False), "shape": shape, "typestr": typestr}
    return np.asarray(_Loan(owner, interface))


def pinned_empty(shape: int | Iterable[int], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Like `numpy.empty`, in memory that a GPU copies at full speed. Allocating it is slow."""
    element = np.dtype(dtype)
    if element.kind not in "biuf":
        raise ArgumentTypeError(f"a pinned array must hold real numbers, not {element}")
    given = shape if isinstance(shape, Iterable) else [shape]
    extents = tuple(integer("an extent of the shape", extent, 0) for extent in given)
    size = integer("the array's size in bytes", math.prod(extents) * element.itemsize, 0)
    memory = Handle("pinned", "pinned_alloc", size)
    return borrow(memory, memory.address, extents, element)
