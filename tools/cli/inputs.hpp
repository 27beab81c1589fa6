// Opens and checks the files that commands read.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "commands.hpp"

namespace halfnn::cli {

datasets::ReadOptions read_options(const Common& common, datasets::Role role);

/// Whether the argument is an index file. If it cannot be read, the reader of data will say why.
bool names_an_index(const std::string& argument);

/// Logs the reader's warnings.
datasets::Reader open_matrix(const std::vector<std::string>& files, datasets::Role role,
                             const Common& common);

/// Also refuses a shape past the library's limits, before any of it is read.
datasets::Reader open_vectors(const std::vector<std::string>& files, datasets::Role role,
                              const Common& common);

/// Looks beside the queries first, in a file with several sets of them.
datasets::TruthReader open_truth(const std::string& file, const datasets::Reader& queries,
                                 std::int64_t k, Metric metric, const Common& common);

/// What the queries will search.
struct Searched {
  std::string name;
  std::int64_t rows;
  std::int64_t dim;
};

/// If swapping the axes of either would help, the error says so.
void require_width(const datasets::Reader& queries, const Searched& searched);

/// The metric that a file names, in any of its producers' words. Throws for one that halfnn lacks.
std::optional<Metric> metric_named_by(const datasets::Reader& reader);

View view_of(const void* data, datasets::Type type, std::int64_t rows, std::int64_t dim);
View view_of(const datasets::Vectors& vectors);

/// Shows its progress.
datasets::Vectors load_all(const datasets::Reader& reader);

/// Returns `work()`. If the library refuses a value of `rows`, the error names their file.
template <class Work>
auto naming_bad_rows(const datasets::Reader& rows, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.code() != ErrorCode::bad_value || !message.starts_with("row")) throw;
    throw Error(error.code(), rows.name() + ": " + message);
  }
}

}  // namespace halfnn::cli
