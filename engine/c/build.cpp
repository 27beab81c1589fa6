// Builds, opens and saves an index.
#include <utility>

#include "arguments.hpp"

using namespace halfnn;
using namespace halfnn::c;

halfnn_status halfnn_index_build(const halfnn_view* rows, const halfnn_build_options* options,
                                 halfnn_index** index) {
  return produce(index, [&] {
    const halfnn_build_options given = read_options(options);
    BuildOptions chosen{.metric = to_metric(given.metric),
                        .kind = to_kind(given.kind),
                        .lists = unless_zero(given.lists),
                        .seed = given.seed,
                        .device = to_device(given.device),
                        .threads = given.threads,
                        .progress = to_progress(given.progress),
                        .ids = ids_if_given(given.ids, given.id_count),
                        .stream = given.stream};
    if (given.storage != HALFNN_STORAGE_AUTO) chosen.storage = to_element(given.storage);
    if (given.tune_with != nullptr) chosen.tune_with = to_view(given.tune_with, "tune_with");
    return new halfnn_index{Index::build(to_view(rows, "rows"), chosen)};
  });
}

halfnn_status halfnn_index_open(const char* path, const halfnn_open_options* options,
                                halfnn_index** index) {
  return produce(index, [&] {
    const halfnn_open_options given = read_options(options);
    if (!std::in_range<int>(given.threads)) {
      refuse("threads is " + std::to_string(given.threads) + "; use 0 for all cores");
    }
    const OpenOptions chosen{.device = to_device(given.device),
                             .threads = static_cast<int>(given.threads),
                             .progress = to_progress(given.progress)};
    return new halfnn_index{Index::open(text(path, "path"), chosen)};
  });
}

halfnn_status halfnn_index_save(const halfnn_index* index, const char* path,
                                const halfnn_save_options* options) {
  return guarded([&] {
    value_of(index).save(text(path, "path"), to_progress(read_options(options).progress));
  });
}

void halfnn_index_free(halfnn_index* index) { delete index; }
