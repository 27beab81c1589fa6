#include "inputs.hpp"

#include <filesystem>
#include <stdexcept>

#include "console.hpp"

namespace halfnn::cli {
namespace {

Metric metric_of(const datasets::MatrixFile& file, std::optional<Metric> chosen) {
  if (chosen) return *chosen;
  try {
    return parse_metric(file.metric().value_or("euclidean"));
  } catch (const Error& error) {
    throw std::runtime_error(fmt::format("{}: {}, with --metric", file.name(), error.what()));
  }
}

}  // namespace

datasets::MatrixFile open_matrix(const std::string& argument, datasets::Role role) {
  const auto location = datasets::Location::parse(argument);
  if (std::filesystem::is_regular_file(location.file) && is_index_file(location.file)) {
    throw std::runtime_error(argument + " is an index, where a data file of vectors is needed");
  }
  datasets::MatrixFile file(location, role);
  if (file.columns() < 1 || file.columns() > max_dim || file.rows() < 0 || file.rows() > max_rows) {
    throw std::runtime_error(fmt::format(
        "{} is {} x {}; halfnn takes up to {} vectors, one per row, of 1 to {} values", file.name(),
        file.rows(), file.columns(), count_text(max_rows), count_text(max_dim)));
  }
  log_debug(
      fmt::format("{} is {} x {} {}", file.name(), file.rows(), file.columns(), file.info().type));
  return file;
}

void require_width(const datasets::MatrixFile& queries, std::int64_t dim,
                   const std::string& holder) {
  if (queries.columns() == dim) return;
  throw std::runtime_error(fmt::format("{} has {} columns, but {} holds {}-dimensional vectors",
                                       queries.name(), queries.columns(), holder, dim));
}

void check_output(const std::string& output, std::initializer_list<std::string> inputs) {
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (std::filesystem::equivalent(output, datasets::Location::parse(input).file, absent)) {
      throw std::runtime_error(output + " is also an input; write the output to another file");
    }
  }
  const OutputFile trial(output);
}

datasets::Vectors load(const datasets::MatrixFile& file) {
  return datasets::load_vectors(file, 0, file.rows(),
                                [](double done) { show_progress("reading", done); });
}

View view_of(const datasets::Vectors& vectors) {
  return std::visit([&](const auto& values) { return view(values, vectors.dim); }, vectors.values);
}

IndexSource::IndexSource(const Recipe& recipe, const Common& common)
    : file_(open_matrix(recipe.data, datasets::Role::rows)),
      options_{.metric = metric_of(file_, recipe.metric),
               .kind = recipe.kind,
               .storage = recipe.storage,
               .lists = recipe.lists,
               .seed = recipe.seed,
               .device = common.device,
               .threads = common.threads,
               .progress = show_progress} {
  if (recipe.tune_with.empty()) return;
  const datasets::MatrixFile queries = open_matrix(recipe.tune_with, datasets::Role::queries);
  require_width(queries, file_.columns(), file_.name());
  tuning_ = load(queries);
}

void IndexSource::load_rows() {
  if (!rows_) rows_ = load(file_);
}

Index IndexSource::build() {
  BuildOptions options = options_;
  if (tuning_) options.tune_with = view_of(*tuning_);
  return build_with(options);
}

Index IndexSource::build_exact() {
  BuildOptions options = options_;
  options.kind = Kind::exact;
  options.lists.reset();
  return build_with(options);
}

Index IndexSource::build_with(const BuildOptions& options) {
  load_rows();
  try {
    return Index::build(view_of(*rows_), options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::bad_value) throw;
    throw Error(error.code(), file_.name() + ": " + error.what());
  }
}

}  // namespace halfnn::cli
