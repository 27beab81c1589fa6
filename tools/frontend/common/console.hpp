// What the user sees: log lines and a progress bar on stderr, and text on stdout.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// Sets the log's level, and sends the library's messages to it.
void start_console(const Common& common);

/// From now on, a line that was logged before is dropped, since each shard would give it again.
void log_each_once();

/// From now on, shows only errors, and keeps warnings for `take_warnings`. An MPI rank calls it so
/// that only the leader writes to the terminal.
void hold_log();
std::vector<std::string> take_warnings();

void log_debug(std::string_view message);
void log_info(std::string_view message);
void log_warning(std::string_view message);
void log_error(std::string_view message);

/// Draws a bar if stderr is a terminal, once a stage has lasted a moment. Throws Interrupted if a
/// signal is waiting.
void show_progress(std::string_view stage, double done);

/// Writes to stdout. Throws if that fails, as on a full disk.
void print(std::string_view text);

/// Replaces control characters, so that a name from a file stays text, on one line.
std::string printable(std::string_view text);

std::string count_text(std::int64_t count);  ///< 1,000,000
std::string rate_text(double per_second);    ///< 14.2M
std::string seconds_text(double seconds);    ///< 0.54 ms
std::string bytes_text(std::int64_t bytes);  ///< 134 MiB

std::string count_text(std::int64_t count, std::string_view noun);  ///< 1 row, 2,000 rows
std::string queries_text(std::int64_t count);                       ///< 1 query, 2 queries

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace halfnn::cli
