// halfnn search
#include <algorithm>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "datasets/truth.hpp"
#include "inputs.hpp"
#include "results.hpp"

namespace halfnn::cli {
namespace {

using datasets::Location;

/// Opens the index, or makes an exact one of a data file.
Index open_source(const SearchCommand& command, const Common& common,
                  const datasets::MatrixFile& queries) {
  const Location location = Location::parse(command.source);
  if (location.dataset.empty() && is_index_file(location.file)) {
    Index index = Index::open(location.file, {common.device, common.threads, show_progress});
    require_width(queries, index.dim(), command.source);
    if (const Metric own = index.info().metric; command.metric.value_or(own) != own) {
      throw std::runtime_error(fmt::format("{} was built for {}; leave out --metric, or rebuild it",
                                           command.source, name_of(own)));
    }
    return index;
  }
  if (location.dataset.empty() && !datasets::is_data_file(location.file)) {
    throw std::runtime_error(command.source + " is neither a halfnn index nor an HDF5 file");
  }
  IndexSource source({.data = command.source, .metric = command.metric}, common);
  require_width(queries, source.file().columns(), source.file().name());
  return source.build_exact();
}

/// A GPU wants many queries at once. A CPU does not, and its progress shows better with few.
std::int64_t block_queries(const IndexInfo& info, std::int64_t k) {
  constexpr std::int64_t block_values = std::int64_t{1} << 23;
  const std::int64_t most = info.device.starts_with("cpu") ? 4096 : 65'536;
  return std::min(most, block_values / std::max(k, info.dim));
}

}  // namespace

Json run(const SearchCommand& command, const Common& common) {
  const datasets::MatrixFile queries = open_matrix(command.queries, datasets::Role::queries);
  if (!command.output.empty()) {
    check_output(command.output, {command.source, command.queries, command.truth});
    require_hdf5_name(command.output);
  }
  const Index index = open_source(command, common, queries);
  const IndexInfo info = index.info();
  const std::int64_t total = queries.rows();
  const std::int64_t k = command.options.k;
  std::optional<datasets::TruthFile> truth;
  if (!command.truth.empty()) {
    truth.emplace(Location::parse(command.truth), total, k, std::string(name_of(info.metric)));
  }

  const auto results = open_results(command.output, common.json, total, k, info.metric);
  const std::int64_t block = std::min(total, block_queries(info, k));
  std::vector<std::int64_t> id_buffer(block * k);
  std::vector<float> distance_buffer(block * k);
  datasets::Recall recall;
  double seconds = 0;
  for (std::int64_t first = 0; first < total; first += block) {
    const std::int64_t count = std::min(block, total - first);
    const datasets::Vectors vectors = datasets::load_vectors(queries, first, count);
    const auto ids = std::span(id_buffer).first(count * k);
    const auto distances = std::span(distance_buffer).first(count * k);
    seconds += seconds_of([&] { index.search(view_of(vectors), ids, distances, command.options); });
    results->add(first, ids, distances);
    if (truth) recall.add(truth->read(first, count), ids, distances);
    show_progress("searching", static_cast<double>(first + count) / static_cast<double>(total));
  }

  const std::int64_t probes = index.probes_for(command.options);
  const double rate = total == 0 ? 0 : static_cast<double>(total) / seconds;
  Json summary = {{"queries", total},
                  {"k", k},
                  {"probes", probes},
                  {"lists", info.lists},
                  {"metric", name_of(info.metric)},
                  {"device", info.device},
                  {"seconds", seconds},
                  {"queries_per_second", rate}};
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
