// Turns the command line into a command.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

enum class Program : std::uint8_t { halfnn, halfnn_mpi };

struct Invocation {
  std::optional<Command> command;
  Common common;
  // The fields below are set only when there is no command to run.
  std::string help;  ///< The help or the version.
  std::string error;
  int exit_code = 0;
};

/// Prints nothing, so that under MPI one rank alone can `explain` a failure.
Invocation parse_arguments(int argc, const char* const* argv, Program program);

/// Prints why there is no command, and returns the exit code.
int explain(const Invocation& invocation);

}  // namespace halfnn::cli
