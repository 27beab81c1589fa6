#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "arguments.hpp"
#include "console.hpp"
#include "interrupt.hpp"

int main(int argc, char** argv) {
  using namespace halfnn::cli;
  // Past a file size limit, a write then fails as on a full disk, and temporary files are removed.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const Invocation invocation = parse_arguments(argc, argv);
    if (!invocation.command) return invocation.exit_code;
    start_console(invocation.common);
    const Json summary = std::visit(
        [&](const auto& command) { return run(command, invocation.common); }, *invocation.command);
    if (invocation.common.json) {
      print(summary.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n");
    }
    return EXIT_SUCCESS;
  } catch (const Interrupted& interruption) {
    log_error("interrupted; no output was changed");
    std::raise(interruption.signal);
  } catch (const std::bad_alloc&) {
    log_error("out of host memory");
  } catch (const std::exception& error) {
    log_error(error.what());
  }
  return EXIT_FAILURE;
}
