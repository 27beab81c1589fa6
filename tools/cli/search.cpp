// halfnn search
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "index_source.hpp"
#include "outputs.hpp"
#include "searcher.hpp"
#include "stream.hpp"

namespace halfnn::cli {
namespace {

/// Opens the index, or makes an exact one of data files.
Index open_searched(const SearchCommand& command, const Common& common,
                    const datasets::Reader& queries) {
  const std::string& first = command.files.front();
  if (command.files.size() > 2 || !names_an_index(first)) {
    const Recipe recipe{.data = {command.files.begin(), command.files.end() - 1},
                        .kind = Kind::exact,
                        .metric = command.metric};
    IndexSource source(recipe, common);
    require_width(queries, source.shape());
    return source.build_streaming(command.output);
  }
  Index index = open_index(first, common);
  require_width(queries, {first, index.size(), index.dim()});
  if (const Metric own = index.info().metric; command.metric.value_or(own) != own) {
    throw std::runtime_error(
        fmt::format("{} was built for {}; leave out --metric, or rebuild it", first, name_of(own)));
  }
  return index;
}

}  // namespace

Json run(const SearchCommand& command, const Common& common) {
  const datasets::Reader queries =
      open_vectors({command.files.back()}, datasets::Role::queries, common);
  if (!command.output.empty()) {
    check_output(command.output, command.files);
    check_output(command.output, {command.truth.file, command.allow});
    const datasets::Format format = datasets::format_by_name(command.output, common.files.format);
    if (command.radius) datasets::RangeWriter::check_format(format, command.output);
  }
  const Index index = open_searched(command, common, queries);
  const IndexInfo info = index.info();
  const std::int64_t total = queries.rows();
  const auto searcher = make_searcher(command, common, index, queries);

  const auto results = open_results(command.output, common, total, searcher->k(), info.metric);
  double seconds = 0;
  const double with_files = seconds_of([&] {
    stream(queries, searcher->k(), info.device.starts_with("cuda"), *results,
           [&](Batch& batch) { seconds += searcher->search(batch); });
  });

  const double rate = total == 0 ? 0 : static_cast<double>(total) / seconds;
  Json summary = {{"queries", total},
                  {"lists", info.lists},
                  {"metric", name_of(info.metric)},
                  {"device", info.device},
                  {"originals", name_of(info.originals)},
                  {"streamed", info.streamed},
                  {"seconds", seconds},
                  {"queries_per_second", rate},
                  {"seconds_with_files", with_files}};
  const std::string facts = searcher->report(summary);
  results->finish(summary);
  log_info(fmt::format("searched {} queries in {} ({} queries/s), {}", count_text(total),
                       seconds_text(seconds), rate_text(rate), facts));
  return summary;
}

}  // namespace halfnn::cli
