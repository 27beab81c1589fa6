// halfnn compact
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "update.hpp"

namespace halfnn::cli {

Json run(const CompactCommand& command, const Common& common) {
  Update update(command.index, common);
  update.index().compact(
      {.retrain = command.retrain, .lists = command.lists, .progress = show_progress});
  update.save();

  const IndexInfo info = update.index().info();
  const bool retrained = command.retrain || command.lists;
  log_info(fmt::format("{} {}: {}", retrained ? "retrained" : "rewrote", command.index,
                       shape_text(info)));
  if (!retrained) log_info("a file holds no removed rows; --retrain fits the lists to its rows");
  Json summary = describe(info);
  summary["retrained"] = retrained;
  return summary;
}

}  // namespace halfnn::cli
