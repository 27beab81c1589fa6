// Opens and checks the files that commands read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "frontend/common/options.hpp"

namespace halfnn::cli {

/// In place of `--host-memory`, for the rows of data files that are passing through.
inline constexpr std::int64_t default_host_bytes = std::int64_t{1} << 30;

datasets::ReadOptions read_options(const Common& common, datasets::Role role);

/// Whether the argument is an index file. If it cannot be read, the reader of data will say why.
bool names_an_index(const std::string& argument);

Index open_index(const std::filesystem::path& path, const Common& common);

/// Logs the reader's warnings.
datasets::Reader open_matrix(const std::vector<std::string>& files, datasets::Role role,
                             const Common& common);

/// Also refuses a shape past the limits of so many indexes, before any of it is read.
datasets::Reader open_vectors(const std::vector<std::string>& files, datasets::Role role,
                              const Common& common, int shards = 1);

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

/// `type` is one that `datasets::vector_type` gives.
Element element_for(datasets::Type type);

View view_of(const void* data, datasets::Type type, std::int64_t rows, std::int64_t dim);
View view_of(const datasets::Vectors& vectors);

std::int64_t bytes_of(View vectors);
View rows_of(View vectors, std::int64_t first, std::int64_t count);

/// Shows its progress.
datasets::Vectors load_all(const datasets::Reader& reader);

/// The bytes of a row, in the type in which the library is given it.
std::int64_t vector_bytes(const datasets::Reader& reader);

/// Throws if `error` is about a value of the rows of `reader` from `first` on, naming their file.
void name_bad_row(const Error& error, const datasets::Reader& reader, std::int64_t first = 0);

}  // namespace halfnn::cli
