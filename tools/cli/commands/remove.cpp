// halfnn remove
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "cli/commands/update.hpp"
#include "frontend/common/console.hpp"
#include "frontend/common/index_facts.hpp"
#include "frontend/files/id_files.hpp"

namespace halfnn::cli {
namespace {

/// Warns of the ids that the index lacks, and returns how many distinct ones there are.
std::int64_t count_missing(const datasets::IdList& list, const Index& index,
                           const std::string& name) {
  std::vector<std::int64_t> missing = list.ids;
  std::erase_if(missing, [&](std::int64_t id) { return index.contains(id); });
  if (missing.empty()) return 0;
  const std::string first =
      id_text(list, std::ranges::find(list.ids, missing[0]) - list.ids.begin());
  std::ranges::sort(missing);
  const std::int64_t count = std::unique(missing.begin(), missing.end()) - missing.begin();
  log_warning(fmt::format("{} lacks {}{}", name, first,
                          count > 1 ? " and " + count_text(count - 1) + " more" : ""));
  return count;
}

}  // namespace

Json run(const RemoveCommand& command, const Common& common) {
  const datasets::IdList list = open_ids(command.ids);
  Update update(command.index, common);
  Index& index = update.index();
  const std::int64_t missing = count_missing(list, index, command.index);
  const std::int64_t removed = index.remove(list.ids);
  if (removed > 0) update.save();

  log_info(fmt::format("removed {}; {} holds {}", count_text(removed, "row"), command.index,
                       count_text(index.size(), "row")));
  Json summary = describe(index.info());
  summary.update({{"removed", removed}, {"missing", missing}});
  return summary;
}

}  // namespace halfnn::cli
