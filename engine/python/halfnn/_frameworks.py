"""What no protocol covers: making a framework's arrays, and choosing its current stream.

A framework is never imported here: a caller who has one of its arrays has imported it.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from . import _dlpack
from ._errors import ArgumentTypeError
from ._streams import Stream

# An array of any framework; as an input, also anything that numpy can make an array of.
Array: TypeAlias = Any
# Is given the queries and the extents of their results. Returns new arrays for the ids and the
# distances, on the queries' GPU, and then their addresses. That GPU is the current one, unless the
# framework has a DLPack table.
MakeResults: TypeAlias = Callable[..., tuple[Array, Array, int, int]]


class Framework:
    """The framework of one type of array, as far as the protocols tell of it."""

    # Whether work is ordered by a current stream, which a caller's `stream=` then replaces.
    has_current_stream = False
    # Whether an array may be written to when its protocol does not say.
    is_mutable = False
    # Whether `dense` may be called.
    converts = False
    make_results: MakeResults | None = None

    def __init__(self, kind: type) -> None:
        self.table = _dlpack.table_of(kind)

    def plain(self, array: Array, named: Stream | None = None) -> Array:
        """The same values, in an array that means no more than its memory holds."""
        return array

    def is_plain(self, array: Array) -> bool:
        """Whether writing to the memory of `plain(array)` is all it takes to change the array."""
        return True

    @contextlib.contextmanager
    def scope(self, gpu: int, named: Stream | None) -> Iterator[int | None]:
        """Prepares for the methods below, and gives the stream that they are ordered on, if any."""
        yield None

    def dense(self, array: Array, dtype: str) -> Array:
        """Makes the array row-major and of type `dtype`, on its own device."""
        raise NotImplementedError

    def empty(self, gpu: int, shape: tuple[int, ...], dtype: str) -> Array | None:
        """A new array that the library may write to, if the framework can make one."""
        return None if self.table is None else _dlpack.allocate(self.table, gpu, shape, dtype)


class Torch(Framework):
    has_current_stream = is_mutable = converts = True

    def __init__(self, kind: type) -> None:
        super().__init__(kind)
        self.torch = torch = sys.modules["torch"]
        empty, int64, float32 = torch.empty, torch.int64, torch.float32

        # torch parses loose extents a microsecond sooner than a tuple of them. The table's
        # allocator is of no use here, since `record_stream` ignores the tensors that it makes.
        def make_results(queries: Array, *extents: int) -> tuple[Array, Array, int, int]:
            device = queries.device
            ids = empty(*extents, dtype=int64, device=device)
            distances = empty(*extents, dtype=float32, device=device)
            return ids, distances, ids.data_ptr(), distances.data_ptr()

        self.make_results = make_results

    def plain(self, array: Array, named: Stream | None = None) -> Array:
        if array.layout != self.torch.strided:
            raise ArgumentTypeError(f"a tensor is {array.layout}; make it dense with to_dense()")
        array = array.detach().resolve_conj()
        if array.is_neg():
            gpu = array.device.index
            with self.scope(gpu, named) if array.is_cuda else contextlib.nullcontext():
                array = array.resolve_neg()
        is_readable = array.is_meta or (array.is_cuda and not self.torch.version.hip)
        return array if is_readable else array.cpu()

    def is_plain(self, array: Array) -> bool:
        return not array.requires_grad and self.plain(array).data_ptr() == array.data_ptr()

    @contextlib.contextmanager
    def scope(self, gpu: int, named: Stream | None) -> Iterator[int | None]:
        cuda = self.torch.cuda
        with cuda.device(gpu):
            if named is None:
                yield cuda.current_stream(gpu).cuda_stream
                return
            stream = named.given
            if named.handle == 0:
                stream = cuda.default_stream(gpu)
            elif not isinstance(stream, cuda.Stream):
                stream = cuda.ExternalStream(named.handle, gpu)
            with cuda.stream(stream):
                yield named.handle

    def dense(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.torch, dtype)).contiguous()

    def empty(self, gpu: int, shape: tuple[int, ...], dtype: str) -> Array:
        return self.torch.empty(shape, dtype=getattr(self.torch, dtype), device=f"cuda:{gpu}")


class Cupy(Framework):
    has_current_stream = is_mutable = converts = True

    def __init__(self, kind: type) -> None:
        super().__init__(kind)
        self.cupy = sys.modules["cupy"]
        empty, int64, float32 = self.cupy.ndarray, np.dtype(np.int64), np.dtype(np.float32)

        def make_results(_queries: Array, *extents: int) -> tuple[Array, Array, int, int]:
            ids, distances = empty(extents, int64), empty(extents, float32)
            return ids, distances, ids.data.ptr, distances.data.ptr

        # With a table, the queries' GPU need not be the current one, on which CuPy allocates.
        self.make_results = None if self.table else make_results

    @contextlib.contextmanager
    def scope(self, gpu: int, named: Stream | None) -> Iterator[int | None]:
        cuda = self.cupy.cuda
        with cuda.Device(gpu):
            if named is None:
                yield cuda.get_current_stream().ptr
                return
            is_own = isinstance(named.given, cuda.Stream)
            with named.given if is_own else cuda.Stream.from_external(named):
                yield named.handle

    def dense(self, array: Array, dtype: str) -> Array:
        wanted = array.dtype if array.dtype.name == dtype else dtype
        return array.astype(wanted, order="C", copy=False)

    def empty(self, gpu: int, shape: tuple[int, ...], dtype: str) -> Array:
        return self.cupy.empty(shape, dtype)


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _framework_of(kind: type) -> Framework:
    for framework, module, name in ((Torch, "torch", "Tensor"), (Cupy, "cupy", "ndarray")):
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return framework(kind)
    return Framework(kind)


framework_of: Callable[[type], Framework] = functools.lru_cache(maxsize=256)(_framework_of)
