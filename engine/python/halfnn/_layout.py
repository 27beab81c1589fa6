"""Says where the values of any framework's array lie, and gives them to numpy."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _driver
from ._memory import borrow

# numpy has no bfloat16 of its own. This type carries its bits, so that ml_dtypes is never needed.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)])


def type_name(dtype: np.dtype[Any]) -> str:
    return "bfloat16" if dtype == BFLOAT16 else dtype.name


def numpy_type(name: str) -> np.dtype[Any] | None:
    """The numpy type that holds values of the named type, if there is one."""
    if name == "bfloat16":
        return BFLOAT16
    try:
        return np.dtype(name)
    except (TypeError, ValueError):
        return None


@dataclass
class Layout:
    owner: object  # This keeps the memory alive.
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # These are in bytes. None stands for row-major.
    dtype: str
    item_bytes: int
    gpu: int | None  # This is None for host memory.
    stream: int  # The array may be used after the work that is queued on this stream.
    writable: bool | None  # This is None if the protocol does not say.

    @property
    def is_dense(self) -> bool:
        """Whether the values are row-major and aligned."""
        if 0 in self.shape:
            return True
        step = self.item_bytes
        for extent, stride in zip(self.shape[::-1], (self.strides or ())[::-1], strict=False):
            if extent > 1 and stride != step:
                return False
            step *= extent
        return self.address % self.item_bytes == 0

    def _span(self) -> tuple[int, int]:
        """The offsets from `address` of the array's lowest byte, and of the byte after its last."""
        if self.strides is None:
            return 0, math.prod(self.shape) * self.item_bytes
        reaches = [(n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True)]
        return sum(min(r, 0) for r in reaches), sum(max(r, 0) for r in reaches) + self.item_bytes

    def to_numpy(self, dtype: np.dtype[Any]) -> NDArray[Any]:
        """A view of an array in host memory, or a copy of one on a GPU."""
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        low, high = self._span()
        if self.gpu is None:
            span = borrow(self.owner, self.address + low, (high - low,), np.uint8)
        else:
            span = np.empty(high - low, np.uint8)
            _driver.download(self.gpu, self.stream, span.ctypes.data, self.address + low, span.size)
        return np.ndarray(self.shape, dtype, span.data, -low, self.strides)

    def fill(self, values: NDArray[Any]) -> None:
        """Copies dense values to this dense array on a GPU."""
        assert self.gpu is not None
        _driver.upload(self.gpu, self.stream, self.address, values.ctypes.data, values.nbytes)
