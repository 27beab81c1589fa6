"""A caller's CUDA streams."""

from typing import Any

from ._scalars import integer


def handle_of(given: Any) -> int:
    """The `cudaStream_t` of a torch or CuPy stream, of an integer, or by CUDA's stream protocol."""
    if hasattr(given, "__cuda_stream__"):
        handle = given.__cuda_stream__()[1]
    else:
        handle = getattr(given, "cuda_stream", getattr(given, "ptr", given))
    return integer("stream", handle, 0)


def are_same(one: int, other: int) -> bool:
    """Both 0 and 1 name the legacy default stream."""
    return (one or 1) == (other or 1)


class Stream:
    """A caller's `stream=`."""

    def __init__(self, given: Any) -> None:
        self.given = given
        self.handle = handle_of(given)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle
