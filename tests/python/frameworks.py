"""What the tests do with GPU arrays, in the words of each framework."""

import pytest

# These cycles take about 50 ms, by when a call that ignored the stream would be long done.
SPIN_CYCLES = 100_000_000


class Torch:
    name = "torch"

    def __init__(self, torch):
        self.torch = torch

    def array(self, values, dtype=None):
        return self.torch.from_numpy(values.astype(dtype or values.dtype)).cuda()

    def bfloat16(self, values):
        return self.array(values).bfloat16()

    def to_host(self, arrays):
        assert all(isinstance(array, self.torch.Tensor) and array.is_cuda for array in arrays)
        return [array.cpu().numpy() for array in arrays]

    def address(self, array):
        return array.data_ptr()

    def new_stream(self):
        """Makes a stream that does not synchronise with the default stream."""
        return self.torch.cuda.Stream()

    def handle(self, stream):
        return stream.cuda_stream

    def using(self, stream):
        return self.torch.cuda.stream(stream)

    def current_handle(self):
        return self.torch.cuda.current_stream().cuda_stream

    def synchronize(self):
        self.torch.cuda.synchronize()

    def spin(self, cycles=SPIN_CYCLES):
        self.torch.cuda._sleep(cycles)


class Cupy:
    name = "cupy"

    def __init__(self, cupy):
        self.cupy = cupy
        self.spinner = cupy.RawKernel(
            """extern "C" __global__ void spin(long long cycles) {
              for (const long long start = clock64(); clock64() - start < cycles;) {}
            }""",
            "spin",
        )

    def array(self, values, dtype=None):
        array = self.cupy.asarray(values.astype(dtype or values.dtype))
        self.synchronize()
        return array

    def bfloat16(self, values):
        pytest.importorskip("cupy", minversion="14")
        return self.array(values, pytest.importorskip("ml_dtypes").bfloat16)

    def to_host(self, arrays):
        assert all(isinstance(array, self.cupy.ndarray) for array in arrays)
        return [array.get() for array in arrays]

    def address(self, array):
        return array.data.ptr

    def new_stream(self):
        return self.cupy.cuda.Stream(non_blocking=True)

    def handle(self, stream):
        return stream.ptr

    def using(self, stream):
        return stream

    def current_handle(self):
        return self.cupy.cuda.get_current_stream().ptr

    def synchronize(self):
        self.cupy.cuda.runtime.deviceSynchronize()

    def spin(self, cycles=SPIN_CYCLES):
        self.spinner((1,), (1,), (self.cupy.int64(cycles),))
