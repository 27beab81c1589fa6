// halfnn info
#include <nlohmann/json.hpp>
#include <utility>

#include "console.hpp"
#include "datasets/matrix_file.hpp"

namespace halfnn::cli {
namespace {

std::string index_text(const IndexInfo& info) {
  std::string text =
      fmt::format("kind     {}\nmetric   {}\nrows     {} x {} {}\n", name_of(info.kind),
                  name_of(info.metric), count_text(info.rows), info.dim, name_of(info.storage));
  if (info.kind == Kind::exact) return text;
  text += fmt::format("lists    {}, of {} to {} rows\nseed     {}", count_text(info.lists),
                      count_text(info.shortest_list), count_text(info.longest_list), info.seed);
  std::int64_t k = 0;
  for (const IndexInfo::Effort& effort : info.efforts) {
    const bool starts_line = std::exchange(k, effort.k) != effort.k;
    text += starts_line ? fmt::format("\nprobes   k = {:<5}", k) : ",";
    text += fmt::format(" {:>4} for recall {:.2f}", effort.probes, effort.recall);
  }
  return text + "\n";
}

Json run_on_data(const datasets::Location& location, const Common& common) {
  datasets::FileInfo info = datasets::describe_file(location.file);
  if (!location.dataset.empty()) {
    info.matrices = {datasets::MatrixFile(location, datasets::Role::rows).info()};
  }
  Json summary = {{"format", "hdf5"}, {"matrices", Json::array()}};
  std::string text = info.matrices.empty() ? "no matrices\n" : "";
  for (const datasets::MatrixInfo& matrix : info.matrices) {
    summary["matrices"].push_back({{"name", matrix.dataset},
                                   {"rows", matrix.rows},
                                   {"columns", matrix.columns},
                                   {"type", matrix.type}});
    text += fmt::format("{:<12} {} x {} {}\n", printable(matrix.dataset), count_text(matrix.rows),
                        matrix.columns, matrix.type);
  }
  if (info.metric) {
    summary["metric"] = *info.metric;
    text += fmt::format("{:<12} {}\n", "metric", printable(*info.metric));
  }
  if (!common.json) print(text);
  return summary;
}

}  // namespace

Json describe(const IndexInfo& info) {
  Json summary = {{"format", "index"},
                  {"kind", name_of(info.kind)},
                  {"metric", name_of(info.metric)},
                  {"storage", name_of(info.storage)},
                  {"rows", info.rows},
                  {"dim", info.dim},
                  {"lists", info.lists},
                  {"shortest_list", info.shortest_list},
                  {"longest_list", info.longest_list},
                  {"seed", info.seed},
                  {"efforts", Json::array()}};
  for (const IndexInfo::Effort& effort : info.efforts) {
    summary["efforts"].push_back(
        {{"k", effort.k}, {"recall", effort.recall}, {"probes", effort.probes}});
  }
  if (!info.device.empty()) {
    summary.update({{"device", info.device}, {"memory_bytes", info.memory_bytes}});
  }
  return summary;
}

Json run(const InfoCommand& command, const Common& common) {
  const auto location = datasets::Location::parse(command.file);
  if (!location.dataset.empty()) return run_on_data(location, common);
  if (is_index_file(location.file)) {
    const IndexInfo info = inspect(location.file);
    if (!common.json) print(index_text(info));
    return describe(info);
  }
  if (!datasets::is_data_file(location.file)) {
    throw std::runtime_error(command.file + " is neither a halfnn index nor an HDF5 file");
  }
  return run_on_data(location, common);
}

}  // namespace halfnn::cli
