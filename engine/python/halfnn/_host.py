"""Makes vectors, ids and masks in host memory of whatever the caller gives."""

import functools
import os
import reprlib
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _foreign
from ._abi import ELEMENTS
from ._errors import ArgumentTypeError, BadValueError, InvalidArgumentError
from ._frameworks import Array, is_tensor
from ._layout import type_name
from ._scalars import BOOLS, INT64_MAX, wrong_type
from ._streams import Stream


def address(array: NDArray[Any]) -> int:
    return array.ctypes.data


@functools.lru_cache(maxsize=64)  # numpy takes microseconds to name a type.
def element_of(dtype: np.dtype[Any]) -> int:
    """The library's constant for a type, or 0 if the library does not read that type."""
    return ELEMENTS.get(type_name(dtype), 0) if dtype.isnative else 0


def is_sparse(values: object) -> bool:
    return hasattr(type(values), "toarray") and hasattr(values, "nnz")


def to_numpy(name: str, values: Array, stream: Stream | None = None) -> NDArray[Any]:
    if type(values) is np.ndarray:
        return values
    # In host memory, `__array__` knows best what an array means, but torch's lacks bfloat16.
    foreign = _foreign.find(name, values, stream)
    is_for_numpy = hasattr(values, "__array__") and not is_tensor(values)
    if foreign and (foreign.gpu is not None or not is_for_numpy):
        return foreign.to_numpy()
    if is_sparse(values):
        raise ArgumentTypeError(f"{name} is a sparse matrix; make it dense with toarray()")
    if isinstance(values, np.ma.MaskedArray) and values.mask.any():
        raise InvalidArgumentError(f"{name} has masked values; fill or drop them")
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InvalidArgumentError(f"{name} is not a rectangular array: {error}") from None


def numbers(name: str, values: Array, stream: Stream | None = None) -> NDArray[Any]:
    """Makes a numpy array of `values`, even of pandas' columns of vectors and nullable types."""
    if isinstance(values, str | os.PathLike):
        raise ArgumentTypeError(f"{name} must be an array, not a file's name; load the file first")
    array = to_numpy(name, values, stream)
    if array.dtype != object:
        return array
    if array.ndim == 0:
        raise wrong_type(name, values, "an array")
    unpacked = to_numpy(name, array.tolist())
    if unpacked.dtype == object:
        for place, value in np.ndenumerate(unpacked):
            if not isinstance(value, Real | np.bool_):
                raise ArgumentTypeError(
                    f"{name}{list(place)} is {reprlib.repr(value)}, which is no real number"
                )
    return unpacked


def readable_type(name: str, dtype: str) -> str:
    """The type in which the library is given values of the type named `dtype`.

    float32 holds integers up to 2^24, and the library narrows whole numbers by itself.
    """
    if dtype in ELEMENTS:
        return dtype
    if dtype == "bool":
        return "uint8"
    if dtype.startswith(("int", "uint", "float")):
        return "float32"
    # numpy and h5py save bfloat16 as pairs of bytes with no type, and load it as such.
    hint = "; if they are bfloat16, use view(ml_dtypes.bfloat16)" if dtype == "void16" else ""
    raise ArgumentTypeError(f"{name} must hold real numbers, not {dtype}{hint}")


def may_have_overflowed(dtype: str, narrowed: Array) -> bool:
    if dtype not in ("float64", "float128") or 0 in narrowed.shape:
        return False
    return not -np.inf < float(narrowed.min()) <= float(narrowed.max()) < np.inf


def is_readable(array: NDArray[Any]) -> bool:
    """Whether the array is row-major, aligned and of a type that the library reads."""
    return element_of(array.dtype) != 0 and array.flags.c_contiguous and array.flags.aligned


def vectors(name: str, array: NDArray[Any], first: int = 0) -> NDArray[Any]:
    """Returns the array in a form that the library reads, with no copy if it already has one.

    An error message numbers the rows from `first`.
    """
    if is_readable(array):
        return array
    if element_of(array.dtype):
        return np.array(array, order="C")
    with np.errstate(over="ignore", under="ignore"):
        result = array.astype(readable_type(name, array.dtype.name), order="C")
    if may_have_overflowed(array.dtype.name, result):
        overflowed = np.atleast_2d(np.isinf(result) & np.isfinite(array))
        if overflowed.any():
            row, column = divmod(int(overflowed.argmax()), array.shape[-1])
            raise BadValueError(
                f"{name}[{first + row}] holds {np.atleast_2d(array)[row, column]!s} in column "
                f"{column}, which is past the range of float32"
            )
    return result


