// halfnn tune
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "cli/commands/update.hpp"
#include "frontend/common/console.hpp"
#include "frontend/common/index_facts.hpp"
#include "frontend/files/inputs.hpp"

namespace halfnn::cli {

Json run(const TuneCommand& command, const Common& common) {
  Update update(command.index, common);
  Index& index = update.index();
  const datasets::Vectors queries =
      load_queries(command.queries, Searched::of(command.index, index.info()), common);
  const std::int64_t before = index.probes_for({});
  index.tune(view_of(queries), {.progress = show_progress});
  update.save();

  const IndexInfo info = index.info();
  std::string text = fmt::format("tuned {} on {}", command.index, queries_text(queries.rows));
  if (info.lists > 1) {
    text += fmt::format("; a default search now probes {} of {} lists, where it probed {}",
                        index.probes_for({}), info.lists, before);
  }
  log_info(text);
  Json summary = describe(info);
  summary["queries"] = queries.rows;
  return summary;
}

}  // namespace halfnn::cli
