"""Mocks of the CUDA driver and of GPU arrays, whose memory is really the host's.

An index on the CPU can read that memory, so it can stand in for one on a GPU.
"""

import contextlib
import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_size_t, c_void_p
from types import SimpleNamespace

import numpy as np

CUDA = 2


class Driver(dict):
    """The driver's functions by their names. They note which streams they wait for."""

    def __init__(self):
        self.waited, self.copies, self.contexts = [], [], []
        self.gpu = self.current_gpu = 0  # Where all memory is, and what the thread has chosen.
        self.status = 0  # What a copy returns.
        copy = self.copy_bytes, c_void_p, c_void_p, c_size_t, c_void_p
        for name, (function, *parameters) in {
            "cuInit": (lambda flags: 0, c_int),
            "cuDeviceGet": (answer, POINTER(c_int), c_int),
            "cuDevicePrimaryCtxRetain": (lambda to, n: answer(to, n + 1), POINTER(c_void_p), c_int),
            "cuCtxPushCurrent_v2": (lambda context: self.contexts.append(context) or 0, c_void_p),
            "cuCtxPopCurrent_v2": (lambda to: answer(to, self.contexts.pop()), POINTER(c_void_p)),
            "cuCtxGetDevice": (lambda to: answer(to, self.current_gpu), POINTER(c_int)),
            "cuPointerGetAttribute": (self.locate, POINTER(c_int), c_int, c_void_p),
            "cuStreamSynchronize": (self.wait, c_void_p),
            "cuMemcpyDtoHAsync_v2": copy,
            "cuMemcpyHtoDAsync_v2": copy,
            "cuGetErrorString": (lambda _, to: answer(to, b"it broke"), c_int, POINTER(c_char_p)),
        }.items():
            self[name] = CFUNCTYPE(c_int, *parameters)(function)

    def locate(self, to, attribute, address):
        return answer(to, self.gpu) if attribute == 9 and address else 1

    def wait(self, stream):
        self.waited.append(stream or 1)
        return 0 if self.contexts else 201

    def copy_bytes(self, to, source, size, _stream):
        ctypes.memmove(to, source, size)
        self.copies.append(size)
        return self.status if self.contexts else 201


def answer(place, value):
    place[0] = value
    return 0


class WithInterface:
    """Speaks only `__cuda_array_interface__`."""

    def __init__(self, values, stream=None, **entries):
        self.values, self.entries = values, {"stream": stream, **entries}

    @property
    def __cuda_array_interface__(self):
        return self.values.__array_interface__ | self.entries


def tensor_in(capsule):
    """The fields of a capsule's array, as 32-bit words. Those of its device are 2 and 3."""
    content = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    if "versioned" in repr(capsule):
        return (c_int * 12).from_address(content(capsule, b"dltensor_versioned") + 32)
    return (c_int * 12).from_address(content(capsule, b"dltensor"))


class WithDlpack:
    """Speaks only the first version of DLPack, and notes the streams that it is asked to order."""

    def __init__(self, values):
        self.values, self.streams = values.copy() if not values.flags.writeable else values, []

    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.values.__dlpack__()
        tensor_in(capsule)[2] = CUDA
        return capsule


class WithTable:
    """Speaks only DLPack's C exchange API."""

    current_stream = 0

    def __init__(self, values):
        self.values = values

    @staticmethod
    def describe(array, tensor):
        array.capsule = np.require(array.values, requirements="W").__dlpack__()
        words = tensor_in(array.capsule)
        words[2] = CUDA
        ctypes.memmove(tensor, words, ctypes.sizeof(words))
        return 0

    @staticmethod
    def allocate(wanted, managed, _context, _set_error):
        words = (c_int * 12).from_address(wanted)
        shape = POINTER(ctypes.c_int64).from_address(wanted + 24)[: words[4]]
        code, bits = words[5] & 0xFF, words[5] >> 8 & 0xFF
        array = WithTable(np.empty(shape, f"{'iuf'[code]}{bits // 8}"))
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(array))
        return answer(managed, id(array))


_FUNCTIONS = [
    CFUNCTYPE(c_int, c_void_p, POINTER(c_void_p), c_void_p, c_void_p)(WithTable.allocate),
    None,
    CFUNCTYPE(c_int, c_void_p, POINTER(c_void_p))(lambda managed, to: answer(to, managed)),
    CFUNCTYPE(c_int, ctypes.py_object, c_void_p)(WithTable.describe),
    CFUNCTYPE(c_int, c_int, c_int, POINTER(c_void_p))(
        lambda _type, _gpu, to: answer(to, WithTable.current_stream)
    ),
]
_TABLE = (c_void_p * 7)(1, None, *(ctypes.cast(function, c_void_p) for function in _FUNCTIONS))
_NAME = b"dlpack_exchange_api"
WithTable.__dlpack_c_exchange_api__ = ctypes.PYFUNCTYPE(
    ctypes.py_object, c_void_p, c_char_p, c_void_p
)(("PyCapsule_New", ctypes.pythonapi))(_TABLE, _NAME, None)


def mock_cupy():
    """A module with the little of CuPy that halfnn uses."""
    streams = []

    class Stream:
        def __init__(self, ptr):
            self.ptr = ptr

        @staticmethod
        def from_external(stream):
            return Stream(stream.__cuda_stream__()[1])

        def __enter__(self):
            streams.append(self)

        def __exit__(self, *exception):
            streams.pop()

    class Array:
        def __init__(self, shape, dtype, values=None):
            self.values = np.empty(shape, dtype) if values is None else values
            self.shape, self.dtype = self.values.shape, self.values.dtype
            self.data = SimpleNamespace(ptr=self.values.ctypes.data)
            self.min, self.max = self.values.min, self.values.max
            self.stream = streams[-1].ptr  # The stream on which the array was made.

        @property
        def __cuda_array_interface__(self):
            return self.values.__array_interface__ | {"stream": streams[-1].ptr or 1}

        def __len__(self):
            return len(self.values)

        def __getitem__(self, part):
            return asarray(self.values[part])

        def astype(self, dtype, **options):
            with np.errstate(over="ignore"):
                return asarray(self.values.astype(dtype, **options))

    def asarray(values):
        return Array(None, None, values)

    streams.append(Stream(0))
    cuda = SimpleNamespace(
        Device=contextlib.nullcontext, Stream=Stream, get_current_stream=lambda: streams[-1]
    )
    return SimpleNamespace(ndarray=Array, empty=Array, asarray=asarray, cuda=cuda)
