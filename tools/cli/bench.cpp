// halfnn bench
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "console.hpp"
#include "index_source.hpp"
#include "trial.hpp"

namespace halfnn::cli {
namespace {

struct Sweep {
  /// The probe counts to measure, each with what it stands for.
  std::map<std::int64_t, std::vector<std::string>> probes;
  /// A compressed index also chooses how many codes to rerank, which no probe count stands for.
  bool default_apart = false;
  std::vector<double> unreachable;
};

/// The file's own truth serves only if its rows, queries and metric are the usual ones.
std::string find_truth(const BenchCommand& command, const datasets::Reader& rows) {
  const Recipe& recipe = command.recipe;
  if (!command.truth.file.empty() || !command.queries.empty() || recipe.data.size() > 1 ||
      recipe.metric || rows.info().dataset != "/train") {
    return command.truth.file;
  }
  std::string file = datasets::Location::parse(recipe.data.front()).file;
  for (const datasets::MatrixInfo& matrix : datasets::describe_file(file).matrices) {
    if (matrix.dataset == "/neighbors" && matrix.columns >= command.k) return file;
  }
  return {};
}

datasets::Truth true_neighbors(const BenchCommand& command, const Common& common,
                               IndexSource& source, const datasets::Reader& queries) {
  if (const std::string file = find_truth(command, source.rows()); !file.empty()) {
    return open_truth(file, queries, command.k, source.options().metric, common)
        .read(0, queries.rows());
  }
  log_info("finding the true neighbours by exact search");
  Batch all(queries, queries.rows(), command.k, std::pmr::new_delete_resource());
  all.read(0);
  all.search(source.build_exact(), {.k = command.k});
  return {command.k,
          {all.ids().begin(), all.ids().end()},
          {all.distances().begin(), all.distances().end()}};
}

Sweep plan_sweep(const BenchCommand& command, const Index& index, Trial& trial) {
  const IndexInfo info = index.info();
  Sweep sweep;
  for (const std::int64_t probes : command.probes) sweep.probes[std::min(probes, info.lists)];
  if (!sweep.probes.empty()) return sweep;

  std::int64_t most = index.probes_for({.k = command.k, .rerank = command.rerank});
  sweep.default_apart = is_compressed(info);
  if (!sweep.default_apart) sweep.probes[most].emplace_back("default");
  for (const double recall : {0.9, 0.95, 0.99}) {
    if (const auto fewest = trial.fewest_probes(index, recall)) {
      sweep.probes[*fewest].push_back(fmt::format("fewest for {}", recall));
      most = std::max(most, *fewest);
    } else {
      sweep.unreachable.push_back(recall);
    }
  }
  const std::int64_t end = std::min(info.lists, 2 * most);
  for (std::int64_t probes = 1; probes <= end; probes *= 2) sweep.probes[probes];
  return sweep;
}

/// Prints a line for each measurement as it is made, and keeps them for the JSON summary.
class Table {
 public:
  Table(std::int64_t queries, bool json) : queries_(static_cast<double>(queries)), json_(json) {}

  void add(const Measurement& measured, const std::vector<std::string>& notes, bool exact) {
    Json stages = Json::object();
    std::string stage_text;
    for (const SearchReport::Stage& stage : measured.report.stages) {
      stages[stage.name] = stage.seconds;
      stage_text += fmt::format("{} {:.3f}  ", stage.name, stage.seconds * 1e3);
    }
    const double pinned = queries_ / measured.pinned_seconds;
    const double pageable = queries_ / measured.pageable_seconds;
    const auto survivors = static_cast<double>(measured.report.survivors);
    if (rows_.empty()) say("\nprobes  recall  queries/s   pageable  stages (ms)\n");
    rows_.push_back({{"exact", exact},
                     {"probes", measured.probes},
                     {"notes", notes},
                     {"recall", measured.recall},
                     {"seconds", measured.pinned_seconds},
                     {"queries_per_second", pinned},
                     {"pageable_queries_per_second", pageable},
                     {"stage_seconds", stages},
                     {"survivors_per_query", survivors / queries_},
                     {"retried_queries", measured.report.retried},
                     {"scratch_bytes", measured.report.scratch_bytes}});
    for (const std::string& note : notes) stage_text += "[" + note + "] ";
    stage_text.erase(stage_text.find_last_not_of(' ') + 1);
    say(fmt::format("{:>6}  {:.4f}  {:>9}  {:>9}  {}\n",
                    exact ? "exact" : std::to_string(measured.probes), measured.recall,
                    rate_text(pinned), rate_text(pageable), stage_text));
  }

