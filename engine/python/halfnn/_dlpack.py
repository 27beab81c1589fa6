"""Reads arrays through DLPack: its capsules, and the table of C functions that a type may offer."""

import ctypes
from ctypes import (
    POINTER,
    PYFUNCTYPE,
    Structure,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
    py_object,
)
from typing import Any

from ._abi import fields
from ._errors import OutOfMemoryError
from ._layout import Layout

_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_MAJOR_VERSION = 1
_READ_ONLY, _COPIED = 1, 2
_LEGACY_STREAM = 1  # The protocol's name for stream 0.
_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_BOOL, _SMALL_FLOATS = 6, range(7, 18)
_RESULT_TYPES = {"int64": (0, 64), "float32": (2, 32)}


class Tensor(Structure):
    _fields_ = fields(
        data=c_void_p,
        device_type=c_int32,
        device=c_int32,
        axes=c_int32,
        code=c_uint8,
        bits=c_uint8,
        lanes=c_uint16,
        shape=POINTER(c_int64),
        strides=POINTER(c_int64),
        byte_offset=c_uint64,
    )


class _Versioned(Structure):
    _fields_ = fields(
        major=c_uint32,
        minor=c_uint32,
        manager=c_void_p,
        deleter=c_void_p,
        flags=c_uint64,
        tensor=Tensor,
    )


_SET_ERROR = PYFUNCTYPE(None, c_void_p, c_char_p, c_char_p)


class Table(Structure):
    """The C exchange API. Its functions need the GIL, and fail with a Python exception."""

    _fields_ = fields(
        major=c_uint32,
        minor=c_uint32,
        older=c_void_p,
        allocate=PYFUNCTYPE(c_int, POINTER(Tensor), POINTER(c_void_p), c_void_p, _SET_ERROR),
        export=c_void_p,
        adopt=PYFUNCTYPE(c_int, c_void_p, POINTER(py_object)),
        describe=PYFUNCTYPE(c_int, py_object, POINTER(Tensor)),
        current_stream=PYFUNCTYPE(c_int, c_int32, c_int32, POINTER(c_void_p)),
    )


_is_capsule = PYFUNCTYPE(c_int, py_object, c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))
_content = PYFUNCTYPE(c_void_p, py_object, c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
_release = PYFUNCTYPE(None, py_object)(("Py_DecRef", ctypes.pythonapi))


def _opened(capsule: object, name: bytes) -> int | None:
    return _content(capsule, name) if _is_capsule(capsule, name) else None


def table_of(kind: type) -> Table | None:
    """The type's table, if it has one in a known version that can describe an array."""
    address = _opened(getattr(kind, "__dlpack_c_exchange_api__", None), b"dlpack_exchange_api")
    while address:
        table = Table.from_address(address)
        if table.major == _MAJOR_VERSION:
            return table if table.describe else None
        address = table.older
    return None


def gpu_of(device_type: int, device: int) -> int | None:
    return int(device) if device_type in (_CUDA, _MANAGED) else None


def _type_name(tensor: Tensor) -> str:
    if tensor.lanes == 1 and tensor.code in _KINDS and tensor.bits in (8, 16, 32, 64, 128):
        return f"{_KINDS[tensor.code]}{tensor.bits}"
    if tensor.lanes == 1 and tensor.code in _SMALL_FLOATS:
        return f"float{tensor.bits} (DLPack's type {tensor.code})"
    if (tensor.code, tensor.bits, tensor.lanes) == (_BOOL, 8, 1):
        return "bool"
    return f"DLPack's type {tensor.code} of {tensor.lanes} x {tensor.bits} bits"


def _layout(owner: object, tensor: Tensor, stream: int, writable: bool | None) -> Layout:
    if tensor.device_type not in (_CPU, _CUDA, _PINNED, _MANAGED):
        raise BufferError(f"its device, of type {tensor.device_type}, is no CPU or CUDA GPU")
    item_bytes = (tensor.bits * tensor.lanes + 7) // 8
    shape = tuple(tensor.shape[: tensor.axes])
    if not tensor.data and 0 not in shape:
        raise BufferError("it has no memory")
    steps = tensor.strides[: tensor.axes] if tensor.strides else []
    # The products wrap as they do in C, since a framework may divide negative strides as unsigned.
    strides = tuple(c_int64(step * item_bytes).value for step in steps)
    return Layout(
        owner=owner,
        address=(tensor.data or 0) + tensor.byte_offset,
        shape=shape,
        strides=strides or None,
        dtype=_type_name(tensor),
        item_bytes=item_bytes,
        gpu=gpu_of(tensor.device_type, tensor.device),
        stream=stream,
        writable=writable,
    )


def read_by_table(table: Table, array: object, stream: int | None) -> Layout:
    """The array is taken to be ordered on `stream`, or else on its framework's current stream."""
    tensor, current = Tensor(), c_void_p(stream)
    table.describe(array, tensor)
    if stream is None and gpu_of(tensor.device_type, tensor.device) is not None:
        table.current_stream(tensor.device_type, tensor.device, current)
    return _layout(array, tensor, current.value or 0, True)


def read_by_capsule(array: Any, stream: int | None) -> Layout:
    """The framework makes `stream` wait for the array. It is None for an array in host memory.

    The capsule is kept and never marked as used, so its own destructor ends the loan.
    """
    options = {} if stream is None else {"stream": stream or _LEGACY_STREAM}
    try:
        capsule = array.__dlpack__(max_version=(_MAJOR_VERSION, 0), **options)
    except TypeError:
        capsule = array.__dlpack__(**options)
    if address := _opened(capsule, b"dltensor"):
        return _layout(capsule, Tensor.from_address(address), stream or 0, None)
    if not (address := _opened(capsule, b"dltensor_versioned")):
        raise BufferError(f"__dlpack__ returned {type(capsule).__name__}, not an unused capsule")
    managed = _Versioned.from_address(address)
    if managed.major != _MAJOR_VERSION:
        raise BufferError(f"its version is {managed.major}, and only {_MAJOR_VERSION} is known")
    return _layout(capsule, managed.tensor, stream or 0, not managed.flags & (_READ_ONLY | _COPIED))


def allocate(table: Table, gpu: int | None, shape: tuple[int, ...], dtype: str) -> Any:
    """A new array of the table's framework, for ids or distances."""
    code, bits = _RESULT_TYPES[dtype]
    extents = (c_int64 * len(shape))(*shape)
    wanted = Tensor(None, _CPU if gpu is None else _CUDA, gpu or 0, len(shape), code, bits, 1)
    wanted.shape = extents
    managed, adopted, causes = c_void_p(), py_object(), list[bytes]()
    if table.allocate(wanted, managed, None, _SET_ERROR(lambda _, __, text: causes.append(text))):
        cause = b"; ".join(causes).decode(errors="backslashreplace")
        raise OutOfMemoryError(f"allocating results of the shape {shape} failed: {cause}")
    table.adopt(managed, adopted)
    array = adopted.value
    _release(array)  # The table gave a reference of its own, which ctypes does not take over.
    return array
