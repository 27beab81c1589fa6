"""Rows of any dimension: a mixture of Gaussians in 24 dimensions, mapped linearly, plus noise.

They are no real data, so their recall says little about yours. Both classes draw the same mixture.
"""

import importlib
from typing import Any

import numpy as np

LATENT_DIM = 24
CLUSTERS = 1000
SPREAD = 0.6
GAIN = 5
MEAN, NOISE = 128, 2


class GpuRows:
    """Generates rows as torch tensors on the GPU."""

    def __init__(self, dim: int) -> None:
        self._torch = torch = importlib.import_module("torch")
        torch.manual_seed(1)
        self._centres = torch.randn(CLUSTERS, LATENT_DIM, device="cuda")
        self._mapping = torch.randn(LATENT_DIM, dim, device="cuda") * GAIN

    def rows(self, count: int, storage: str = "u8") -> Any:
        torch = self._torch
        clusters = torch.randint(CLUSTERS, (count,), device="cuda")
        latent = self._centres[clusters] + SPREAD * torch.randn(count, LATENT_DIM, device="cuda")
        values = torch.empty(count, self._mapping.shape[1], device="cuda").normal_(MEAN, NOISE)
        values.addmm_(latent, self._mapping)
        if storage == "f16":
            return values.div_(MEAN).sub_(1).half()
        return values.clamp_(0, 255).to(torch.uint8)

    def host_rows(self, count: int, storage: str) -> Any:
        return self.rows(count, storage).cpu().numpy()


class HostRows:
    """Generates rows as numpy arrays."""

    def __init__(self, dim: int) -> None:
        self._random = np.random.default_rng(1)
        self._centres = self._normal(CLUSTERS, LATENT_DIM)
        self._mapping = self._normal(LATENT_DIM, dim) * GAIN

    def _normal(self, *shape: int) -> Any:
        return self._random.standard_normal(shape, np.float32)

    def rows(self, count: int, storage: str = "u8") -> Any:
        clusters = self._random.integers(CLUSTERS, size=count)
        latent = self._centres[clusters] + SPREAD * self._normal(count, LATENT_DIM)
        values = latent @ self._mapping
        values += MEAN + NOISE * self._normal(*values.shape)
        if storage == "f16":
            return (values / MEAN - 1).astype(np.float16)
        return values.clip(0, 255).astype(np.uint8)

    host_rows = rows
