#include "frontend/query/answer.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "frontend/common/console.hpp"
#include "frontend/common/index_facts.hpp"
#include "frontend/files/inputs.hpp"
#include "frontend/files/manifest.hpp"
#include "frontend/files/outputs.hpp"
#include "frontend/query/searcher.hpp"
#include "frontend/query/stream.hpp"

namespace halfnn::cli {
namespace {

void require_suited(const SearchCommand& command, const Searchable& index) {
  const std::string& name = command.files.front();
  const IndexInfo& info = index.info();
  if (command.metric.value_or(info.metric) != info.metric) {
    throw std::runtime_error(fmt::format("{} was built for {}; leave out --metric, or rebuild it",
                                         name, name_of(info.metric)));
  }
  if (index.shard_count() == 1 || command.probes ||
      !ranks_by_codes(info, {.rerank = command.rerank})) {
    return;
  }
  const std::string unsure = fmt::format(
      "without reranking, the recall of {} is not known, since each shard has measured its codes "
      "among its own rows alone; give --probes, and measure with --truth",
      name);
  if (command.recall) throw std::runtime_error(unsure);
  log_warning(unsure);
}

}  // namespace

datasets::Reader open_queries(const SearchCommand& command, const Common& common) {
  datasets::Reader queries = open_vectors({command.files.back()}, datasets::Role::queries, common);
  if (!command.output.empty()) {
    check_output(command.output, command.files);
    check_output(command.output, {command.truth.file, command.allow});
    const datasets::Format format = datasets::format_by_name(command.output, common.files.format);
    if (command.radius) datasets::RangeWriter::check_format(format, command.output);
  }
  return queries;
}

bool searches_data(const SearchCommand& command) {
  const std::string& first = command.files.front();
  return command.files.size() > 2 || !(names_an_index(first) || names_shards(first));
}

Recipe exact_recipe(const SearchCommand& command) {
  return {.data = {command.files.begin(), command.files.end() - 1},
          .kind = Kind::exact,
          .metric = command.metric};
}

Json answer(const SearchCommand& command, const Common& common, const datasets::Reader& given,
            Searchable& index) {
  const IndexInfo& info = index.info();
  const datasets::Reader queries = suited_queries(given, Searched::of(command.files.front(), info));
  require_suited(command, index);
  const std::int64_t total = queries.rows();
  const auto searcher = make_searcher(command, common, index, queries);

  const auto results = open_results(command.output, common, total, searcher->k(), info.metric);
  double seconds = 0;
  const double with_files =
      seconds_of([&] { seconds = stream(queries, index, *searcher, *results); });

  const double rate = total == 0 ? 0 : static_cast<double>(total) / seconds;
  Json summary = {{"queries", total},
                  {"lists", info.lists},
                  {"metric", name_of(info.metric)},
                  {"device", info.device},
                  {"originals", name_of(info.originals)},
                  {"streamed", info.streamed},
                  {"seconds", seconds},
                  {"queries_per_second", rate},
                  {"seconds_with_files", with_files},
                  {"shards", index.shard_count()}};
  const std::string facts = searcher->report(summary);
  results->finish(summary);
  const std::string where =
      index.shard_count() == 1 ? "" : " over " + count_text(index.shard_count(), "shard");
  log_info(fmt::format("searched {}{} in {} ({} queries/s), {}", queries_text(total), where,
                       seconds_text(seconds), rate_text(rate), facts));
  return summary;
}

}  // namespace halfnn::cli
