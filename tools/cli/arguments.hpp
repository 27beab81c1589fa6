// Turns the command line into a command.
#pragma once

#include <optional>

#include "commands.hpp"

namespace halfnn::cli {

struct Invocation {
  std::optional<Command> command;  ///< None after help, the version or a usage error was printed.
  Common common;
  int exit_code = 0;  ///< For when there is no command.
};

Invocation parse_arguments(int argc, const char* const* argv);

}  // namespace halfnn::cli
