// Shares out a machine's GPUs and cores among its ranks.
#pragma once

#include <memory>
#include <span>

#include "frontend/common/options.hpp"
#include "mpi/ranks/job.hpp"

namespace halfnn::cli::mpi {

/// The options, with this rank's own device and threads. The machine's first rank takes the GPU
/// that was named, and the others those after it, going round. All ranks call it together.
Common placed(Common common, const Job& job);

/// Makes `device` the calling thread's GPU. Pinning memory would otherwise take room on GPU 0.
void use_device(Device device);

/// Keeps memory that is already mapped page-locked, so that a GPU uses it in place.
using Pinned = std::shared_ptr<void>;

/// Pins `bytes`. If the driver refuses, it logs a warning, and searches copy them as pageable
/// memory.
Pinned pinned(std::span<std::byte> bytes);

}  // namespace halfnn::cli::mpi
