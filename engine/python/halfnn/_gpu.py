"""Arrays on a GPU, handled by the framework that they came from.

A framework is never imported here: a caller who has one of its arrays has imported it.
"""

import contextlib
import sys
from abc import ABC, abstractmethod
from typing import Any, TypeAlias

from numpy.typing import NDArray

from ._errors import ArgumentTypeError
from ._scalars import integer

# A numpy, torch or CuPy array; as an input, also anything that numpy can make an array of.
Array: TypeAlias = Any
Scope: TypeAlias = contextlib.AbstractContextManager[Any]


class Stream:
    """A caller's `stream=`: a torch or CuPy stream, a `cudaStream_t`, or CUDA's stream protocol."""

    def __init__(self, given: Any) -> None:
        self.given = given
        if hasattr(given, "__cuda_stream__"):
            handle = given.__cuda_stream__()[1]
        else:
            handle = getattr(given, "cuda_stream", getattr(given, "ptr", given))
        self.handle = integer("stream", handle, 0)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle


class Gpu(ABC):
    """One GPU as one framework sees it, and the stream that a call is ordered on."""

    def __init__(self, framework: Any, ordinal: int, named: Stream | None) -> None:
        self.framework = framework
        self.ordinal = ordinal
        self.named = named

    def __str__(self) -> str:
        return f"{self.framework.__name__} on cuda:{self.ordinal}"

    def stream(self) -> int:
        return self.current_stream().handle if self.named is None else self.named.handle

    @abstractmethod
    def current_stream(self) -> Stream: ...

    @abstractmethod
    def address(self, array: Array) -> int: ...

    @abstractmethod
    def scope(self) -> Scope:
        """Makes this GPU and the stream current, which the methods for arrays rely on."""

    @abstractmethod
    def dense(self, array: Array, dtype: str) -> Array:
        """Returns the array row-major and of type `dtype`, with no copy if it already is."""

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: str) -> Array: ...

    @abstractmethod
    def download(self, array: Array) -> NDArray[Any]: ...

    @abstractmethod
    def upload(self, values: NDArray[Any], target: Array) -> None:
        """Copies `values` into `target` on the GPU, and waits for the copy to finish."""


class TorchGpu(Gpu):
    def current_stream(self) -> Stream:
        return Stream(self.framework.cuda.current_stream(self.ordinal))

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def scope(self) -> Scope:
        cuda = self.framework.cuda
        if self.named is None:
            return contextlib.nullcontext()  # A tensor's operations find its GPU themselves.
        stream = self.named.given
        if self.named.handle == 0:
            stream = cuda.default_stream(self.ordinal)
        elif not isinstance(stream, cuda.Stream):
            stream = cuda.ExternalStream(self.named.handle, self.ordinal)
        scope: Scope = cuda.stream(stream)
        return scope

    def dense(self, array: Array, dtype: str) -> Array:
        return array.detach().resolve_neg().to(getattr(self.framework, dtype)).contiguous()

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        torch = self.framework
        return torch.empty(shape, dtype=getattr(torch, dtype), device=f"cuda:{self.ordinal}")

    def download(self, array: Array) -> NDArray[Any]:
        return tensor_to_numpy(array)

    def upload(self, values: NDArray[Any], target: Array) -> None:
        target.copy_(self.framework.from_numpy(values))


class CupyGpu(Gpu):
    def current_stream(self) -> Stream:
        return Stream(self.framework.cuda.get_current_stream(self.ordinal))

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def scope(self) -> Scope:
        cuda = self.framework.cuda
        with contextlib.ExitStack() as entered:
            entered.enter_context(cuda.Device(self.ordinal))
            if self.named is not None:
                stream = self.named.given
                if not isinstance(stream, cuda.Stream):
                    stream = cuda.Stream.from_external(self.named)
                entered.enter_context(stream)
            return entered.pop_all()

    def dense(self, array: Array, dtype: str) -> Array:
        return array.astype(dtype, order="C", copy=False)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Array:
        return self.framework.empty(shape, dtype)

    def download(self, array: Array) -> NDArray[Any]:
        values: NDArray[Any] = array.get()
        return values

    def upload(self, values: NDArray[Any], target: Array) -> None:
        target.set(values)
        self.framework.cuda.get_current_stream().synchronize()


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def gpu_of(value: Any, named: Stream | None) -> Gpu | None:
    """The GPU that holds a torch or CuPy array, or None for any other value."""
    if is_tensor(value):
        if value.layout != sys.modules["torch"].strided:
            raise ArgumentTypeError(f"a tensor is {value.layout}; make it dense with to_dense()")
        return TorchGpu(sys.modules["torch"], value.device.index, named) if value.is_cuda else None
    if isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return CupyGpu(sys.modules["cupy"], value.device.id, named)
    return None


def dtype_name(array: Array) -> str:
    return str(array.dtype).removeprefix("torch.")


def tensor_to_numpy(tensor: Any) -> NDArray[Any]:
    """Converts a tensor. One on the CPU is not copied, unless numpy lacks its type (bfloat16)."""
    if tensor.is_floating_point() and dtype_name(tensor) not in ("float16", "float64"):
        tensor = tensor.detach().float()
    values: NDArray[Any] = tensor.numpy(force=True)
    return values
