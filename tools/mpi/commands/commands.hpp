// The commands of halfnn-mpi. Every rank runs one, and the leader returns what `--json` prints.
#pragma once

#include "frontend/common/options.hpp"
#include "mpi/ranks/job.hpp"

namespace halfnn::cli::mpi {

Json run(Job& job, const BuildCommand& command, const Common& common);
Json run(Job& job, const SearchCommand& command, const Common& common);

}  // namespace halfnn::cli::mpi
