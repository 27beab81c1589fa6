"""Reads arrays through `__cuda_array_interface__`."""

from typing import Any

import numpy as np

from . import _driver
from ._layout import Layout


def interface_of(array: object) -> dict[str, Any] | None:
    """Frameworks raise all kinds of errors for arrays that the interface cannot describe."""
    try:
        interface = array.__cuda_array_interface__  # type: ignore[attr-defined]
    except Exception:
        return None
    return interface if isinstance(interface, dict) else None


def read(name: str, array: object, interface: dict[str, Any], stream: int) -> Layout:
    """`stream` serves for an array that names none, and so needs no waiting for."""
    if missing := {"data", "shape", "typestr"}.difference(interface):
        raise BufferError(f"it lacks {' and '.join(sorted(missing))}")
    if interface.get("mask") is not None:
        raise BufferError("it has masked values; fill or drop them")
    dtype = np.dtype(interface["typestr"])
    # The interface has no name for bfloat16, and calls it two bytes of no type.
    is_bfloat16 = dtype.kind == "V" and str(getattr(array, "dtype", "")) == "bfloat16"
    address, read_only = interface["data"]
    shape, strides = tuple(interface["shape"]), interface.get("strides")
    return Layout(
        owner=array,
        address=address or 0,
        shape=shape,
        strides=None if strides is None else tuple(strides),
        dtype="bfloat16" if is_bfloat16 else dtype.name if dtype.isnative else dtype.str,
        item_bytes=dtype.itemsize,
        gpu=0 if 0 in shape else _driver.gpu_at(name, address),
        stream=interface.get("stream") or stream,
        writable=not read_only,
    )
