#include "index_source.hpp"

#include "console.hpp"
#include "id_files.hpp"

namespace halfnn::cli {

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
  if (!recipe.ids.empty()) ids_ = open_ids_of(reader_, recipe.ids).ids;
  if (recipe.tune_with.empty()) return;
  const datasets::Reader queries =
      open_vectors({recipe.tune_with}, datasets::Role::queries, common);
  require_width(queries, shape());
  tuning_ = load_all(queries);
}

void IndexSource::load_rows() {
  if (!rows_) rows_ = load_all(reader_);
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

Index IndexSource::build_with(BuildOptions options) {
  load_rows();
  if (ids_) options.ids = *ids_;
  return naming_bad_rows(reader_, [&] { return Index::build(view_of(*rows_), options); });
}

}  // namespace halfnn::cli
