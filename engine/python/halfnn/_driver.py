"""Asks the CUDA driver where memory is, and copies it, whichever framework owns it.

The driver is loaded only once a caller has given an array that can be on a GPU.
"""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from typing import Any

from ._errors import DeviceError

_DEVICE_ORDINAL = 9  # This is CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL.


@functools.cache
def _library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise DeviceError(f"an array is on a GPU, but there is no CUDA driver: {error}") from None


def _call(purpose: str, name: str, *arguments: Any) -> None:
    if status := _library()[name](*arguments):
        text = c_char_p()
        _library()["cuGetErrorString"](status, byref(text))
        raise DeviceError(f"{purpose} failed: {(text.value or b'unknown error').decode()}")


@functools.cache
def _context(gpu: int) -> c_void_p:
    """The GPU's primary context, which the frameworks and the library share."""
    device, context, purpose = c_int(), c_void_p(), f"using cuda:{gpu}"
    _call(purpose, "cuInit", 0)
    _call(purpose, "cuDeviceGet", byref(device), gpu)
    _call(purpose, "cuDevicePrimaryCtxRetain", byref(context), device)
    return context


@contextlib.contextmanager
def _using(gpu: int) -> Iterator[None]:
    _call(f"using cuda:{gpu}", "cuCtxPushCurrent_v2", _context(gpu))
    try:
        yield
    finally:
        _library()["cuCtxPopCurrent_v2"](byref(c_void_p()))


def gpu_at(name: str, address: int) -> int:
    """The GPU that holds the array `name`, which starts at `address`."""
    gpu, purpose = c_int(), f"finding the GPU that holds {name}"
    _call(purpose, "cuPointerGetAttribute", byref(gpu), _DEVICE_ORDINAL, c_void_p(address))
    return gpu.value


def wait(gpu: int, stream: int) -> None:
    with _using(gpu):
        _call("waiting for an array's stream", "cuStreamSynchronize", c_void_p(stream))


def _copy(function: str, gpu: int, stream: int, to: int, source: int, size: int) -> None:
    purpose, queue = f"copying an array between the host and cuda:{gpu}", c_void_p(stream)
    with _using(gpu):
        if size:
            _call(purpose, function, c_void_p(to), c_void_p(source), c_size_t(size), queue)
        _call(purpose, "cuStreamSynchronize", queue)


# These copy `size` bytes after the work that is queued on `stream`, and wait for the copy.
download = functools.partial(_copy, "cuMemcpyDtoHAsync_v2")
upload = functools.partial(_copy, "cuMemcpyHtoDAsync_v2")


def locators() -> tuple[int, int]:
    """The addresses of the two functions with which the compiled module finds an array's GPU."""
    of_pointer, of_thread = (
        ctypes.cast(_library()[name], c_void_p).value or 0
        for name in ("cuPointerGetAttribute", "cuCtxGetDevice")
    )
    return of_pointer, of_thread
