// halfnn search
#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "frontend/common/index_facts.hpp"
#include "frontend/files/index_source.hpp"
#include "frontend/query/answer.hpp"
#include "frontend/query/shards.hpp"

namespace halfnn::cli {
namespace {

Shards open_searched(const SearchCommand& command, const Common& common,
                     const datasets::Reader& queries) {
  if (searches_data(command)) {
    IndexSource source(exact_recipe(command), common);
    suited_queries(queries, source.shape());
    return Shards(source.build_streaming(command.output));
  }
  const std::string& name = command.files.front();
  return names_shards(name) ? Shards(Manifest::read(name), common)
                            : Shards(open_index(name, common));
}

}  // namespace

Json run(const SearchCommand& command, const Common& common) {
  const datasets::Reader queries = open_queries(command, common);
  Shards index = open_searched(command, common, queries);
  Json summary = answer(command, common, queries, index);
  summary["audits"] = describe(index.audits());
  return summary;
}

}  // namespace halfnn::cli
