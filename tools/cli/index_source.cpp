#include "index_source.hpp"

#include "console.hpp"

namespace halfnn::cli {
namespace {

datasets::Vectors load(const datasets::Reader& reader) {
  return datasets::load_vectors(reader, [](double done) { show_progress("reading", done); });
}

View view_of_all(const datasets::Vectors& vectors) {
  return view_of(vectors.data.get(), vectors.type, vectors.rows, vectors.dim);
}

}  // namespace

IndexSource::IndexSource(const Recipe& recipe, const Common& common)
    : reader_(open_vectors(recipe.data, datasets::Role::rows, common)),
      options_{.metric = recipe.metric ? *recipe.metric
                                       : metric_named_by(reader_).value_or(Metric::euclidean),
               .kind = recipe.kind,
               .storage = recipe.storage,
               .lists = recipe.lists,
               .seed = recipe.seed,
               .device = common.device,
               .threads = common.threads,
               .progress = show_progress} {
  if (recipe.tune_with.empty()) return;
  const datasets::Reader queries =
      open_vectors({recipe.tune_with}, datasets::Role::queries, common);
  require_width(queries, shape());
  tuning_ = load(queries);
}

void IndexSource::load_rows() {
  if (!rows_) rows_ = load(reader_);
}

Index IndexSource::build() {
  BuildOptions options = options_;
  if (tuning_) options.tune_with = view_of_all(*tuning_);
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
    return Index::build(view_of_all(*rows_), options);
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.code() != ErrorCode::bad_value || !message.starts_with("row")) throw;
    throw Error(error.code(), reader_.name() + ": " + message);
  }
}

}  // namespace halfnn::cli
