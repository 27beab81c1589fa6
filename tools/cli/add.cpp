// halfnn add
#include <algorithm>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "id_files.hpp"
#include "inputs.hpp"
#include "update.hpp"

namespace halfnn::cli {
namespace {

void require_fit(const datasets::Reader& rows, const IndexInfo& info, const std::string& name) {
  if (rows.columns() == info.dim) return;
  throw std::runtime_error(fmt::format(
      "{} has {} columns, but {} holds {}-dimensional vectors{}", rows.name(), rows.columns(), name,
      info.dim, rows.rows() == info.dim ? "; if each column is a vector, give --transpose" : ""));
}

void require_new(const datasets::IdList& list, const Index& index, const std::string& name) {
  const auto held = std::ranges::find_if(list.ids, [&](auto id) { return index.contains(id); });
  if (held == list.ids.end()) return;
  throw std::runtime_error(fmt::format("{} already holds {}; give --upsert to replace its row",
                                       name, id_text(list, held - list.ids.begin())));
}

}  // namespace

Json run(const AddCommand& command, const Common& common) {
  // With this role, a one-dimensional array is one row.
  const datasets::Reader rows = open_vectors(command.data, datasets::Role::any, common);
  std::optional<datasets::IdList> named;
  AddOptions options{.upsert = command.upsert};
  if (!command.ids.empty()) options.ids = named.emplace(open_ids_of(rows, command.ids)).ids;

  Update update(command.index, common);
  Index& index = update.index();
  const IndexInfo before = index.info();
  require_fit(rows, before, command.index);
  if (named && !command.upsert) require_new(*named, index, command.index);
  const datasets::Vectors vectors = load_all(rows);
  const std::vector<std::int64_t> ids =
      naming_bad_rows(rows, [&] { return index.add(view_of(vectors), options); });
  if (!ids.empty()) update.save();

  const std::int64_t added = index.size() - before.rows;
  const std::int64_t replaced = std::ssize(ids) - added;
  Json summary = describe(index.info());
  summary.update({{"added", added}, {"replaced", replaced}});
  std::string text = "added " + count_text(added, "row");
  if (command.upsert) text += " and replaced " + count_text(replaced);
  if (named) {
    text += ", with the ids in " + named->name;
  } else if (!ids.empty()) {
    summary.update({{"first_id", ids.front()}, {"last_id", ids.back()}});
    text += ids.size() == 1 ? fmt::format(", with id {}", ids.front())
                            : fmt::format(", with ids {} to {}", ids.front(), ids.back());
  }
  log_info(fmt::format("{}; {} holds {}", text, command.index, count_text(index.size(), "row")));
  return summary;
}

}  // namespace halfnn::cli
