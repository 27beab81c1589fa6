"""An array that is not numpy's, read by the best protocol that it speaks."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _cuda_interface, _dlpack, _driver
from ._errors import ArgumentTypeError, Error
from ._frameworks import Array, framework_of
from ._layout import Layout, numpy_type
from ._streams import Stream, are_same

_REFUSALS = (BufferError, RuntimeError, TypeError, ValueError)


@contextlib.contextmanager
def _reading(name: str, protocol: str) -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except _REFUSALS as error:
        cause = str(error).partition("\n")[0]
        raise ArgumentTypeError(f"{name} cannot be read through {protocol}: {cause}") from None


class Foreign:
    """`gpu` is the GPU that holds the array, or None if it is in host memory."""

    def __init__(self, name: str, array: Array, gpu: int | None, named: Stream | None) -> None:
        self.name = name
        self.framework = framework_of(type(array))
        self.array = array
        self.gpu = gpu
        self.named = named

    def scope(self) -> contextlib.AbstractContextManager[int | None]:
        if self.gpu is None:
            return contextlib.nullcontext()
        return self.framework.scope(self.gpu, self.named)

    def layout(self) -> Layout:
        """Where the values lie. The layout's stream is the caller's `stream=`, if there is one."""
        with self.scope() as stream:
            layout = self._read(stream)
        if layout.writable is None:
            interface = _cuda_interface.interface_of(self.array) or {"data": (0, True)}
            layout.writable = self.framework.is_mutable or not interface["data"][1]
        if self.named and layout.gpu is not None and not are_same(layout.stream, self.named.handle):
            _driver.wait(layout.gpu, layout.stream)
            layout.stream = self.named.handle
        return layout

    def _read(self, current: int | None) -> Layout:
        """Prefers the protocols that name the array's stream, since they need no CUDA event."""
        if table := self.framework.table:
            with _reading(self.name, "DLPack"):
                return _dlpack.read_by_table(table, self.array, current)
        stream = self.named.handle if self.named else current or 0
        interface = None if self.gpu is None else _cuda_interface.interface_of(self.array)
        if interface and (interface.get("stream") or not hasattr(self.array, "__dlpack__")):
            with _reading(self.name, "__cuda_array_interface__"):
                layout = _cuda_interface.read(self.name, self.array, interface, stream)
            layout.gpu = self.gpu  # An empty array has no address that could tell.
            return layout
        with _reading(self.name, "DLPack"):
            return _dlpack.read_by_capsule(self.array, None if self.gpu is None else stream)

    def usable_layout(self) -> Layout | None:
        """Returns None if the array refuses its protocol, but can give itself to numpy."""
        try:
            return self.layout()
        except ArgumentTypeError:
            if self._has_fallback():
                return None
            raise

    def _has_fallback(self) -> bool:
        return hasattr(self.array, "__array__") and not self.framework.converts

    def dense(self, dtype: str) -> "Foreign":
        with self.scope():
            return Foreign(self.name, self.framework.dense(self.array, dtype), self.gpu, self.named)

    def empty(self, shape: tuple[int, ...], dtype: str) -> "Foreign | None":
        """A new array of the same framework on the same GPU, if one can be made."""
        assert self.gpu is not None
        with self.scope():
            array = self.framework.empty(self.gpu, shape, dtype)
        return None if array is None else Foreign("a result", array, self.gpu, self.named)

    def copy_of(self, values: NDArray[Any]) -> Array:
        """Puts ids or distances in an array like this one, or else leaves them in numpy."""
        if target := self.empty(values.shape, values.dtype.name):
            target.layout().fill(values)
            return target.array
        return values

    def to_numpy(self) -> NDArray[Any]:
        """The values, with no copy if they are in host memory and numpy can hold their type."""
        layout, converts = self.usable_layout(), self.framework.converts
        if layout is None:
            return np.asarray(self.array)
        if (dtype := numpy_type(layout.dtype)) is None:
            if converts and layout.dtype.startswith("float"):
                return self.dense("float32").to_numpy()
            if self._has_fallback():
                return np.asarray(self.array)
            raise ArgumentTypeError(f"{self.name} holds {layout.dtype}; convert it to float32")
        # A download takes every byte between the first value and the last, so gaps are closed.
        if converts and self.gpu is not None and not layout.is_dense:
            layout = self.dense(layout.dtype).layout()
        return layout.to_numpy(dtype)


def _gpu_of(name: str, array: Array) -> int | None:
    if table := framework_of(type(array)).table:
        with _reading(name, "DLPack"):
            return _dlpack.read_by_table(table, array, 0).gpu
    if hasattr(type(array), "__dlpack_device__"):
        try:
            return _dlpack.gpu_of(*array.__dlpack_device__())
        except _REFUSALS:
            return None  # numpy may yet gather it, as it does an array that JAX has sharded.
    if interface := _cuda_interface.interface_of(array):
        with _reading(name, "__cuda_array_interface__"):
            return _cuda_interface.read(name, array, interface, 0).gpu
    return None


def find(name: str, values: Array, named: Stream | None) -> Foreign | None:
    """Returns None for a numpy array, and for anything that speaks neither protocol."""
    if isinstance(values, np.ndarray | list | tuple):
        return None
    array = framework_of(type(values)).plain(values, named)
    gpu = _gpu_of(name, array)
    if gpu is None and not hasattr(type(array), "__dlpack__"):
        return None
    return Foreign(name, array, gpu, named)


def gpu_of(name: str, values: Array) -> int | None:
    foreign = find(name, values, None)
    return foreign.gpu if foreign else None