def _collected(name: str, values: Any, stream: Stream | None) -> NDArray[Any]:
    """Makes a numpy array of `values`, even of a set, a generator or a pandas column of objects."""
    if isinstance(values, str | bytes | bytearray):
        raise wrong_type(name, values, "integers")
    if isinstance(values, range) and all(abs(end) < 2**53 for end in (values.start, values.stop)):
        return np.arange(values.start, values.stop, values.step)
    is_array = hasattr(values, "__array__") or _foreign.find(name, values, stream)
    if is_array or not isinstance(values, Iterable):
        array = to_numpy(name, values, stream)
        if array.dtype != object or array.ndim == 0:
            return array
        values = array.tolist()
    items = list(values)
    kinds = set(map(type, items))
    if len(kinds) > 1 and not kinds.isdisjoint(BOOLS):
        raise ArgumentTypeError(f"{name} mixes bools with other values")
    if kinds and all(kind is not bool and issubclass(kind, int | np.integer) for kind in kinds):
        try:
            return np.array(list(map(int, items)), np.int64)
        except OverflowError:
            raise _past_int64(name, max(map(int, items), key=abs)) from None
    return to_numpy(name, items)


def _past_int64(name: str, value: int) -> InvalidArgumentError:
    return InvalidArgumentError(f"{name} holds {value}, which is past the range of int64")


def _require_whole(name: str, array: NDArray[Any]) -> None:
    # From this limit on, several integers round to the same float.
    limit = 2.0 ** min(np.finfo(array.dtype).nmant + 1, 63)
    unclear = ~(np.abs(array) < limit) | (array != np.floor(array))
    if unclear.any():
        raise InvalidArgumentError(
            f"{name} holds {array[unclear][0]!s}; an id given as {array.dtype.name} must be a "
            f"whole number below {limit:.0f}"
        )


def ids(name: str, values: Any, stream: Stream | None = None) -> NDArray[np.int64]:
    """Converts ids to an array of int64 that has the same shape."""
    if is_tensor(values) and values.is_floating_point() and values.element_size() < 4:
        raise ArgumentTypeError(f"{name} must hold integers, not {values.dtype}")
    array = _collected(name, values, stream)
    kind = array.dtype.kind
    if array.size == 0:
        return np.empty(array.shape, np.int64)
    if kind == "f":
        _require_whole(name, array)
    elif kind == "u" and int(array.max()) > INT64_MAX:
        raise _past_int64(name, int(array.max()))
    elif kind == "O" and isinstance(values, int):
        raise _past_int64(name, values)
    elif kind not in "iu":
        hint = "; give a mask as allow_mask" if (name, kind) == ("allow_ids", "b") else ""
        raise ArgumentTypeError(f"{name} must hold integers, not {type_name(array.dtype)}{hint}")
    return np.require(array, np.int64, ["C", "A"])


def ordered_ids(values: Any, stream: Stream | None = None) -> NDArray[np.int64]:
    """Converts ids whose order matters, because each one goes with a row."""
    if isinstance(values, set | frozenset):
        raise ArgumentTypeError("ids go with rows in order, and a set has none; give a list")
    return ids("ids", values, stream)


def row_ids(values: Any, stream: Stream | None) -> NDArray[np.int64] | None:
    """The ids of new rows, if given."""
    if values is None:
        return None
    array = ordered_ids(values, stream)
    if array.ndim > 1:
        raise InvalidArgumentError(f"ids has the shape {array.shape}; give one id for each row")
    return array


def mask(values: Any, stream: Stream | None) -> NDArray[np.bool_]:
    array = numbers("allow_mask", values, stream)
    kind = array.dtype.kind
    if array.size and kind != "b" and (kind not in "iu" or array.min() < 0 or array.max() > 1):
        raise ArgumentTypeError("allow_mask must hold bools, or 0 and 1; give ids as allow_ids")
    if array.ndim != 1:
        raise InvalidArgumentError(
            f"allow_mask has the shape {array.shape}; give one bool for each id"
        )
    return np.ascontiguousarray(array, np.bool_)