  void say(const std::string& text) const {
    if (!json_) print(text);
  }

  const Json& rows() const { return rows_; }

 private:
  double queries_;
  bool json_;
  Json rows_ = Json::array();
};

/// What the index holds on its device, and elsewhere.
std::string memory_text(const IndexInfo& info) {
  std::string text = bytes_text(info.memory_bytes);
  if (is_compressed(info)) {
    text +=
        fmt::format(" ({}-byte codes; originals: {})", info.code_bytes, name_of(info.originals));
  }
  if (info.host_bytes == 0) return text;
  return fmt::format("{}, and {} off the device{}", text, bytes_text(info.host_bytes),
                     info.streamed ? ", streamed" : "");
}

}  // namespace

Json run(const BenchCommand& command, const Common& common) {
  IndexSource source(command.recipe, common);
  const std::string own_file = datasets::Location::parse(command.recipe.data.front()).file;
  const datasets::Reader queries = open_vectors(
      {command.queries.empty() ? own_file : command.queries}, datasets::Role::queries, common);
  require_width(queries, source.shape());
  if (queries.rows() == 0) throw std::runtime_error(queries.name() + " holds no queries");
  source.load_rows();

  // The first build also starts the device. Quick ones are repeated for a warm figure.
  std::optional<Index> index;
  double build_seconds = seconds_of([&] { index = source.build(); });
  set_log_handler([](LogLevel /*level*/, std::string_view message) { log_debug(message); });
  const bool warm = build_seconds < 5;
  if (warm) build_seconds = median_seconds([&] { index = source.build(); }, 1);

  Trial trial(queries, true_neighbors(command, common, source, queries), command.truth.base,
              command.rerank);
  Table table(queries.rows(), common.json);
  const IndexInfo info = index->info();
  table.say(fmt::format(
      "{}: {} rows x {} {}, {} queries, {}, k = {}, on {}\n{} with {} lists, built in {}{}, holds "
      "{}\n",
      printable(source.rows().name()), count_text(info.rows), info.dim, name_of(info.storage),
      count_text(queries.rows()), name_of(info.metric), command.k, info.device, name_of(info.kind),
      count_text(info.lists), seconds_text(build_seconds), warm ? " (warm)" : "",
      memory_text(info)));

  const bool exact = info.kind == Kind::exact && !is_compressed(info);
  const Sweep sweep = exact ? Sweep{} : plan_sweep(command, *index, trial);
  for (const auto& [probes, notes] : sweep.probes) {
    table.add(trial.measure(*index, probes), notes, false);
  }
  if (sweep.default_apart) table.add(trial.measure(*index, {}), {"default"}, false);
  if (exact || (command.recipe.kind == Kind::automatic && command.probes.empty())) {
    if (!exact) index = source.build_exact();
    table.add(trial.measure(*index, 1), {}, true);
  }
  if (!sweep.unreachable.empty()) {
    table.say(fmt::format("\nno number of probes reaches recall {}\n", sweep.unreachable.front()));
  }
  return {{"index", describe(info)},
          {"queries", queries.rows()},
          {"k", command.k},
          {"build_seconds", build_seconds},
          {"build_is_warm", warm},
          {"runs", table.rows()},
          {"unreachable_recalls", sweep.unreachable}};
}

}  // namespace halfnn::cli
