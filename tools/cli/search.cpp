// halfnn search
#include <algorithm>
#include <future>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "index_source.hpp"
#include "outputs.hpp"
#include "recall.hpp"
#include "results.hpp"

namespace halfnn::cli {
namespace {

/// Opens the index, or makes an exact one of data files.
Index open_searched(const SearchCommand& command, const Common& common,
                    const datasets::Reader& queries) {
  const std::string& first = command.files.front();
  if (command.files.size() > 2 || !names_an_index(first)) {
    Recipe recipe{.data = {command.files.begin(), command.files.end() - 1}};
    recipe.metric = command.metric;
    IndexSource source(recipe, common);
    require_width(queries, source.shape());
    return source.build_exact();
  }
  Index index = Index::open(first, {common.device, common.threads, show_progress});
  require_width(queries, {first, index.size(), index.dim()});
  if (const Metric own = index.info().metric; command.metric.value_or(own) != own) {
    throw std::runtime_error(
        fmt::format("{} was built for {}; leave out --metric, or rebuild it", first, name_of(own)));
  }
  return index;
}

/// Calls `search(batch)` for each block of queries in turn, while one thread reads the next block
/// and another writes the results of the last.
template <class Search>
void stream(const datasets::Reader& queries, std::int64_t k, bool on_gpu, Results& results,
            const Search& search) {
  constexpr std::int64_t block_values = std::int64_t{1} << 23;
  const std::int64_t total = queries.rows();
  // A GPU wants many queries at once. A CPU needs fewer, and then answers Ctrl-C sooner.
  const std::int64_t block = std::min(
      {total, std::int64_t{on_gpu ? 65'536 : 8192}, block_values / std::max(k, queries.columns())});
  std::vector<Batch> batches;
  while (batches.size() < 3 && std::ssize(batches) * block < total) {
    batches.emplace_back(queries, block, k,
                         on_gpu ? pinned_memory() : std::pmr::new_delete_resource());
  }
  const auto start_reading = [&](std::int64_t turn) {
    if (turn * block >= total) return std::future<void>();
    return std::async(std::launch::async, &Batch::read, &batches[turn % 3], turn * block);
  };

  std::future<void> reading = start_reading(0);
  std::future<void> writing;
  for (std::int64_t turn = 0; reading.valid(); ++turn) {
    reading.get();
    reading = start_reading(turn + 1);
    Batch& batch = batches[turn % 3];
    search(batch);
    if (writing.valid()) writing.get();
    writing = std::async(std::launch::async, &Results::add, &results, batch.first(), batch.ids(),
                         batch.distances());
    show_progress("searching",
                  static_cast<double>(batch.first() + batch.count()) / static_cast<double>(total));
  }
  if (writing.valid()) writing.get();
}

}  // namespace

Json run(const SearchCommand& command, const Common& common) {
  const datasets::Reader queries =
      open_vectors({command.files.back()}, datasets::Role::queries, common);
  if (!command.output.empty()) {
    check_output(command.output, command.files);
    check_output(command.output, {command.truth.file});
    datasets::format_by_name(command.output, common.files.format);
  }
  const Index index = open_searched(command, common, queries);
  const IndexInfo info = index.info();
  const std::int64_t total = queries.rows();
  const std::int64_t k = command.options.k;
  std::optional<datasets::TruthReader> truth;
  if (!command.truth.file.empty())
    truth = open_truth(command.truth.file, queries, k, info.metric, common);

  const auto results = open_results(command.output, common, total, k, info.metric);
  std::optional<TruthScale> scale;
  Recall recall;
  double seconds = 0;
  const double with_files = seconds_of([&] {
    stream(queries, k, info.device.starts_with("cuda"), *results, [&](Batch& batch) {
      seconds += seconds_of([&] { batch.search(index, command.options); });
      if (!truth) return;
      datasets::Truth own = truth->read(batch.first(), batch.count());
      if (!scale) scale = TruthScale::find(own, batch, command.truth.base);
      scale->apply(own);
      recall.add(own, batch, index, command.options);
    });
  });

  const std::int64_t probes = index.probes_for(command.options);
  const double rate = total == 0 ? 0 : static_cast<double>(total) / seconds;
  Json summary = {{"queries", total},
                  {"k", k},
                  {"probes", probes},
                  {"lists", info.lists},
                  {"metric", name_of(info.metric)},
                  {"device", info.device},
                  {"seconds", seconds},
                  {"queries_per_second", rate},
                  {"seconds_with_files", with_files}};
  if (truth) summary["recall"] = recall.value();
  results->finish(summary);
  log_info(fmt::format(
      "searched {} queries in {} ({} queries/s), {}{}", count_text(total), seconds_text(seconds),
      rate_text(rate),
      probes == info.lists ? "exact" : fmt::format("{} of {} lists", probes, info.lists),
      truth ? fmt::format(", recall@{} {:.4f}", k, recall.value()) : ""));
  return summary;
}

}  // namespace halfnn::cli
