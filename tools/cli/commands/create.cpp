// halfnn create
#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "cli/commands/commands.hpp"
#include "frontend/common/console.hpp"
#include "frontend/common/index_facts.hpp"
#include "frontend/files/index_source.hpp"
#include "frontend/files/outputs.hpp"

namespace halfnn::cli {

Json run(const CreateCommand& command, const Common& common) {
  if (std::filesystem::exists(command.index)) {
    throw std::runtime_error(command.index + " exists; remove it first, or choose another name");
  }
  check_output(command.index, {command.recipe.tune_with});
  BuildOptions options = build_options(command.recipe, common);
  std::optional<datasets::Vectors> tuning;
  if (!command.recipe.tune_with.empty()) {
    tuning = load_queries(command.recipe.tune_with, {command.index, 0, command.dim, options.metric},
                          common);
    options.tune_with = view_of(*tuning);
  }
  const Index index = Index::create(command.dim, options);
  const InterruptGuard guard;
  index.save(command.index);
  log_info(fmt::format("wrote {}, an empty index of {} dimensions", command.index, command.dim));
  return describe(index.info());
}

}  // namespace halfnn::cli
