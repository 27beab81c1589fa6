"""Puts a call's arrays where the index can reach them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _host, _rounding
from ._abi import ELEMENTS, MAX_DIM, View
from ._errors import ArgumentTypeError, InvalidArgumentError
from ._gpu import Array, Gpu, Stream, dtype_name, gpu_of, is_tensor, tensor_to_numpy
from ._scalars import wrong_type

_RESULTS = (("ids", "int64"), ("distances", "float32"))


def _rows_and_dim(name: str, shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) not in (1, 2):
        raise InvalidArgumentError(
            f"{name} has the shape {shape}; give a matrix with one vector in each row"
        )
    if shape[-1] > MAX_DIM:
        raise InvalidArgumentError(
            f"{name} has the shape {shape}; the dimension must be from 1 to {MAX_DIM}"
        )
    return shape[0] if len(shape) == 2 else 1, shape[-1]


class Operands:
    """The arrays of one call, which live as long as this object.

    Only an array on the index's own GPU is passed by its device address. Any other goes through
    host memory, so an index on the CPU is never given an address that it cannot read.
    """

    def __init__(self, reach: int | None, stream: object) -> None:
        """`reach` is the GPU whose memory the call can use, if any."""
        self.reach = reach
        self.named = None if stream is None else Stream(stream)
        self.gpu: Gpu | None = None  # Where the caller's GPU arrays are.
        self.single = False  # Whether the caller gave one vector, with no axis for rows.
        self._given: Array = None  # The last vectors, before any conversion.
        self._kept: list[Array] = []
        self._uploads: list[tuple[NDArray[Any], Array]] = []

    def stream(self) -> int:
        """The stream for the library, once it is known where the arrays are."""
        if self.gpu is None:
            return 0 if self.named is None else self.named.handle
        return self.gpu.stream() if self.gpu.ordinal == self.reach else 0

    def _locate(self, name: str, array: Array) -> Gpu | None:
        gpu = None if type(array) is np.ndarray else gpu_of(array, self.named)
        if gpu and self.gpu and str(gpu) != str(self.gpu):
            raise InvalidArgumentError(
                f"{name} is in {gpu}, but another array of this call is in {self.gpu}"
            )
        self.gpu = self.gpu or gpu
        return gpu

    def vectors(self, name: str, values: Array) -> View:
        gpu = self._locate(name, values)
        if gpu and gpu.ordinal == self.reach:
            shape = _rows_and_dim(name, tuple(values.shape))
            self._given = values
            given = dtype_name(values)
            dtype = _host.readable_type(name, given)
            with gpu.scope():
                array = gpu.dense(values, dtype)
                if _host.may_have_overflowed(given, array):
                    # This raises an error that names the value that overflowed.
                    _host.vectors(name, gpu.download(values))
            view = View(gpu.address(array), ELEMENTS[dtype], *shape)
        else:
            self._given = array = _host.numbers(name, values, self.named)
            shape = _rows_and_dim(name, array.shape)
            array = _host.vectors(name, array)
            view = View(_host.address(array), _host.ELEMENT_OF[array.dtype], *shape)
        self._kept.append(array)
        self.single = array.ndim == 1
        return view

    def warn_of_rounding(self) -> bool:
        """Warns if the last vectors suffer from being rounded, and returns whether it did."""
        given = self._given
        if dtype_name(given) not in _rounding.ROUNDED_TYPES:
            return False
        rows = 1 if self.single else len(given)
        sample = _host.to_numpy("rows", given[:: rows // _rounding.SAMPLED_ROWS + 1], self.named)
        return _rounding.warn_if_harmful(sample, rows)

    def results(self, out: Any, queries: int, k: int) -> tuple[tuple[Array, Array], list[int]]:
        """The arrays for a search's ids and distances, and the addresses to write them to."""
        shape = (k,) if self.single else (queries, k)
        if out is None:
            out = self._empty(shape, "int64"), self._empty(shape, "float32")
            if self.gpu is None:
                return out, [_host.address(array) for array in out]
        elif not isinstance(out, tuple | list) or len(out) != 2:
            raise wrong_type("out", out, "a pair of arrays, (ids, distances)")
        addresses = [
            self._target(f"out's {part}", array, dtype, (shape, (queries, k)))
            for array, (part, dtype) in zip(out, _RESULTS, strict=True)
        ]
        if -8 * queries * k < addresses[0] - addresses[1] < 4 * queries * k:
            raise InvalidArgumentError("out's ids and distances share memory")
        return (out[0], out[1]), addresses

    def finish(self) -> None:
        """Copies the results that the library could not write in place."""
        if self.gpu and self._uploads:
            with self.gpu.scope():
                for values, target in self._uploads:
                    self.gpu.upload(values, target)

    def like_input(self, values: NDArray[Any]) -> Array:
        """An array for `values`, on the device that the input came from. `finish` fills it."""
        if self.gpu is None:
            return values
        target = self._empty(values.shape, values.dtype.name)
        self._uploads.append((values, target))
        return target

    def _empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        if self.gpu is None:
            return np.empty(shape, dtype)
        with self.gpu.scope():
            return self.gpu.empty(shape, dtype)

    def _target(
        self, name: str, array: Array, dtype: str, shapes: tuple[tuple[int, ...], ...]
    ) -> int:
        gpu = self._locate(name, array)
        _check_target(name, array, gpu, dtype, shapes)
        if gpu is None:
            return _host.address(tensor_to_numpy(array) if is_tensor(array) else array)
        if gpu.ordinal == self.reach:
            return gpu.address(array)
        values = np.empty(tuple(array.shape), dtype)
        self._uploads.append((values, array))
        return _host.address(values)


def _check_target(
    name: str, array: Array, gpu: Gpu | None, dtype: str, shapes: tuple[tuple[int, ...], ...]
) -> None:
    if isinstance(array, np.ndarray):
        typed, writable = array.dtype == dtype, array.flags.carray
    elif is_tensor(array):
        typed = dtype_name(array) == dtype
        writable = array.is_contiguous() and not array.requires_grad
        writable = writable and (array.is_cuda or array.device.type == "cpu")
    elif gpu:
        typed, writable = array.dtype == dtype, array.flags.c_contiguous
    else:
        raise wrong_type(name, array, "a numpy, torch or CuPy array")
    if not typed:
        raise ArgumentTypeError(f"{name} must be {dtype}, not {dtype_name(array)}")
    if tuple(array.shape) not in shapes:
        raise InvalidArgumentError(
            f"{name} has the shape {tuple(array.shape)}, but the results have {shapes[0]}"
        )
    if not writable:
        raise InvalidArgumentError(f"{name} must be contiguous and writable, and need no gradient")
